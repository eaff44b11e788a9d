#include "stack/stack.h"
#include "cli/cli.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: vmtap stack -p PID [OPTIONS]\n"
    "       vmtap stack --core FILE [OPTIONS]\n"
    "\n"
    "Prints what each context is running now, with lines and resumers, even if it hangs.\n"
    "It only reads, and needs only the right to debug the process.\n"
    "\n"
    "  -p, --pid PID        the process\n"
    "      --core FILE      a core file instead\n"
    "      --json           print JSON\n"
    "      --walker PATH    the engine's plug-in, or a folder of them, if it is not vmtap's own\n"
    "\n"
    "Examples:\n"
    "  vmtap stack -p 1234\n"
    "  vmtap stack --core core.1234 --json\n";

int cli_stack(int argc, char **argv)
{
    static const struct option options[] = {
        {"pid", required_argument, NULL, 'p'}, {"core", required_argument, NULL, 'c'},
        {"json", no_argument, NULL, 'j'},      {"walker", required_argument, NULL, 'w'},
        {"help", no_argument, NULL, 'h'},      {0},
    };
    struct vmt_stack_options stack = {0};
    int subjects = 0;
    for (int option; (option = getopt_long(argc, argv, ":p:h", options, NULL)) != -1;) {
        subjects += option == 'p' || option == 'c';
        switch (option) {
        case 'p':
            if (!cli_parse_pid(optarg, &stack.pid))
                return vmt_usage_error("stack", "-p takes a process id, not \"%s\"", optarg);
            break;
        case 'c':
            stack.core = optarg;
            break;
        case 'j':
            stack.json = true;
            break;
        case 'w':
            stack.walkers = optarg;
            break;
        case 'h':
            return fputs(help, stdout) < 0;
        default:
            return cli_bad_option("stack", option, argv);
        }
    }
    if (optind < argc)
        return vmt_usage_error("stack", "\"%s\" is not an option; use -p PID or --core FILE",
                               argv[optind]);
    if (subjects != 1)
        return vmt_usage_error("stack", "name one process with -p PID, or one --core FILE");
    if (stack.walkers && access(stack.walkers, R_OK) != 0)
        return vmt_error("cannot read %s: %s", stack.walkers, strerror(errno));
    return vmt_show_stacks(&stack);
}
