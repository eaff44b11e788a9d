/* vmtap top: a live view of a process's hottest functions, its GC share and its counters. */
#include "cli/top.h"

#include "cli/cli.h"
#include "cli/commands.h"
#include "format/units.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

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

enum { SHORTEST_DELAY = 50000000, PLAIN_LINES = 50 };

struct top {
    pid_t pid;
    uint64_t delay, interval, count;
    struct cli_top_view view;
};

#ifdef VMT_LIBBPF

static struct termios cooked;
static bool takes_keys;

/* Another screen, no cursor, and long lines clipped. Both are safe in a signal handler. */
static void enter_screen(void)
{
    static const char codes[] = "\033[?1049h\033[?25l\033[?7l";
    struct termios raw = cooked;
    raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    raw.c_cc[VMIN] = raw.c_cc[VTIME] = 0;
    if (takes_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    (void)!write(STDOUT_FILENO, codes, sizeof codes - 1);
}

static void leave_screen(void)
{
    static const char codes[] = "\033[?7h\033[?25h\033[?1049l";
    (void)!write(STDOUT_FILENO, codes, sizeof codes - 1);
    if (takes_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &cooked);
}

static void suspend(int signal)
{
    int saved = errno;
    (void)signal;
    leave_screen();
    raise(SIGSTOP);
    enter_screen();
    errno = saved;
}

/* Returns false for `q`. */
static bool read_keys(struct cli_top_view *view)
{
    static const char orders[] = {'c', 'w', 't'};
    for (char key; takes_keys && read(STDIN_FILENO, &key, 1) == 1;) {
        const char *order = memchr(orders, key, sizeof orders);
        if (key == 'q')
            return false;
        if (order)
            view->order = (enum cli_top_order)(order - orders);
    }
    return true;
}

static void refresh(struct top *top, struct cli_top_table *table, const struct cli_target *target)
{
    struct winsize size;
    top->view.lines = PLAIN_LINES;
    if (top->view.screen && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row)
        top->view.lines = size.ws_row;
    cli_top_print(table, target, &top->view);
    fflush(stdout);
}

static void watch(struct top *top, struct cli_top_table *table, struct cli_target *target)
{
    uint64_t since = target->start;
    uint64_t refreshes = 0;
    while ((!top->count || refreshes < top->count) && !ferror(stdout) &&
           cli_target_follow(target, takes_keys ? STDIN_FILENO : -1, since + top->delay)) {
        enum cli_top_order order = top->view.order;
        if (!read_keys(&top->view))
            break;
        top->view.window = target->now - since;
        if (top->view.window >= top->delay) {
            refresh(top, table, target);
            cli_top_restart(table);
            since = target->now;
            refreshes++;
        } else if (top->view.screen && top->view.window &&
                   (order != top->view.order || !refreshes)) {
            refresh(top, table, target);
        }
    }
}

static int run(struct top *top)
{
    struct cli_top_table table = {0};
    struct cli_target target = {.options = {.watcher = cli_top_watch, .data = &table}};
    target.options.tracer = (struct vmt_tracer_options){
        .pid = top->pid, .only_samples = true, .interval = top->interval, .buffer_bytes = 16 << 20};
    int status = cli_target_open(&target);
    const char *terminal = getenv("TERM");
    /* A counted run leaves its tables where they can be read afterwards. */
    top->view.screen = !status && !top->count && isatty(STDOUT_FILENO) && terminal &&
                       strcmp(terminal, "dumb") != 0;
    if (top->view.screen) {
        takes_keys = tcgetattr(STDIN_FILENO, &cooked) == 0;
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_RESTART},
                  NULL);
        enter_screen();
    }
    if (!status)
        watch(top, &table, &target);
    if (top->view.screen) {
        signal(SIGTSTP, SIG_DFL);
        leave_screen();
    }
    if (!status && vmt_tracer_target_exited(target.tracer))
        cli_note("process %d has exited", (int)top->pid);
    else if (!status && vmt_session_totals(target.session).replaced)
        cli_note("process %d called exec", (int)top->pid);
    cli_target_close(&target);
    cli_top_clear(&table);
    return status;
}

#else

static int run(struct top *top)
{
    (void)top;
    return cli_cannot_attach();
}

#endif

/* Returns what the option takes, if `value` is not that. */
static const char *parse(struct top *top, int option, const char *value)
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
        for (top->view.order = 0; top->view.order <= CLI_TOP_TOTAL; top->view.order++)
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
    struct top top = {.delay = 1000000000, .interval = 1000000};
    for (int option; (option = getopt_long(argc, argv, ":p:d:i:n:s:h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(help, stdout) < 0;
        if (option == '?' || option == ':')
            return cli_bad_option("top", option, argv);
        const char *wanted = parse(&top, option, optarg);
        if (wanted)
            return cli_usage_error("top", "%s, not \"%s\"", wanted, optarg);
    }
    if (optind < argc)
        return cli_usage_error("top", "\"%s\" is not an option; name the process with -p",
                               argv[optind]);
    if (!top.pid)
        return cli_usage_error("top", "name a process with -p PID");
    return run(&top);
}
