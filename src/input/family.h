/* The files of one run: FILE, and FILE.PID or FILE.PID.N for each further process. */
#ifndef VMT_INPUT_FAMILY_H
#define VMT_INPUT_FAMILY_H

#include "base/memory.h"

#include <stdbool.h>

typedef VMT_ARRAY(char *) vmt_paths;
void vmt_paths_clear(vmt_paths *paths);

bool vmt_is_recording(const char *path);
/* Those beside `path`, in order. A gzipped FILE.gz has FILE.PID.gz. */
vmt_paths vmt_find_children(const char *path);
/* The same after `path` itself, if that is a recording. */
vmt_paths vmt_find_family(const char *path);

/* The length of FILE in any of these names, and whether it is one of the run before: FILE.old. */
size_t vmt_family_stem(const char *path, bool *old);

#endif
