/* Finding programs, and vmtap's own installed files. Free each `char *`, which may be NULL. */
#ifndef VMT_BASE_PATHS_H
#define VMT_BASE_PATHS_H

#include <stdbool.h>

/* argv[0] of the process. */
extern const char *vmt_program;

/* The last part of a path, and the folder before it, ending in "." so that it is never empty. */
const char *vmt_base_name(const char *path);
char *vmt_folder_of(const char *path);

/* The first program in `folders`, a list like $PATH, that `accept` takes. Both may be NULL. */
char *vmt_find_program(const char *folders, const char *name, bool (*accept)(const char *path));

/*
 * The real path of `name` in the first of `folders` that has it. The list ends with NULL. A
 * relative folder is taken from that of this program, so that a build and a moved tree both work.
 */
char *vmt_find_installed(const char *const *folders, const char *name);

#endif
