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

static int become(char *const *command)
{
    execvp(command[0], command);
    int status = errno == ENOENT ? 127 : 126;
    vmt_error("cannot run %s: %s", command[0], strerror(errno));
    return status;
}

int cli_run(int argc, char **argv)
{
    return cli_launch("run", help, argc, argv, become);
}
