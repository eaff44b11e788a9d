/* The options that `vmtap report` and `vmtap diff` share. */
#ifndef VMT_CLI_REPORT_H
#define VMT_CLI_REPORT_H

#include <stddef.h>

/* Each parses `optarg`, and returns 0 or an exit status after reporting. A limit of 0 is SIZE_MAX.
 */
int cli_limit_option(const char *command, const char *option, size_t *limit);
int cli_percent_option(const char *command, const char *option, double *percent);

#endif
