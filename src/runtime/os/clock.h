/* The monotonic clock, and a faster reading of it for traces. All times are nanoseconds. */
#ifndef VMT_RUNTIME_OS_CLOCK_H
#define VMT_RUNTIME_OS_CLOCK_H

#include <stdint.h>
#include <time.h>

#define VMT_MICROSECOND UINT64_C(1000)
#define VMT_MILLISECOND UINT64_C(1000000)
#define VMT_SECOND UINT64_C(1000000000)

/* time = origin + cycles * scale / 2^32. With a scale of 0, the system's clock is read. */
struct vmt_clock {
    uint64_t origin;
    uint64_t scale;
};

/* 0 if the clock cannot be read, as when its thread is gone. */
static inline uint64_t vmt_read_clock(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) != 0)
        return 0;
    return (uint64_t)time.tv_sec * VMT_SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t vmt_now(void)
{
    return vmt_read_clock(CLOCK_MONOTONIC);
}

static inline uint64_t vmt_clock_now(const struct vmt_clock *clock)
{
#ifdef __x86_64__
    if (__builtin_expect(clock->scale != 0, 1))
        return clock->origin +
               (uint64_t)((unsigned __int128)__builtin_ia32_rdtsc() * clock->scale >> 32);
#endif
    (void)clock;
    return vmt_now();
}

/*
 * The cycle counter, where the kernel itself trusts it and the monotonic clock runs. The first call
 * takes 2 ms to measure it. For one thread at a time.
 */
struct vmt_clock vmt_fast_clock(void);
/* The same, for a caller who knows that the kernel trusts it. It opens no file. */
struct vmt_clock vmt_cycle_clock(void);

#endif
