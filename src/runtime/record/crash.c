#include "runtime/record/crash.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* The host's own handler for a request to end means that it will end in good order. */
static const struct {
    int number;
    bool only_if_default;
} signals[] = {{SIGSEGV, false}, {SIGBUS, false},  {SIGILL, false},
               {SIGFPE, false},  {SIGABRT, false}, {SIGTERM, true},
               {SIGINT, true},   {SIGHUP, true},   {SIGQUIT, true}};

enum { SIGNALS = sizeof signals / sizeof signals[0] };

static struct sigaction before[SIGNALS];
static bool installed[SIGNALS];
static struct vmt_recording *_Atomic watched;
/* The process in which a handler is writing the file. */
static _Atomic pid_t writing;

static void write_file(void)
{
    pid_t none = 0;
    if (!atomic_compare_exchange_strong(&writing, &none, getpid())) {
        /* Another thread is writing, and this signal must not end the process under it. */
        for (int waited = 0; waited < 500 && writing == getpid(); waited++)
            poll(NULL, 0, 10);
        return;
    }
    struct vmt_recording *recording = watched;
    if (recording && !recording->ended && recording->process.as.process.pid == (uint64_t)getpid())
        vmt_recording_dump(recording, recording->output.path, true);
    writing = 0;
}

static void on_signal(int number, siginfo_t *details, void *context)
{
    int saved = errno;
    size_t index = 0;
    while (signals[index].number != number)
        index++;
    struct sigaction theirs = before[index];
    write_file();
    errno = saved;
    if (theirs.sa_handler == SIG_DFL || theirs.sa_handler == SIG_IGN) {
        sigaction(number, &theirs, NULL);
        raise(number);
        return;
    }
    if (theirs.sa_flags & SA_RESETHAND)
        signal(number, SIG_DFL);
    if (theirs.sa_flags & SA_SIGINFO)
        theirs.sa_sigaction(number, details, context);
    else
        theirs.sa_handler(number);
}

void vmt_crash_watch(struct vmt_recording *recording)
{
    watched = recording;
    for (size_t index = 0; index < SIGNALS; index++) {
        struct sigaction *theirs = &before[index];
        if (installed[index] || sigaction(signals[index].number, NULL, theirs) != 0 ||
            (signals[index].only_if_default && theirs->sa_handler != SIG_DFL))
            continue;
        struct sigaction ours = {.sa_sigaction = on_signal,
                                 .sa_mask = theirs->sa_mask,
                                 .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART |
                                             (theirs->sa_flags & SA_NODEFER)};
        installed[index] = sigaction(signals[index].number, &ours, NULL) == 0;
    }
}

/* A handler that the host set after ours stays, and may go on passing signals to ours. */
void vmt_crash_unwatch(void)
{
    watched = NULL;
    for (size_t index = 0; index < SIGNALS; index++) {
        struct sigaction present;
        if (!installed[index] || sigaction(signals[index].number, NULL, &present) != 0)
            continue;
        if (present.sa_sigaction == on_signal)
            sigaction(signals[index].number, &before[index], NULL);
        if (present.sa_sigaction == on_signal || present.sa_handler == SIG_DFL)
            installed[index] = false;
    }
    while (writing == getpid())
        poll(NULL, 0, 1);
    writing = 0;
}
