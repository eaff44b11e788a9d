#include "script/run.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"
#include "script/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 100, WARNING_TICKS = 30 };

struct run {
    struct vmt_script_job *job;
    struct vmt_follower *follower;
    pid_t command; /* 0 once it has exited */
    int command_status;
    int failure;
    bool stopping;
    bool found;
    uint64_t deadline;
    unsigned ticks;
    VMT_ARRAY(struct vmt_script_session) sessions;
};

static int wakeup[2];
static volatile sig_atomic_t interrupted;
static atomic_int to_forward;

static void on_signal(int number, siginfo_t *about, void *unused)
{
    int saved = errno;
    (void)unused;
    if (number != SIGCHLD) {
        interrupted = 1;
        /* The terminal sends its signals to the command too. On macOS, kill() gives 0. */
        if (number != SIGPIPE && (about->si_code <= 0 || about->si_code == SI_USER))
            to_forward = number;
    }
    ssize_t ignored = write(wakeup[1], "", 1);
    (void)ignored;
    errno = saved;
}

static int catch_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (!vmt_pipe(wakeup))
        return vmt_error("cannot make a pipe: %s", strerror(errno));
    for (int at = 0; at < 2; at++)
        fcntl(wakeup[at], F_SETFL, O_NONBLOCK);
    for (size_t at = 0; at < sizeof numbers / sizeof numbers[0]; at++) {
        struct sigaction old;
        /* Under nohup, a hangup stays ignored. */
        if (numbers[at] != SIGHUP || sigaction(SIGHUP, NULL, &old) || old.sa_handler != SIG_IGN)
            sigaction(numbers[at], &action, NULL);
    }
    return 0;
}

static uint64_t now(void)
{
    return vmt_nanoseconds(CLOCK_MONOTONIC);
}

/* A process that was held for a tracer that failed would run without the trace that was asked. */
static void fail(struct run *run, const struct vmt_script_session *session, int status)
{
    run->failure = status;
    run->stopping = true;
    if (session->holding)
        kill(session->target.pid, SIGKILL);
}

static void start_session(struct run *run, struct vmt_held target, bool holding)
{
    struct vmt_script_session session = {.job = run->job, .target = target, .holding = holding};
    int status = vmt_script_session_start(&session);
    run->found = true;
    if (status)
        fail(run, &session, status);
    else
        *VMT_APPEND(run->sessions) = session;
}

static void on_child(struct run *run, pid_t task, int status)
{
    struct vmt_held held;
    for (size_t at = 0; at < run->sessions.count; at++) {
        if (run->sessions.at[at].tracer == task && !WIFSTOPPED(status)) {
            run->sessions.at[at].tracer = 0;
            run->sessions.at[at].status = status;
            return;
        }
    }
    if (task == run->command && !WIFSTOPPED(status)) {
        run->command = 0;
        run->command_status = vmt_exit_status(status);
        run->stopping = true;
    }
    if (!run->follower || !vmt_follow_event(run->follower, task, status, &held))
        return;
    if (run->stopping)
        vmt_follow_release(&held);
    else
        start_session(run, held, true);
}

static void wait_and_read(struct run *run)
{
    char signals[256];
    size_t count = run->sessions.count * VMT_SCRIPT_PIPES;
    struct pollfd *polls = vmt_allocate(count + 1, sizeof *polls);
    for (size_t at = 0; at < count; at++)
        polls[at] = (struct pollfd){
            .fd = run->sessions.at[at / VMT_SCRIPT_PIPES].pipes[at % VMT_SCRIPT_PIPES].descriptor,
            .events = POLLIN};
    polls[count] = (struct pollfd){.fd = wakeup[0], .events = POLLIN};
    poll(polls, count + 1, TICK_MS);
    for (size_t at = 0; at < count; at++)
        if (polls[at].revents)
            vmt_script_session_read(&run->sessions.at[at / VMT_SCRIPT_PIPES],
                                    (int)(at % VMT_SCRIPT_PIPES));
    free(polls);
    while (read(wakeup[0], signals, sizeof signals) == sizeof signals)
        ;
    int status;
    for (pid_t task; (task = waitpid(-1, &status, WNOHANG | VMT_FOLLOW_WAIT)) > 0;)
        on_child(run, task, status);
}

static void on_tick(struct run *run)
{
    if (++run->ticks == WARNING_TICKS && !run->found && run->command)
        vmt_note("%s has loaded no vmtap probes yet", run->job->command[0]);
    for (size_t at = 0; at < run->sessions.count; at++) {
        struct vmt_script_session *session = &run->sessions.at[at];
        vmt_script_results_flush(&session->results, false);
        if (session->results.ready && kill(session->target.pid, 0) != 0)
            vmt_script_session_stop(session);
    }
    run->stopping |= ferror(run->job->out) != 0;
}

static void advance_sessions(struct run *run)
{
    for (size_t at = run->sessions.count; at-- > 0;) {
        struct vmt_script_session *session = &run->sessions.at[at];
        if (session->results.ready && run->job->duration_ns && !run->deadline)
            run->deadline = now() + run->job->duration_ns;
        if (run->stopping)
            vmt_script_session_stop(session);
        if (!vmt_script_session_is_over(session))
            continue;
        int status = vmt_script_session_finish(session);
        if (status)
            fail(run, session, status);
        *session = run->sessions.at[--run->sessions.count];
    }
}

static int start_command(struct run *run)
{
    char *const *command = run->job->command;
    int gate;
    pid_t child =
        vmt_spawn(&(struct vmt_child){.command = command, .as_caller = true, .gate = &gate});
    if (child < 0)
        return vmt_error("cannot start %s: %s", command[0], strerror(errno));
    int status = catch_signals();
    run->follower = status ? NULL : vmt_follow(child);
    if (!status && !run->follower)
        status = vmt_error("cannot hold %s until the tracer is ready, for ptrace() failed: %s; "
                           "start it yourself and use -p PID",
                           command[0], strerror(errno));
    if (status)
        kill(child, SIGKILL);
    close(gate);
    run->command = child;
    return status;
}

static int outcome(const struct run *run)
{
    enum { CANNOT_RUN = 126, NOT_FOUND = 127 };
    int status = run->command_status;
    if (run->failure || run->found || status == CANNOT_RUN || status == NOT_FOUND)
        return run->failure ? run->failure : status;
    vmt_note("%s loaded no vmtap probes, so nothing was traced; it needs an engine built with "
             "<vmtap.h>, such as vmtap-lua",
             run->job->command[0]);
    return status ? status : VMT_FAILURE;
}

static void print_results(const struct vmt_script_job *job)
{
    const struct vmt_script_results *results = job->results.at;
    int64_t lost = 0;
    if (job->summary.script)
        vmt_script_summarize(&job->summary, results, job->results.count, job->out);
    else
        vmt_own_print(&job->programs.at[0]->maps, job->summary.contexts, results,
                      job->results.count);
    fflush(job->out);
    for (size_t at = 0; at < job->results.count; at++)
        lost += vmt_script_results_lost(&results[at]);
    if (lost)
        vmt_note("warning: %s updates found a map full, so figures are missing or [unknown]; "
                 "raise --max-keys above %s",
                 vmt_count((uint64_t)lost).text, vmt_count(job->trace.max_keys).text);
}

int vmt_script_run(struct vmt_script_job *job)
{
    struct run run = {.job = job};
    bool printed = false;
    run.failure = job->command ? start_command(&run) : catch_signals();
    if (!run.failure && !job->command)
        start_session(&run, (struct vmt_held){.pid = job->trace.pid}, false);
    for (uint64_t tick = now(); run.command > 0 || run.sessions.count > 0;) {
        wait_and_read(&run);
        int forwarded = atomic_exchange(&to_forward, 0);
        if (forwarded && run.command)
            kill(run.command, forwarded);
        run.stopping |= interrupted || (run.deadline && now() >= run.deadline);
        if (now() - tick >= TICK_MS * UINT64_C(1000000)) {
            tick = now();
            on_tick(&run);
        }
        advance_sessions(&run);
        /* A command may run on long after the trace has ended. */
        if (job->results.count && !printed && !run.sessions.count &&
            (run.stopping || !run.command)) {
            print_results(job);
            printed = true;
        }
    }
    vmt_follow_free(run.follower);
    free(run.sessions.at);
    for (size_t at = 0; at < job->results.count; at++) {
        vmt_script_results_free(&job->results.at[at]);
        vmt_program_free(job->programs.at[at]);
    }
    free(job->results.at);
    free(job->programs.at);
    return outcome(&run);
}
