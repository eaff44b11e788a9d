#include "check/check.h"
#include "cli/cli.h"
#include "record/engines.h"

static const char help[] =
    "Usage: vmtap check [OPTIONS] -- COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs COMMAND and verifies its engine's calls, labels, thread switches,\n"
    "executions, pauses, objects and tasks, and that its walker agrees with them at\n"
    "each event. For each context it gives the first fault, the rule and the usual\n"
    "cure. The engine must link libvmtap.\n"
    "\n"
    "The status is 1 after a fault or if there were no events, and otherwise\n"
    "COMMAND's own.\n"
    "\n" VMT_ENGINE_HELP "\n"
    "Examples:\n"
    "  vmtap check -- vmtap-lua -e '_U=true' all.lua\n"
    "  vmtap check -- make test\n";

int cli_check(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'},
                                            VMT_ENGINE_OPTIONS{0}};
    struct vmt_launch launch = {0};
    for (int option; (option = getopt_long(argc, argv, "+:h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (!vmt_launch_option(&launch, option))
            return cli_bad_option("check", option, argv);
    }
    if (optind == argc)
        return vmt_usage_error("check", "name a command to run");
    int status = vmt_launch_prepare(&launch, argv + optind);
    if (!status)
        status = vmt_check(launch.command);
    vmt_launch_free(&launch);
    return status;
}
