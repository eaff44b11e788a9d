#include "runtime/os/alarm.h"

#include "runtime/sample/signals.h"

#ifdef VMT_SIGNALS

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_ALARMS = 4096, TO_ONE_THREAD = 4 };

/* A signal names its alarm by address and may outlive it, so alarms are never freed. */
static struct vmt_alarm {
    _Atomic(void *) data;
    pthread_t thread;
    atomic_int handlers;
    pid_t process;
    int timer;
    atomic_bool taken, set;
} alarms[MAX_ALARMS];

static vmt_ring *_Atomic ring_in_use;
static struct sigaction theirs;
/* The signal of a freed alarm may still be pending. */
static atomic_bool stray;

/* Returns whether the timer had yet to expire. */
static bool set_timer(const struct vmt_alarm *alarm, uint64_t delay)
{
    struct itimerspec before = {0};
    struct itimerspec value = {
        .it_value = {(time_t)(delay / VMT_SECOND), (long)(delay % VMT_SECOND)}};
    syscall(SYS_timer_settime, alarm->timer, 0, &value, &before);
    return before.it_value.tv_sec || before.it_value.tv_nsec;
}

void vmt_alarm_set(struct vmt_alarm *alarm, uint64_t delay)
{
    alarm->set = true;
    set_timer(alarm, delay);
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
    struct vmt_alarm *alarm = details->si_code == SI_TIMER ? details->si_value.sival_ptr : NULL;
    if (!alarm || (uintptr_t)alarm - (uintptr_t)alarms >= sizeof alarms) {
        pass_on(details, interrupted);
        return;
    }
    int saved = errno;
    /* Comes before the load of `data`, as vmt_alarm_free() clears that before it reads this. */
    alarm->handlers++;
    void *data = alarm->data;
    if (data && pthread_equal(alarm->thread, pthread_self())) {
        alarm->set = false;
        uint64_t delay = ring_in_use(data, interrupted);
        if (delay)
            vmt_alarm_set(alarm, delay);
    }
    alarm->handlers--;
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

void vmt_alarm_remove(void)
{
    struct sigaction present;
    if (!ring_in_use || sigaction(SIGURG, NULL, &present) != 0 || present.sa_sigaction != on_signal)
        return;
    /* Ignoring a signal discards it wherever it is pending. */
    if (atomic_exchange(&stray, false))
        sigaction(SIGURG, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    sigaction(SIGURG, &theirs, NULL);
    ring_in_use = NULL;
}

struct vmt_alarm *vmt_alarm_new(uint64_t os_thread, void *data)
{
    struct vmt_alarm *alarm = alarms;
    while (alarm->taken || atomic_exchange(&alarm->taken, true))
        if (++alarm == alarms + MAX_ALARMS)
            return NULL;
    /* The kernel's struct sigevent, whose last member the C libraries name differently. */
    struct {
        void *value;
        int signal, how, thread, unused[11];
    } event = {.value = alarm, .signal = SIGURG, .how = TO_ONE_THREAD, .thread = (int)os_thread};
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &alarm->timer) != 0) {
        alarm->taken = false;
        return NULL;
    }
    alarm->process = getpid();
    alarm->thread = pthread_self();
    alarm->set = false;
    alarm->data = data;
    return alarm;
}

void vmt_alarm_free(struct vmt_alarm *alarm)
{
    if (!alarm)
        return;
    alarm->data = NULL;
    /* A child has neither the timer nor the other threads. */
    if (alarm->process == getpid()) {
        while (alarm->handlers)
            nanosleep(&(struct timespec){.tv_nsec = 10 * VMT_MICROSECOND}, NULL);
        if (!set_timer(alarm, 0) && alarm->set)
            stray = true;
        syscall(SYS_timer_delete, alarm->timer);
    } else {
        alarm->handlers = 0;
    }
    alarm->taken = false;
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

static bool lists_signal(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line && strtoull(line + strlen(key), NULL, 16) >> (SIGURG - 1) & 1;
}

/* The signal is also blocked in a thread that lost its CPU inside the handler. */
static enum vmt_obstacle inspect(uint64_t os_thread, bool ran)
{
    char text[4096];
    snprintf(text, sizeof text, "/proc/self/task/%" PRIu64 "/status", os_thread);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return VMT_SIGNAL_LOST;
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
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
