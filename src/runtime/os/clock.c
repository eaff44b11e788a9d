#include "runtime/os/clock.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#if defined(__x86_64__) && defined(VMT_LINUX)

struct reading {
    uint64_t time, cycles;
};

static bool kernel_uses_cycles(void)
{
    char name[8] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool uses = read(fd, name, sizeof name - 1) > 0 && strcmp(name, "tsc\n") == 0;
    close(fd);
    return uses;
}

/* Keeps the try that was least disturbed. */
static struct reading read_both(void)
{
    struct reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int tries = 0; tries < 16; tries++) {
        uint64_t before = __builtin_ia32_rdtsc();
        uint64_t time = vmt_now();
        uint64_t width = __builtin_ia32_rdtsc() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct reading){time, before + width / 2};
        }
    }
    return best;
}

struct vmt_clock vmt_fast_clock(void)
{
    /* Each later call measures from the same first reading, and so more closely. */
    static struct reading first;
    if (!kernel_uses_cycles())
        return (struct vmt_clock){0};
    if (!first.time)
        first = read_both();
    struct reading last = read_both();
    while (last.time - first.time < 2 * VMT_MILLISECOND) {
        nanosleep(&(struct timespec){.tv_nsec = VMT_MILLISECOND}, NULL);
        last = read_both();
    }
    if (last.cycles <= first.cycles)
        return (struct vmt_clock){0};
    uint64_t scale = (uint64_t)(((unsigned __int128)(last.time - first.time) << 32) /
                                (last.cycles - first.cycles));
    return (struct vmt_clock){last.time - (uint64_t)((unsigned __int128)last.cycles * scale >> 32),
                              scale};
}

#else

struct vmt_clock vmt_fast_clock(void)
{
    return (struct vmt_clock){0};
}

#endif

void vmt_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
#ifdef HAVE_PTHREAD_CONDATTR_SETCLOCK
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

void vmt_condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t deadline)
{
#ifndef HAVE_PTHREAD_CONDATTR_SETCLOCK
    deadline += vmt_read_clock(CLOCK_REALTIME) - vmt_now();
#endif
    struct timespec until = {(time_t)(deadline / VMT_SECOND), (long)(deadline % VMT_SECOND)};
    pthread_cond_timedwait(condition, mutex, &until);
}
