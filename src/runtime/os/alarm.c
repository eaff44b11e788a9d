#include "runtime/os/alarm.h"

#ifdef VMT_SIGNALS

#include "runtime/os/proc.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static vmt_ring *_Atomic ring_in_use;
static struct sigaction theirs;

/* In place of a user's id: it tells our signals from the host's, and from another libvmtap's. */
static uid_t signature(void)
{
    return (uid_t)((uintptr_t)&theirs >> 4) | 1U << 31;
}

bool vmt_alarm_send(uint64_t os_thread, void *data)
{
    siginfo_t details = {.si_signo = SIGURG, .si_code = SI_QUEUE};
    pid_t process = getpid();
    details.si_pid = process;
    details.si_uid = signature();
    details.si_value.sival_ptr = data;
    return syscall(SYS_rt_tgsigqueueinfo, process, (pid_t)os_thread, SIGURG, &details) == 0;
}

static bool is_function(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Gives the host's handler the signal mask that the kernel would have. */
static void pass_on(siginfo_t *details, void *interrupted)
{
    struct sigaction action = theirs;
    if (!is_function(&action))
        return;
    sigset_t mask = action.sa_mask;
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&((ucontext_t *)interrupted)->uc_sigmask, number) == 1)
            sigaddset(&mask, number);
    if (!(action.sa_flags & SA_NODEFER))
        sigaddset(&mask, SIGURG);
    if (action.sa_flags & SA_RESETHAND)
        theirs.sa_handler = SIG_DFL;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(SIGURG, details, interrupted);
    else
        action.sa_handler(SIGURG);
}

static void on_signal(int number, siginfo_t *details, void *interrupted)
{
    (void)number;
    if (details->si_code != SI_QUEUE || details->si_uid != signature()) {
        pass_on(details, interrupted);
        return;
    }
    int saved = errno;
    vmt_ring *ring = ring_in_use;
    if (ring)
        ring(details->si_value.sival_ptr, interrupted);
    errno = saved;
}

static int take_signal(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    struct sigaction present;
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    if (sigaction(SIGURG, NULL, &present) != 0)
        return -errno;
    if (present.sa_sigaction == on_signal)
        return 0;
    theirs = present;
    /* A host's handler that jumped out of this one would leave its context locked. */
    sigfillset(&ours.sa_mask);
    for (size_t at = 0; at < sizeof faults / sizeof *faults; at++)
        sigdelset(&ours.sa_mask, faults[at]);
    return sigaction(SIGURG, &ours, NULL) == 0 ? 0 : -errno;
}

int vmt_alarm_install(vmt_ring *ring)
{
    struct sigaction present;
    /* A handler that was set over ours may pass signals to it, so ours must not pass them back. */
    if (ring_in_use && sigaction(SIGURG, NULL, &present) == 0 && is_function(&present))
        return 0;
    int error = take_signal();
    ring_in_use = error ? NULL : ring;
    return error;
}

void vmt_alarm_remove(bool stray)
{
    struct sigaction present;
    if (!ring_in_use || sigaction(SIGURG, NULL, &present) != 0 || present.sa_sigaction != on_signal)
        return;
    /* Ignoring a signal discards it wherever it is pending. */
    if (stray)
        sigaction(SIGURG, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    sigaction(SIGURG, &theirs, NULL);
    ring_in_use = NULL;
}

bool vmt_alarm_was_blocked(const void *interrupted)
{
    const mcontext_t *machine = &((const ucontext_t *)interrupted)->uc_mcontext;
#ifdef __x86_64__
    /* The call's number is gone, but its first and last arguments are not. */
    const greg_t *registers = machine->gregs;
    return registers[REG_RCX] == registers[REG_RIP] && registers[REG_RAX] == 0 &&
           registers[REG_R10] == sizeof(uint64_t) &&
           (registers[REG_RDI] == SIG_UNBLOCK || registers[REG_RDI] == SIG_SETMASK);
#else
    return machine->regs[8] == SYS_rt_sigprocmask && machine->regs[0] == 0 &&
           machine->regs[3] == sizeof(uint64_t);
#endif
}

bool vmt_alarm_cut_a_sleep(const void *interrupted)
{
    const mcontext_t *machine = &((const ucontext_t *)interrupted)->uc_mcontext;
#ifdef __x86_64__
    return machine->gregs[REG_RCX] == machine->gregs[REG_RIP] && machine->gregs[REG_RAX] == -EINTR;
#else
    return (int64_t)machine->regs[0] == -EINTR;
#endif
}

static bool lists_signal(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line && strtoull(line + strlen(key), NULL, 16) >> (SIGURG - 1) & 1;
}

/* The signal is also blocked in a thread that lost its CPU inside the handler. */
static enum vmt_obstacle inspect(uint64_t os_thread, bool ran)
{
    char text[4096];
    vmt_read_task(os_thread, "status", text, sizeof text);
    bool pending = lists_signal(text, "\nSigPnd:"), blocked = lists_signal(text, "\nSigBlk:");
    if (pending && blocked && (ran || strstr(text, "\nState:\tS")))
        return VMT_SIGNAL_BLOCKED;
    return pending || blocked ? VMT_SIGNAL_COMING : VMT_SIGNAL_LOST;
}

enum vmt_obstacle vmt_alarm_obstacle(uint64_t os_thread, bool ran)
{
    struct sigaction present;
    if (sigaction(SIGURG, NULL, &present) != 0 || present.sa_sigaction == on_signal)
        return inspect(os_thread, ran);
    return !is_function(&present) && take_signal() == 0 ? VMT_SIGNAL_LOST : VMT_SIGNAL_TAKEN;
}

#endif
