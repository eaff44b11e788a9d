#include "check/check.h"
#include "cli/cli.h"

static const char help[] =
    "Usage: vmtap check -- COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs COMMAND and verifies that its engine's entries, returns, parents, thread\n"
    "switches, executions, compiles, tasks, GC pauses and phases balance. For each\n"
    "context, it names the first frame that does not. The engine must link libvmtap.\n"
    "\n"
    "The status is 1 after a fault or if nothing could be verified, and otherwise\n"
    "COMMAND's own.\n"
    "\n"
    "Examples:\n"
    "  vmtap check -- vmtap-lua -e '_U=true' all.lua\n"
    "  vmtap check -- make test\n";

int cli_check(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int option = getopt_long(argc, argv, "+:h", options, NULL);
    if (option == 'h')
        return fputs(help, stdout) < 0;
    if (option != -1)
        return cli_bad_option("check", option, argv);
    if (optind == argc)
        return vmt_usage_error("check", "name a command to run");
    return vmt_check(argv + optind);
}
