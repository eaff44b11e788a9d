/*
 * Lets the timer rest while no context reaches a site, and has the next site wake it.
 *
 * Nothing is lost meanwhile: a context that runs has an unanswered tick, so its stack is certain.
 * But the work that ends a rest must be sampled as if the ticks had never stopped, however short it
 * is. So the timer draws beforehand where that work will fall between two ticks. The earlier one is
 * only made believe, and gives the first sample its weight. If the later one would come before the
 * timer can be awake, the site waits for the timer, and both ticks move.
 *
 * A process has one timer, so this state is the process's.
 */
#ifndef VMT_RUNTIME_SAMPLE_REST_H
#define VMT_RUNTIME_SAMPLE_REST_H

#include "format/pace.h"
#include "runtime/os/bell.h"

#include <stdbool.h>

/* Any greater state is the time at which a site broke the rest. */
enum { VMT_BUSY, VMT_DROWSY, VMT_RESTING };

struct vmt_rest {
    _Alignas(64) _Atomic uint64_t state;
    _Atomic uint64_t tick; /* the latest that was made believe */
    _Atomic uint64_t since, until;
    atomic_int breakers_cpu;
    struct vmt_bell bell; /* the timer sleeps on it, at rest or not */
};

extern struct vmt_rest vmt_rest;

/* Any thread. With `waits`, it may spin for 0.2 ms. */
void vmt_rest_break(bool waits);

/* At each site of a recording, before it reads the time of a tick. */
static inline void vmt_rest_notice_site(void)
{
    /* Pairs with the release in vmt_rest_end(), which follows its tick. */
    if (__builtin_expect(atomic_load_explicit(&vmt_rest.state, memory_order_acquire), 0))
        vmt_rest_break(true);
}

/* `tick`, or the one that was made believe if that is later. */
static inline uint64_t vmt_rest_latest(uint64_t tick)
{
    uint64_t believed = atomic_load_explicit(&vmt_rest.tick, memory_order_relaxed);
    return believed > tick ? believed : tick;
}

/* The rest are the timer's. */

/* Before its first tick, and after its last. */
void vmt_rest_forget(void);
/* Whether there was a site since it last asked. */
bool vmt_rest_saw_site(void);
/* False if there was one after all, or if the system cannot wake a thread promptly. */
bool vmt_rest_begin(struct vmt_tick_phase phase);
bool vmt_rest_is_broken(void);
/* Once it is broken: sets the two ticks, and lets the site go on. */
void vmt_rest_end(struct vmt_pace *pace);

#endif
