/* Finding programs, and vmtap's own installed files. Each gives NULL, or a path to free. */
#ifndef VMT_BASE_PATHS_H
#define VMT_BASE_PATHS_H

#include <stdbool.h>

/* argv[0] of the process. */
extern const char *vmt_program;

/* The first program in `folders`, a list like $PATH, that `accept` takes. Both may be NULL. */
char *vmt_find_program(const char *folders, const char *name, bool (*accept)(const char *path));

/*
 * The real path of `name` in the first of `folders` that has it. The list ends with NULL. A
 * relative folder is taken from that of this program, so that a build and a moved tree both work.
 */
char *vmt_find_installed(const char *const *folders, const char *name);

#endif
