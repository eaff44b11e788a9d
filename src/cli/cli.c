#include "cli/cli.h"

#include "record/engines.h"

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

int cli_launch(const char *command, const char *help, int argc, char **argv,
               int (*start)(char *const *command))
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'},
                                            VMT_ENGINE_OPTIONS{0}};
    struct vmt_launch launch = {0};
    for (int option; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (!vmt_launch_option(&launch, option))
            return cli_bad_option(command, option, argv);
    }
    if (optind == argc)
        return vmt_usage_error(command, "name a command to run");
    int status = vmt_launch_prepare(&launch, argv + optind);
    if (!status)
        status = start(launch.command);
    vmt_launch_free(&launch);
    return status;
}

bool cli_parse_pid(const char *text, pid_t *pid)
{
    char *end;
    errno = 0;
    long value = strtol(text, &end, 10);
    *pid = (pid_t)value;
    return errno == 0 && end != text && *end == '\0' && value > 0 && value <= INT_MAX;
}
