#include "base/child.h"

#include "base/caller.h"
#include "base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

bool vmt_pipe(int ends[2])
{
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

static int cannot_run(const char *program, int error)
{
    vmt_error("cannot run %s: %s%s", program, strerror(error),
              error == ENOENT && vmt_under_sudo() ? "; sudo changes PATH, so give its path" : "");
    return error == ENOENT ? 127 : 126;
}

static bool detach(void)
{
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (dup2(nothing, stream) < 0)
            return false;
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    return setsid() >= 0;
}

/* Returns only if it fails. */
static void become(const struct vmt_child *child)
{
    if ((child->detached && !detach()) || (child->as_caller && !vmt_become_caller()) ||
        (child->output && dup2(child->output, STDOUT_FILENO) < 0) ||
        (child->errors && dup2(child->errors, STDERR_FILENO) < 0))
        return;
    if (child->prepare)
        child->prepare(child->data);
    execvp(child->command[0], child->command);
}

/* Returns what the other end wrote before it was closed, or 0. */
static int wait_for_other_end(const int ends[2])
{
    int word = 0;
    close(ends[1]);
    while (read(ends[0], &word, sizeof word) < 0 && errno == EINTR)
        continue;
    close(ends[0]);
    return word;
}

/* The one pipe is either the gate, or carries the errno of a failed exec back. */
pid_t vmt_spawn(const struct vmt_child *child)
{
    int ends[2];
    if (!vmt_pipe(ends))
        return -1;
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0 && child->gate) {
        wait_for_other_end(ends);
        become(child);
        _exit(cannot_run(child->command[0], errno));
    }
    if (pid == 0) {
        become(child);
        _exit(write(ends[1], &errno, sizeof errno) < 0 ? 126 : 127);
    }
    if (pid > 0 && child->gate) {
        close(ends[0]);
        *child->gate = ends[1];
        return pid;
    }
    int fork_error = errno;
    int exec_error = wait_for_other_end(ends);
    if (exec_error)
        waitpid(pid, NULL, 0);
    errno = pid < 0 ? fork_error : exec_error;
    return exec_error ? -1 : pid;
}

static volatile sig_atomic_t running;

/* The terminal sends its signals to the command too; only those from a process are passed on. */
static void pass_on(int number, siginfo_t *details, void *context)
{
    (void)context;
    if (details->si_code <= 0 || details->si_code == SI_USER || details->si_code == SI_QUEUE)
        kill(running, number);
}

static void restore_mask(void *mask)
{
    sigprocmask(SIG_SETMASK, mask, NULL);
}

int vmt_run(char *const *command, bool *ran)
{
    /* Those with which operators and supervisors steer a server. */
    static const int passed[] = {SIGINT,  SIGQUIT, SIGTERM, SIGHUP,
                                 SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};
    enum { PASSED = sizeof passed / sizeof *passed };
    struct sigaction action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction before[PASSED];
    sigset_t all, mask;
    int status = 0;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    running =
        vmt_spawn(&(struct vmt_child){.command = command, .prepare = restore_mask, .data = &mask});
    if (running < 0) {
        int error = errno;
        *ran = false;
        restore_mask(&mask);
        return cannot_run(command[0], error);
    }
    *ran = true;
    for (int at = 0; at < PASSED; at++)
        sigaction(passed[at], &action, &before[at]);
    restore_mask(&mask);
    while (waitpid(running, &status, 0) < 0 && errno == EINTR)
        continue;
    for (int at = 0; at < PASSED; at++)
        sigaction(passed[at], &before[at], NULL);
    return vmt_exit_status(status);
}

int vmt_exit_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
