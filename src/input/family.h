/* The files of one run: FILE, and FILE.PID or FILE.PID.N for each further process. If it
 * rotates, each of these has parts, as in format/parts.h. */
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

/* The children's files beside `path`, with their parts. A gzipped FILE.gz has FILE.PID.gz. */
vmt_paths vmt_find_children(struct vmt_listing *listing, const char *path);
/* The parts of `path` itself, oldest first. */
vmt_paths vmt_find_parts(struct vmt_listing *listing, const char *path);
void vmt_add_parts(vmt_paths *paths, const char *path);
bool vmt_has_parts(const char *path);
/* Its parts, `path` itself if that is a recording, and then the children. */
vmt_paths vmt_find_family(const char *path);

/* The length of the name that a part had while it was written; of any other path, its own. */
size_t vmt_part_of(const char *path);
/* The length of FILE in any of these names, and whether it is one of the run before: FILE.old. */
size_t vmt_family_stem(const char *path, bool *old);

#endif
