#include "cli/cli.h"
#include "record/record.h"

#include <string.h>

static const char help[] =
    "usage: vmtap dump -p PID [-o FILE]\n"
    "\n"
    "Copies what the flight recorder of a running process holds now. It only reads the\n"
    "process, which goes on recording, and may be hung or stopped.\n"
    "\n"
    "  -p, --pid PID      a process that records with --last, or VMTAP_LAST\n"
    "  -o, --output FILE  where to write (vmtap-PID.rec)\n"
    "\n"
    "Examples:\n"
    "  vmtap record --last 30s -- ./server &\n"
    "  vmtap dump -p 1234 -o slow.rec\n";

int cli_dump(int argc, char **argv)
{
    static const struct option options[] = {{"pid", required_argument, NULL, 'p'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *path = NULL;
    pid_t pid = 0;
    for (int option; (option = getopt_long(argc, argv, ":p:o:h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == 'o')
            path = optarg;
        else if (option != 'p')
            return cli_bad_option("dump", option, argv);
        else if (pid)
            return vmt_usage_error("dump", "it takes one process");
        else if (!cli_parse_pid(optarg, &pid))
            return vmt_usage_error("dump", "\"%s\" is not a process id", optarg);
    }
    if (optind < argc)
        return vmt_usage_error("dump", "\"%s\" is not an option; name the process with -p",
                               argv[optind]);
    if (!pid)
        return vmt_usage_error("dump", "name a process with -p PID");
    if (path && (!*path || !strcmp(path, "-")))
        return vmt_usage_error("dump", "-o takes the name of a file");
    return vmt_dump_process(pid, path);
}
