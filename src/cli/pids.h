/* The processes of a subcommand that takes several. */
#ifndef VMT_CLI_PIDS_H
#define VMT_CLI_PIDS_H

#include "base/memory.h"

#include <stdbool.h>
#include <sys/types.h>

typedef VMT_ARRAY(pid_t) cli_pids;

/* Takes ids with commas or white space between, as pgrep and pidof print them. */
bool cli_add_pids(cli_pids *pids, const char *text);

#endif
