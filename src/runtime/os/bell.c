#include "runtime/os/bell.h"

#include "format/lock.h"
#include "runtime/os/clock.h"

#ifdef VMT_LINUX
#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#ifdef SYS_futex

enum { WAIT_PRIVATE = 128, WAKE_PRIVATE = 129 };

bool vmt_bell_is_prompt(void)
{
    return true;
}

void vmt_bell_ring(struct vmt_bell *bell)
{
    bell->rings++;
    syscall(SYS_futex, &bell->rings, WAKE_PRIVATE, INT_MAX);
}

uint64_t vmt_bell_wait(struct vmt_bell *bell, uint32_t rings, uint64_t time)
{
    /* The kernel's timespec, which a C library with a wider time_t does not match. */
    long timeout[2] = {(long)(time / VMT_SECOND), (long)(time % VMT_SECOND)};
    uint64_t start = vmt_now();
    if (syscall(SYS_futex, &bell->rings, WAIT_PRIVATE, rings, timeout) != 0 && errno == ETIMEDOUT)
        return time;
    uint64_t slept = vmt_now() - start;
    return slept < time ? slept : time;
}

#else

bool vmt_bell_is_prompt(void)
{
    return false;
}

void vmt_bell_ring(struct vmt_bell *bell)
{
    bell->rings++;
}

/* POSIX has nothing else that a signal handler may use and that needs no descriptor. */
uint64_t vmt_bell_wait(struct vmt_bell *bell, uint32_t rings, uint64_t time)
{
    uint64_t slept = 0;
    while (slept < time && bell->rings == rings) {
        uint64_t nap = slept < 5 * VMT_MILLISECOND ? slept + VMT_MILLISECOND : 10 * VMT_MILLISECOND;
        nap = nap < time - slept ? nap : time - slept;
        vmt_nap(nap);
        slept += nap;
    }
    return slept;
}

#endif
