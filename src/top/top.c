#include "top/top.h"

#include "base/clock.h"
#include "base/message.h"
#include "top/feed.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { PLAIN_LINES = 50, FIRST_REFRESHES = 50000000 /* apart, until a window is full */ };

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

static void refresh(struct vmt_top *top, struct vmt_top_table *table, const struct vmt_group *group)
{
    struct winsize size;
    top->view.lines = PLAIN_LINES;
    if (top->view.screen && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row)
        top->view.lines = size.ws_row;
    top->view.has_stack = vmt_group_has_stack(group);
    vmt_top_print(table, &top->view);
    fflush(stdout);
}

static void watch(struct vmt_top *top, struct vmt_top_table *table, struct vmt_group *group)
{
    uint64_t since = vmt_nanoseconds(CLOCK_MONOTONIC), drawn = 0, refreshes = 0;
    while ((!top->count || refreshes < top->count) && !ferror(stdout) &&
           vmt_group_step(group, takes_keys ? STDIN_FILENO : -1, since + top->delay)) {
        enum vmt_top_order order = top->view.order;
        if (!read_keys(&top->view))
            break;
        uint64_t now = vmt_nanoseconds(CLOCK_MONOTONIC);
        top->view.window = now - since;
        if (top->view.window >= top->delay) {
            vmt_group_flush(group);
            refresh(top, table, group);
            vmt_top_restart(table);
            since = now;
            refreshes++;
        } else if (top->view.screen && top->view.window &&
                   (order != top->view.order || (!refreshes && now > drawn + FIRST_REFRESHES))) {
            refresh(top, table, group);
            drawn = now;
        }
    }
}

int vmt_top(struct vmt_top *top)
{
    struct vmt_top_table table = {0};
    struct vmt_listener listener = vmt_top_listener(&table);
    struct vmt_group *group = vmt_listen(&top->attach, &listener);
    const char *terminal = getenv("TERM");
    if (!group)
        return VMT_FAILURE;
    /* A counted run leaves its tables where they can be read afterwards. */
    top->view.screen =
        !top->count && isatty(STDOUT_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    if (top->view.screen) {
        takes_keys = tcgetattr(STDIN_FILENO, &cooked) == 0;
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_RESTART},
                  NULL);
        enter_screen();
    }
    watch(top, &table, group);
    if (top->view.screen) {
        signal(SIGTSTP, SIG_DFL);
        leave_screen();
    }
    int status = vmt_group_close(group);
    vmt_top_clear(&table);
    return status;
}
