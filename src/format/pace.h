/*
 * When a sampler ticks, for every timer. Times are nanoseconds.
 *
 * Gaps are drawn from a half to one and a half of the mean, which keeps the ticks out of step with
 * a workload whose period is the interval. They are counted from when a tick was planned, not from
 * when it came, so a timer that always wakes a little late still achieves the rate.
 */
#ifndef VMT_FORMAT_PACE_H
#define VMT_FORMAT_PACE_H

#include "format/random.h"

struct vmt_pace {
    uint64_t mean; /* the interval; the caller may change it between ticks */
    uint64_t last, due;
    uint64_t planned, random;
};

/* A tick is late once it has missed its time by this much, and by a quarter of the mean. */
enum { VMT_LATE = 500000 };

static inline void vmt_pace_set(struct vmt_pace *pace, uint64_t last, uint64_t due)
{
    pace->last = last;
    pace->due = pace->planned = due;
}

static inline void vmt_pace_start(struct vmt_pace *pace, uint64_t now, uint64_t interval)
{
    pace->mean = interval;
    pace->random = vmt_random_seed(now);
    vmt_pace_set(pace, now, now + interval);
}

/* The time since the last tick if one at `now` is late, and otherwise 0. */
static inline uint64_t vmt_pace_late_gap(const struct vmt_pace *pace, uint64_t now)
{
    return now > pace->due + VMT_LATE + pace->mean / 4 ? now - pace->last : 0;
}

static inline uint64_t vmt_pace_draw(struct vmt_pace *pace)
{
    return pace->mean / 2 + vmt_random_below(&pace->random, pace->mean | 1);
}

/* A tick came at `now`. Ticks that were missed by much are not made up for. */
static inline void vmt_pace_tick(struct vmt_pace *pace, uint64_t now)
{
    uint64_t soonest = now + pace->mean / 4;
    if (vmt_pace_late_gap(pace, now) || now > pace->planned + 4 * pace->mean)
        pace->planned = now;
    pace->planned += vmt_pace_draw(pace);
    pace->due = pace->planned > soonest ? pace->planned : soonest;
    pace->last = now;
}

/* Where an instant lies between two ticks. */
struct vmt_tick_phase {
    uint64_t since, until;
};

/* Draws that for an instant which knows nothing of the ticks. A long gap is likelier to hold it. */
static inline struct vmt_tick_phase vmt_pace_phase(struct vmt_pace *pace)
{
    for (;;) {
        uint64_t gap = vmt_pace_draw(pace);
        uint64_t since = vmt_random_below(&pace->random, pace->mean / 2 + (pace->mean | 1));
        if (since < gap || !pace->mean)
            return (struct vmt_tick_phase){since, gap - since};
    }
}

#endif
