/* Finishes a recording: unwinds and names its native frames. */
#ifndef VMT_NATIVE_JOB_H
#define VMT_NATIVE_JOB_H

#include <stdbool.h>

/* In place, if `output` is NULL. Returns an exit status. */
int vmt_finish_file(const char *path, const char *output, bool keep_dispatch);

#endif
