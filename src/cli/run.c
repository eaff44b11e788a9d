#include "cli/cli.h"
#include "record/engines.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "usage: vmtap run [OPTIONS] -- COMMAND...\n"
    "\n"
    "Becomes COMMAND, with its engine's probes in place and nothing recording, so that it\n"
    "can be attached to later.\n"
    "\n" VMT_ENGINE_HELP "\n"
    "Examples:\n"
    "  vmtap run --lua -- haproxy -f haproxy.cfg &\n"
    "  vmtap top -p $!\n";

int cli_run(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'},
                                            VMT_ENGINE_OPTIONS{0}};
    struct vmt_launch launch = {0};
    for (int option; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (!vmt_launch_option(&launch, option))
            return cli_bad_option("run", option, argv);
    }
    if (optind == argc)
        return vmt_usage_error("run", "name a command to run");
    int status = vmt_launch_prepare(&launch, argv + optind);
    if (!status) {
        execvp(launch.command[0], launch.command);
        status = errno == ENOENT ? 127 : 126;
        vmt_error("cannot run %s: %s", launch.command[0], strerror(errno));
    }
    vmt_launch_free(&launch);
    return status;
}
