#include "runtime/record/crash.h"

#include <signal.h>
#include <unistd.h>

/*
 * A fault is watched whatever its handler. For any other signal, a handler of the host's means that
 * it will end in good order, if at all. SIGPROF and the real-time signals are left out: other
 * libraries take one only if it has no handler.
 */
static const int numbers[] = {
    SIGSEGV, SIGBUS,  SIGILL,  SIGFPE,  SIGABRT, SIGTERM, SIGINT,  SIGHUP, SIGQUIT,
    SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXCPU, SIGXFSZ, SIGTRAP, SIGSYS, SIGVTALRM,
#ifdef VMT_LINUX
    SIGPOLL, SIGPWR,
#endif
};

enum { FAULTS = 5, SIGNALS = sizeof numbers / sizeof *numbers };

static struct watch {
    struct sigaction theirs;
    bool installed;
    atomic_bool met; /* in this recording */
} watches[SIGNALS];

static struct vmt_output *_Atomic watched;
/* The process in which a handler is writing the file. */
static _Atomic pid_t writing;

static void wait_for_other_handler(void)
{
    for (int waited = 0; waited < 180 && writing == getpid(); waited++)
        vmt_nap(10 * VMT_MILLISECOND);
}

static void write_file(bool ending)
{
    pid_t none = 0;
    if (ending)
        vmt_output_hurry();
    if (!atomic_compare_exchange_strong(&writing, &none, getpid())) {
        /* This signal must not end the process under that thread. */
        wait_for_other_handler();
        return;
    }
    struct vmt_output *output = watched;
    if (output && output->process.as.process.pid == (uint64_t)getpid())
        vmt_output_dump_crash(output);
    writing = 0;
}

static void on_signal(int number, siginfo_t *details, void *context);

static struct sigaction action_of(int number)
{
    struct sigaction present = {0};
    sigaction(number, NULL, &present);
    return present;
}

/*
 * A crash reporter may end the process before it returns, so the file must come first. But hosts
 * also survive faults by the thousand: those on protected pages, and any that they have met before.
 */
static bool may_be_the_end(struct watch *watch, int number, const siginfo_t *details)
{
    if (number == SIGABRT || (watch->theirs.sa_flags & SA_RESETHAND))
        return true;
    return !(number == SIGSEGV && details->si_code == SEGV_ACCERR) &&
           !atomic_exchange(&watch->met, true);
}

static void pass_on(struct watch *watch, int number, siginfo_t *details, void *context)
{
    int saved = errno;
    struct sigaction theirs = watch->theirs;
    bool written = may_be_the_end(watch, number, details);
    if (written)
        write_file(false);
    if (theirs.sa_flags & SA_RESETHAND)
        signal(number, SIG_DFL);
    errno = saved;
    if (theirs.sa_flags & SA_SIGINFO)
        theirs.sa_sigaction(number, details, context);
    else
        theirs.sa_handler(number);
    saved = errno;
    /* A handler that gives up restores the default, and lets the signal come again. */
    if (!written && action_of(number).sa_handler == SIG_DFL)
        write_file(false);
    errno = saved;
}

static void on_signal(int number, siginfo_t *details, void *context)
{
    size_t index = 0;
    while (numbers[index] != number)
        index++;
    struct watch *watch = &watches[index];
    if (watch->theirs.sa_handler != SIG_DFL && watch->theirs.sa_handler != SIG_IGN) {
        pass_on(watch, number, details, context);
        return;
    }
    int saved = errno;
    /* A later handler of the host's may call the one that it replaced, but not the default. */
    if (index < FAULTS || action_of(number).sa_sigaction == on_signal) {
        write_file(watch->theirs.sa_handler == SIG_DFL && getpid() != 1);
        sigaction(number, &watch->theirs, NULL);
        raise(number);
    }
    errno = saved;
}

void vmt_crash_watch(struct vmt_output *output)
{
    watched = output;
    for (size_t index = 0; index < SIGNALS; index++) {
        struct watch *watch = &watches[index];
        watch->met = false;
        if (watch->installed || sigaction(numbers[index], NULL, &watch->theirs) != 0 ||
            (index >= FAULTS && watch->theirs.sa_handler != SIG_DFL))
            continue;
        struct sigaction ours = {.sa_sigaction = on_signal,
                                 .sa_mask = watch->theirs.sa_mask,
                                 .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART |
                                             (watch->theirs.sa_flags & SA_NODEFER)};
        watch->installed = sigaction(numbers[index], &ours, NULL) == 0;
    }
}

/* A handler that the host set after ours stays, and may go on passing signals to ours. */
void vmt_crash_unwatch(void)
{
    watched = NULL;
    for (size_t index = 0; index < SIGNALS; index++) {
        struct watch *watch = &watches[index];
        if (!watch->installed)
            continue;
        struct sigaction present = action_of(numbers[index]);
        if (present.sa_sigaction == on_signal)
            sigaction(numbers[index], &watch->theirs, NULL);
        if (present.sa_sigaction == on_signal || present.sa_handler == SIG_DFL)
            watch->installed = false;
    }
    wait_for_other_handler();
    writing = 0;
}
