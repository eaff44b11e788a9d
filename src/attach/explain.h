/* Finding probes for a subcommand. Each says what is missing, and returns an exit status. */
#ifndef VMT_ATTACH_EXPLAIN_H
#define VMT_ATTACH_EXPLAIN_H

#include "attach/probes.h"

/* `provider` may be NULL. It is an error to find none. */
int vmt_find_probes(pid_t pid, const char *provider, struct vmt_probe_files *found);

/* For a process that has none: says which engine it has instead, and what to do. */
int vmt_explain_no_probes(pid_t pid, const char *provider);

/* Warns of each site whose arguments a tracer cannot read. */
void vmt_check_operands(const struct vmt_probe_file *file);

/* Prints the probes of a process, unless `pid` is 0, and of `paths`, which end with NULL. */
int vmt_list_probes(pid_t pid, char *const *paths, const char *provider, bool verbose);

#endif
