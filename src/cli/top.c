#include "top/top.h"
#include "cli/cli.h"
#include "format/units.h"

static const char help[] =
    "Usage: vmtap top -p PID [OPTIONS]\n"
    "\n"
    "Shows the hottest functions of a running process, its GC share and its counters.\n"
    "The kernel takes the samples, so it needs root, and no call is trapped.\n"
    "\n"
    "  -p, --pid PID        the process\n"
    "  -d, --delay TIME     between refreshes (1s); each covers the time since the last\n"
    "  -i, --interval TIME  between samples (1ms), or a rate such as 200Hz\n"
    "  -n, --count N        exit after N refreshes\n"
    "  -s, --sort COLUMN    cpu (default), wait or total\n"
    "\n"
    "On a terminal, the keys c, w and t sort, and q quits. Elsewhere it prints one\n"
    "table after another.\n"
    "\n"
    "Examples:\n"
    "  sudo vmtap top -p 1234\n"
    "  sudo vmtap top -p 1234 --delay 10s --count 1 > hottest.txt\n";

enum { SHORTEST_DELAY = 50000000 };

/* Returns what the option takes, if `value` is not that. */
static const char *parse(struct vmt_top *top, int option, const char *value)
{
    static const char *const columns[] = {"cpu", "wait", "total"};
    pid_t count;
    switch (option) {
    case 'p':
        return cli_parse_pid(value, &top->pid) ? NULL : "-p takes a process id";
    case 'd':
        return vmt_parse_duration(value, &top->delay) && top->delay >= SHORTEST_DELAY &&
                       top->delay < INT64_MAX
                   ? NULL
                   : "--delay takes a time of 50ms or more";
    case 'i':
        return vmt_parse_interval(value, &top->interval)
                   ? NULL
                   : "--interval takes a time or a rate, such as 1ms or 200Hz";
    case 'n':
        top->count = cli_parse_pid(value, &count) ? (uint64_t)count : 0;
        return top->count ? NULL : "--count takes a number above 0";
    default:
        for (top->view.order = 0; top->view.order <= VMT_TOP_TOTAL; top->view.order++)
            if (strcmp(value, columns[top->view.order]) == 0)
                return NULL;
        return "--sort takes cpu, wait or total";
    }
}

int cli_top(int argc, char **argv)
{
    static const struct option options[] = {
        {"pid", required_argument, NULL, 'p'},
        {"delay", required_argument, NULL, 'd'},
        {"interval", required_argument, NULL, 'i'},
        {"count", required_argument, NULL, 'n'},
        {"sort", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct vmt_top top = {.delay = 1000000000, .interval = 1000000};
    for (int option; (option = getopt_long(argc, argv, ":p:d:i:n:s:h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == '?' || option == ':')
            return cli_bad_option("top", option, argv);
        const char *wanted = parse(&top, option, optarg);
        if (wanted)
            return vmt_usage_error("top", "%s, not \"%s\"", wanted, optarg);
    }
    if (optind < argc)
        return vmt_usage_error("top", "\"%s\" is not an option; name the process with -p",
                               argv[optind]);
    if (!top.pid)
        return vmt_usage_error("top", "name a process with -p PID");
    return vmt_top(&top);
}
