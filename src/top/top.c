#include "top/top.h"

#include "base/message.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#ifdef VMT_LIBBPF

enum { PLAIN_LINES = 50 };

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
static bool read_keys(struct vmt_top_view *view)
{
    static const char orders[] = {'c', 'w', 't'};
    for (char key; takes_keys && read(STDIN_FILENO, &key, 1) == 1;) {
        const char *order = memchr(orders, key, sizeof orders);
        if (key == 'q')
            return false;
        if (order)
            view->order = (enum vmt_top_order)(order - orders);
    }
    return true;
}

static void refresh(struct vmt_top *top, struct vmt_top_table *table,
                    const struct vmt_target *target)
{
    struct winsize size;
    top->view.lines = PLAIN_LINES;
    if (top->view.screen && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row)
        top->view.lines = size.ws_row;
    vmt_top_print(table, target, &top->view);
    fflush(stdout);
}

static void watch(struct vmt_top *top, struct vmt_top_table *table, struct vmt_target *target)
{
    uint64_t since = target->start;
    uint64_t refreshes = 0;
    while ((!top->count || refreshes < top->count) && !ferror(stdout) &&
           vmt_target_follow(target, takes_keys ? STDIN_FILENO : -1, since + top->delay)) {
        enum vmt_top_order order = top->view.order;
        if (!read_keys(&top->view))
            break;
        top->view.window = target->now - since;
        if (top->view.window >= top->delay) {
            refresh(top, table, target);
            vmt_top_restart(table);
            since = target->now;
            refreshes++;
        } else if (top->view.screen && top->view.window &&
                   (order != top->view.order || !refreshes)) {
            refresh(top, table, target);
        }
    }
}

int vmt_top(struct vmt_top *top)
{
    struct vmt_top_table table = {0};
    struct vmt_target target = {.options = {.watcher = vmt_top_watch, .data = &table}};
    target.options.tracer = (struct vmt_tracer_options){
        .pid = top->pid, .only_samples = true, .interval = top->interval, .buffer_bytes = 16 << 20};
    int status = vmt_target_open(&target);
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
        vmt_note("process %d has exited", (int)top->pid);
    else if (!status && vmt_session_totals(target.session).replaced)
        vmt_note("process %d called exec", (int)top->pid);
    vmt_target_close(&target);
    vmt_top_clear(&table);
    return status;
}

#else

int vmt_top(struct vmt_top *top)
{
    (void)top;
    return vmt_cannot_attach();
}

#endif
