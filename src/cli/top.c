#include "top/top.h"
#include "cli/cli.h"
#include "cli/pids.h"
#include "format/units.h"

#include <string.h>

static const char help[] =
    "Usage: vmtap top -p PID [OPTIONS]\n"
    "\n"
    "Shows the hottest functions of a running process, its GC share and its counters.\n"
    "It needs only the right to debug the process.\n"
    "\n"
    "  -p, --pid PID        the process; several share one table\n"
    "      --children       also the processes below it, and later ones\n"
    "      --kernel         sample by BPF, which needs root\n"
    "      --allow-thread   it may start a timer thread, though it has a seccomp filter\n"
    "  -d, --delay TIME     between refreshes (1s); each covers the time since the last\n"
    "  -i, --interval TIME  between samples (1ms), or a rate such as 200Hz\n"
    "  -n, --count N        exit after N refreshes\n"
    "  -s, --sort COLUMN    cpu (default), wait or total\n"
    "\n"
    "On a terminal, the keys c, w and t sort, and q quits. Elsewhere it prints one\n"
    "table after another.\n"
    "\n"
    "Examples:\n"
    "  vmtap top -p 1234\n"
    "  vmtap top -p 1234 --delay 10s --count 1 > hottest.txt\n";

enum { SHORTEST_DELAY = 50000000, CHILDREN = 256, KERNEL, ALLOW_THREAD };

/* Returns what the option takes, if `value` is not that. */
static const char *parse(struct vmt_top *top, cli_pids *pids, int option, const char *value)
{
    static const char *const columns[] = {"cpu", "wait", "total"};
    pid_t count;
    switch (option) {
    case 'p':
        return cli_add_pids(pids, value) ? NULL : "-p takes a process id";
    case CHILDREN:
        top->attach.children = true;
        return NULL;
    case KERNEL:
        top->attach.kernel = true;
        return NULL;
    case ALLOW_THREAD:
        top->attach.allow_thread = true;
        return NULL;
    case 'd':
        return vmt_parse_duration(value, &top->delay) && top->delay >= SHORTEST_DELAY &&
                       top->delay < INT64_MAX
                   ? NULL
                   : "--delay takes a time of 50ms or more";
    case 'i':
        return vmt_parse_interval(value, &top->attach.recording.interval_ns)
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

static int run(int argc, char **argv, cli_pids *pids)
{
    static const struct option options[] = {
        {"pid", required_argument, NULL, 'p'},   {"children", no_argument, NULL, CHILDREN},
        {"kernel", no_argument, NULL, KERNEL},   {"allow-thread", no_argument, NULL, ALLOW_THREAD},
        {"delay", required_argument, NULL, 'd'}, {"interval", required_argument, NULL, 'i'},
        {"count", required_argument, NULL, 'n'}, {"sort", required_argument, NULL, 's'},
        {"help", no_argument, NULL, 'h'},        {0},
    };
    struct vmt_top top = {
        .delay = 1000000000,
        .attach = {.only_samples = true,
                   .recording = {.interval_ns = 1000000, .buffer_bytes = 16 << 20}}};
    for (int option; (option = getopt_long(argc, argv, ":p:d:i:n:s:h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == '?' || option == ':')
            return cli_bad_option("top", option, argv);
        const char *wanted = parse(&top, pids, option, optarg);
        if (wanted)
            return vmt_usage_error("top", "%s, not \"%s\"", wanted, optarg);
    }
    if (optind < argc)
        return vmt_usage_error("top", "\"%s\" is not an option; name the process with -p",
                               argv[optind]);
    if (!pids->count)
        return vmt_usage_error("top", "name a process with -p PID");
    if (top.attach.recording.interval_ns < VMT_LEAST_ATTACH_INTERVAL)
        return vmt_usage_error("top", "the timer needs an --interval of 10us or more");
    top.attach.pids = pids->at;
    top.attach.count = pids->count;
    return vmt_top(&top);
}

int cli_top(int argc, char **argv)
{
    cli_pids pids = {0};
    int status = run(argc, argv, &pids);
    free(pids.at);
    return status;
}
