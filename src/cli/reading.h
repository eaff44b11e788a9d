/* The options that the commands which read recordings share. */
#ifndef VMT_CLI_READING_H
#define VMT_CLI_READING_H

#include "cli/cli.h"
#include "input/input.h"
#include "output/report/report.h"

enum {
    CLI_INPUT_CONTEXT = 0x1000,
    CLI_INPUT_THREAD,
    CLI_INPUT_FUNCTION,
    CLI_INPUT_TASK,
    CLI_INPUT_CHILDREN,
    CLI_INPUT_FROM,
    CLI_INPUT_TO,
    CLI_INPUT_VALUE,
    CLI_INPUT_UNIT,
    CLI_REPORT_JSON,
    CLI_REPORT_SORT,
    CLI_REPORT_DEPTH,
};

/* Rows for a table of getopt_long(), and their part of --help. */
/* clang-format off */
#define CLI_INPUT_OPTIONS                                                                          \
    {"context", required_argument, NULL, CLI_INPUT_CONTEXT},                                       \
    {"thread", required_argument, NULL, CLI_INPUT_THREAD},                                         \
    {"function", required_argument, NULL, CLI_INPUT_FUNCTION},                                     \
    {"task", required_argument, NULL, CLI_INPUT_TASK},                                             \
    {"children", no_argument, NULL, CLI_INPUT_CHILDREN},                                           \
    {"from", required_argument, NULL, CLI_INPUT_FROM},                                             \
    {"to", required_argument, NULL, CLI_INPUT_TO},                                                 \
    {"value", required_argument, NULL, CLI_INPUT_VALUE},                                           \
    {"unit", required_argument, NULL, CLI_INPUT_UNIT}
#define CLI_REPORT_OPTIONS                                                                         \
    {"json", no_argument, NULL, CLI_REPORT_JSON},                                                  \
    {"limit", required_argument, NULL, 'n'},                                                       \
    {"sort", required_argument, NULL, CLI_REPORT_SORT},                                            \
    {"depth", required_argument, NULL, CLI_REPORT_DEPTH},                                          \
    CLI_INPUT_OPTIONS
/* clang-format on */
extern const char cli_input_help[];
extern const char cli_filter_help[]; /* the same without --value */

/*
 * Takes each result of getopt_long() that the command does not know, where the option string
 * begins with ":" and argv[0] is the command. Returns 0, or an exit status after reporting.
 */
int cli_input_option(struct vmt_input *input, int option, char *const *argv);
/* The same, with the options of reports. */
int cli_report_option(struct vmt_report *report, struct vmt_input *input, int option,
                      char *const *argv);
/* The same, for `optarg`. */
int cli_percent_option(const char *command, const char *option, double *percent);

#endif
