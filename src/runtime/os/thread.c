#include "runtime/os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <vmtap/control.h>

#ifdef VMT_LINUX
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#endif

/* The sanitizers follow descriptors by number, and report on descriptor 2 from any thread. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define SANITIZED
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif

static vmtap_logger *_Atomic host_logger;

void vmtap_set_logger(vmtap_logger *logger)
{
    host_logger = logger;
}

void vmt_log(const char *format, ...)
{
    vmtap_logger *logger = host_logger;
    if (!logger)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    logger(message);
}

const char *vmt_getenv(const char *name)
{
#if defined(HAVE_SECURE_GETENV) && defined(VMT_LINUX)
    const char *value = secure_getenv(name);
#elif defined(HAVE_ISSETUGID)
    const char *value = issetugid() ? NULL : getenv(name);
#else
    const char *value = getuid() != geteuid() || getgid() != getegid() ? NULL : getenv(name);
#endif
    return value && *value ? value : NULL;
}

uint64_t vmt_os_thread_id(void)
{
#ifdef VMT_LINUX
    return (uint64_t)syscall(SYS_gettid);
#else
    static _Atomic uint64_t counted;
    return ++counted;
#endif
}

bool vmt_has_spare_cpu(void)
{
#ifdef VMT_LINUX
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed) > 1;
#endif
    return sysconf(_SC_NPROCESSORS_ONLN) > 1;
}

void vmt_command_line(char *text, size_t size)
{
    ssize_t length = 0;
#ifdef VMT_LINUX
    int fd = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        length = read(fd, text, size - 1);
        close(fd);
    }
#endif
    (void)size;
    for (ssize_t at = 0; at < length - 1; at++)
        if (!text[at])
            text[at] = ' ';
    text[length > 0 ? length : 0] = '\0';
}

int vmt_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return -error;
}

void vmt_thread_be_punctual(const char *name)
{
    (void)name;
#ifdef VMT_LINUX
    prctl(PR_SET_NAME, name);
    prctl(PR_SET_TIMERSLACK, 1UL);
    /* Since Linux 6.12, a thread that asks for a short slice preempts others when it wakes. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.size = sizeof attributes;
        attributes.runtime = 100000;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
#endif
}

int vmt_this_cpu(void)
{
#ifdef VMT_LINUX
    return sched_getcpu();
#else
    return -1;
#endif
}

void vmt_thread_leave_cpu(int cpu)
{
    (void)cpu;
#ifdef VMT_LINUX
    cpu_set_t allowed;
    if (cpu < 0 || cpu >= CPU_SETSIZE || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR(cpu, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
#endif
}

bool vmt_thread_isolate(int fd)
{
    (void)fd;
#if defined(VMT_LINUX) && defined(SYS_close_range) && !defined(SANITIZED)
    enum { UNSHARE = 2 };
    if (syscall(SYS_close_range, fd + 1, ~0U, UNSHARE) != 0)
        return false;
    if (fd > 0)
        syscall(SYS_close_range, 0, fd - 1, 0);
    return true;
#else
    return false;
#endif
}

/* The kernel checks the address that it copies from, and fails where the process would fault. */
bool vmt_peek(struct vmt_peek *peek, void *to, const void *from, size_t size)
{
#ifdef VMT_LINUX
    struct iovec local = {to, size};
    struct iovec remote = {(void *)from, size};
    long got = syscall(SYS_process_vm_readv, getpid(), &local, 1UL, &remote, 1UL, 0UL);
    if (got >= 0 || errno == EFAULT)
        return got == (long)size;
#endif
    if (!peek->piped) {
        if (pipe(peek->pipe) != 0)
            return false;
        peek->piped = true;
        fcntl(peek->pipe[0], F_SETFD, FD_CLOEXEC);
        fcntl(peek->pipe[1], F_SETFD, FD_CLOEXEC);
        fcntl(peek->pipe[1], F_SETFL, O_NONBLOCK);
    }
    ssize_t written = write(peek->pipe[1], from, size);
    return written > 0 && read(peek->pipe[0], to, (size_t)written) == (ssize_t)size;
}

void vmt_peek_release(struct vmt_peek *peek)
{
    if (peek->piped) {
        close(peek->pipe[0]);
        close(peek->pipe[1]);
    }
}

void *vmt_grow(void *items, size_t *room, size_t needed, size_t item_size)
{
    if (needed <= *room)
        return items;
    size_t more = needed < 16 ? 32 : needed * 2;
    void *grown = realloc(items, more * item_size);
    if (grown)
        *room = more;
    return grown;
}
