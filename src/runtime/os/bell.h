/* Lets threads sleep until another has news. It holds no lock, and starts as 0. */
#ifndef VMT_RUNTIME_OS_BELL_H
#define VMT_RUNTIME_OS_BELL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct vmt_bell {
    _Atomic uint32_t rings;
};

/* All are safe in a signal handler. Count the rings, then test for the news, then wait. */

static inline uint32_t vmt_bell_rings(const struct vmt_bell *bell)
{
    return bell->rings;
}

void vmt_bell_ring(struct vmt_bell *bell);
/* Whether a ring wakes at once. If not, the sleeper looks up every few milliseconds. */
bool vmt_bell_is_prompt(void);

/*
 * Sleeps for at most `time`, unless the bell has rung since it had `rings`. Returns how long it
 * slept, up to `time`, so that a sum of these grows with a frozen clock and not with a stop.
 */
uint64_t vmt_bell_wait(struct vmt_bell *bell, uint32_t rings, uint64_t time);

#endif
