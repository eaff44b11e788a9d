/* The files of one run: FILE, and FILE.PID or FILE.PID.N for each further process. */
#ifndef VMT_INPUT_FAMILY_H
#define VMT_INPUT_FAMILY_H

#include "base/memory.h"

#include <stdbool.h>

typedef VMT_ARRAY(char *) vmt_paths;
void vmt_paths_clear(vmt_paths *paths);

bool vmt_is_recording(const char *path);
/* The names in the folder that was last looked into, so that many files cost one look. */
struct vmt_listing {
    char *folder;
    vmt_paths names;
};

void vmt_listing_clear(struct vmt_listing *listing);

/* Those beside `path`, in order. A gzipped FILE.gz has FILE.PID.gz. */
vmt_paths vmt_find_children(struct vmt_listing *listing, const char *path);
/* The same after `path` itself, if that is a recording. */
vmt_paths vmt_find_family(const char *path);

/* The length of FILE in any of these names, and whether it is one of the run before: FILE.old. */
size_t vmt_family_stem(const char *path, bool *old);

#endif
