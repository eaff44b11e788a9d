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

bool cli_parse_pid(const char *text, pid_t *pid);

/* Older names of what src/base has. */
#define CLI_FAILURE VMT_FAILURE
#define CLI_USAGE VMT_USAGE
#define cli_note vmt_note
#define cli_error vmt_error
#define cli_usage_error vmt_usage_error
#define cli_exit_status vmt_exit_status
#define cli_beside_program(path) vmt_find_installed((const char *[]){".", NULL}, path)

#endif
