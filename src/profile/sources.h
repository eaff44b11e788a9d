/* Which source files of two profiles are the same file, though the projects lie in two folders. */
#ifndef VMT_PROFILE_SOURCES_H
#define VMT_PROFILE_SOURCES_H

#include "profile/tree.h"

/*
 * Gives each label of both trees the number of its source, or 0. Two sources have one number if
 * their paths are equal, or are equal below the folder of each side's project. Free both arrays.
 */
void vmt_paths_to_pair(const struct vmt_tree *before, const struct vmt_tree *after,
                       uint32_t *numbers[2]);

#endif
