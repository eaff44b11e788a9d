/* What the two halves of the bpftrace launcher share. */
#ifndef VMT_CLI_SCRIPT_BPFTRACE_H
#define VMT_CLI_SCRIPT_BPFTRACE_H

#include "cli/script.h"

void cli_bpftrace_read_line(struct cli_results *results, char *line);

#endif
