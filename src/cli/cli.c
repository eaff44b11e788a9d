#include "cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

int cli_bad_option(const char *command, int result, char *const *argv)
{
    const char *word = argv[optind - 1];
    if (result == ':')
        return vmt_usage_error(command, "%s needs a value", word);
    if (optopt > ' ' && optopt < 0x7f && strncmp(word, "--", 2) != 0)
        return vmt_usage_error(command, "there is no option -%c", optopt);
    return vmt_usage_error(command, "cannot understand the option %s", word);
}

bool cli_parse_pid(const char *text, pid_t *pid)
{
    char *end;
    errno = 0;
    long value = strtol(text, &end, 10);
    *pid = (pid_t)value;
    return errno == 0 && end != text && *end == '\0' && value > 0 && value <= INT_MAX;
}
