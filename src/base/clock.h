/* The command's clocks, in nanoseconds. */
#ifndef VMT_BASE_CLOCK_H
#define VMT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Takes CLOCK_MONOTONIC or CLOCK_REALTIME. */
static inline uint64_t vmt_nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

#endif
