/* Finding probes for a subcommand. Each says what is missing, and returns an exit status. */
#ifndef VMT_CLI_LIST_H
#define VMT_CLI_LIST_H

#include "attach/probes.h"

/* `provider` may be NULL. It is an error to find none. */
int cli_find_probes(pid_t pid, const char *provider, struct vmt_probe_files *found);

/* Warns of each site whose arguments a tracer cannot read. */
void cli_check_operands(const struct vmt_probe_file *file);

#endif
