/* What the subcommands share: reading options. */
#ifndef VMT_CLI_CLI_H
#define VMT_CLI_CLI_H

#include "base/child.h"
#include "base/message.h"
#include "base/paths.h"
#include "cli/commands.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* Reports what getopt_long() refused, when its option string begins with ":" or "+:". */
int cli_bad_option(const char *command, int result, char *const *argv);

/*
 * For a subcommand whose only options are the engines': reads them, prepares the command that
 * follows, and gives it to `start`. Returns an exit status.
 */
int cli_launch(const char *command, const char *help, int argc, char **argv,
               int (*start)(char *const *command));

bool cli_parse_pid(const char *text, pid_t *pid);

#endif
