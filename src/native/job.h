/* Finishes a recording: unwinds and names its native frames. */
#ifndef VMT_NATIVE_JOB_H
#define VMT_NATIVE_JOB_H

#include "native/opener.h"

#include <stdbool.h>

/* In place, if `output` is NULL. Returns an exit status. */
int vmt_finish_file(const char *path, const char *output, bool keep_dispatch);

/* In place, for a process that is not trusted. Debug files are then found by build id alone. */
int vmt_finish_foreign_file(const char *path, const struct vmt_opener *opener, bool keep_dispatch);

#endif
