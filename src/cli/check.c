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
    return cli_launch("check", help, argc, argv, vmt_check);
}
