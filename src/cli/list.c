#include "attach/explain.h"
#include "cli/cli.h"

static const char help[] =
    "usage: vmtap list [-av] FILE...\n"
    "       vmtap list [-av] -p PID\n\n"
    "Shows the probes of each file that has any, with their arguments from arg0 on.\n\n"
    "  -p, --pid PID    look in the executable and the libraries of a process\n"
    "  -a, --all        show every provider, not only vmtap\n"
    "  -v, --verbose    show each site's address, semaphore and operands\n\n"
    "Examples:\n"
    "  vmtap list /usr/local/bin/vmtap-lua\n"
    "  sudo vmtap list -p 1234\n";

int cli_list(int argc, char **argv)
{
    static const struct option options[] = {{"pid", required_argument, NULL, 'p'},
                                            {"all", no_argument, NULL, 'a'},
                                            {"verbose", no_argument, NULL, 'v'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *provider = "vmtap";
    bool verbose = false;
    pid_t pid = 0;
    for (int option; (option = getopt_long(argc, argv, ":p:avh", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == 'a')
            provider = NULL;
        else if (option == 'v')
            verbose = true;
        else if (option != 'p')
            return cli_bad_option("list", option, argv);
        else if (!cli_parse_pid(optarg, &pid))
            return vmt_usage_error("list", "\"%s\" is not a process id", optarg);
    }
    if ((pid != 0) == (optind < argc))
        return vmt_usage_error("list", "name either files or a process");
    return vmt_list_probes(pid, argv + optind, provider, verbose);
}
