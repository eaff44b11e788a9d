#include "runtime/os/thread.h"

#include "format/heap.h"
#include "format/lock.h"
#include "format/punctual.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#ifdef VMT_LINUX
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#endif

/* The engine's walker runs on it too, and the host's thread-locals are carved from it. */
enum { STACK_SIZE = 1 << 20 };

static atomic_uint own_threads;

#ifdef VMT_LINUX

uint64_t vmt_thread_id(void)
{
    return (uint64_t)syscall(SYS_gettid);
}

struct vmt_switches vmt_thread_switches(void)
{
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) != 0)
        return (struct vmt_switches){-1, -1};
    return (struct vmt_switches){usage.ru_nvcsw, usage.ru_nivcsw};
}

/* A kernel without seccomp refuses the question with EINVAL. */
bool vmt_thread_is_filtered(void)
{
    int mode = prctl(PR_GET_SECCOMP, 0UL, 0UL, 0UL, 0UL);
    return mode > 0 || (mode < 0 && errno != EINVAL);
}

int vmt_thread_cpu(void)
{
    return vmt_thread_is_filtered() ? -1 : sched_getcpu();
}

bool vmt_thread_has_spare_cpu(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) > 1;
}

void vmt_own_thread_leave_cpu(int cpu)
{
    cpu_set_t allowed;
    if (cpu < 0 || cpu >= CPU_SETSIZE || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR(cpu, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

/* The sanitizers follow descriptors by number, and report on descriptor 2 from any thread. */
static bool isolate(void)
{
#if defined(SYS_close_range) && !defined(VMT_SANITIZED)
    enum { UNSHARE = 2 };
    return syscall(SYS_close_range, 0, ~0U, UNSHARE) == 0;
#else
    return false;
#endif
}

static void make_optional_calls(struct vmt_own_thread *thread)
{
    if (vmt_thread_is_filtered())
        return;
    prctl(PR_SET_NAME, thread->name);
    if (thread->kind == VMT_PUNCTUAL)
        vmt_be_punctual();
    if (thread->kind != VMT_LIKE_THE_HOSTS)
        thread->isolated = isolate();
}

#else

uint64_t vmt_thread_id(void)
{
    static _Atomic uint64_t counted;
    return ++counted;
}

struct vmt_switches vmt_thread_switches(void)
{
    return (struct vmt_switches){-1, -1};
}

bool vmt_thread_is_filtered(void)
{
    return false;
}

int vmt_thread_cpu(void)
{
    return -1;
}

bool vmt_thread_has_spare_cpu(void)
{
    return sysconf(_SC_NPROCESSORS_ONLN) > 1;
}

void vmt_own_thread_leave_cpu(int cpu)
{
    (void)cpu;
}

static void make_optional_calls(struct vmt_own_thread *thread)
{
    (void)thread;
}

#endif

bool vmt_thread_may_be_in_handler(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&blocked, number) == 1)
            return true;
    return false;
}

static void *run_own(void *argument)
{
    struct vmt_own_thread *thread = argument;
    make_optional_calls(thread);
    vmt_heap_avoid_malloc(true);
    thread->run(thread->argument);
    vmt_heap_avoid_malloc(false);
    own_threads--;
    return NULL;
}

int vmt_own_thread_start(struct vmt_own_thread *thread)
{
    sigset_t all;
    sigset_t before;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (thread->kind != VMT_LIKE_THE_HOSTS)
        pthread_attr_setstacksize(&attributes, STACK_SIZE);
    thread->isolated = false;
    own_threads++;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread->handle, &attributes, run_own, thread);
    /* The host's thread-locals did not fit. */
    if (error == EINVAL)
        error = pthread_create(&thread->handle, NULL, run_own, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (error)
        own_threads--;
    return -error;
}

unsigned vmt_own_threads(void)
{
    return own_threads;
}

void vmt_own_threads_forget(void)
{
    own_threads = 0;
}
