/* What the subcommands share: messages, exit statuses, and finding the installed files. */
#ifndef VMT_CLI_CLI_H
#define VMT_CLI_CLI_H

#include <stdbool.h>
#include <sys/types.h>

enum { CLI_FAILURE = 1, CLI_USAGE = 2 };

/* argv[0] of the process. */
extern const char *cli_program;

/* Each prints `vmtap: ` and one line on stderr, with control characters escaped. */
__attribute__((format(printf, 1, 2))) void cli_note(const char *format, ...);
/* Returns CLI_FAILURE. */
__attribute__((format(printf, 1, 2))) int cli_error(const char *format, ...);
/* Points to the help of `command`, which may be NULL. Returns CLI_USAGE. */
__attribute__((format(printf, 2, 3))) int cli_usage_error(const char *command, const char *format,
                                                          ...);

/* Reports what getopt_long() refused, when its option string begins with ":" or "+:". */
int cli_bad_option(const char *command, int result, char *const *argv);

bool cli_parse_pid(const char *text, pid_t *pid);

/* The status that a shell gives for a result of waitpid(). */
int cli_exit_status(int wait_status);

/* The path of `relative` from the folder that holds this program, if it exists. Free it. */
char *cli_beside_program(const char *relative);

#endif
