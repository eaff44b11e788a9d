/* The files of one run: FILE, and FILE.PID or FILE.PID.N for each further process. */
#ifndef VMT_INPUT_FAMILY_H
#define VMT_INPUT_FAMILY_H

#include "base/memory.h"

#include <stdbool.h>

typedef VMT_ARRAY(char *) vmt_paths;
void vmt_paths_clear(vmt_paths *paths);

bool vmt_is_recording(const char *path);
/* Those that exist and are recordings, with FILE first. */
vmt_paths vmt_find_family(const char *path);

#endif
