/* The options that `vmtap report` and `vmtap diff` share. */
#ifndef VMT_CLI_REPORT_H
#define VMT_CLI_REPORT_H

#include "cli/input.h"
#include "output/report/report.h"

enum { CLI_REPORT_JSON = 0x800, CLI_REPORT_SORT, CLI_REPORT_DEPTH };

/* clang-format off */
#define CLI_REPORT_OPTIONS                                                                         \
    {"json", no_argument, NULL, CLI_REPORT_JSON},                                                  \
    {"limit", required_argument, NULL, 'n'},                                                       \
    {"sort", required_argument, NULL, CLI_REPORT_SORT},                                            \
    {"depth", required_argument, NULL, CLI_REPORT_DEPTH},                                          \
    CLI_INPUT_OPTIONS
/* clang-format on */

/* Like cli_input_option(), to which it passes the options that are not its own. */
int cli_report_option(struct vmt_report *report, struct cli_input *input, int option,
                      char *const *argv);

/* Parses `optarg`. Returns 0, or an exit status after reporting. */
int cli_percent_option(const char *command, const char *option, double *percent);

#endif
