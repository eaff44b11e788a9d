/*
 * What a sample weighs. A sample is evidence, not a guess.
 *
 * It covers the time from the last tick that its context answered to the latest. From the first of
 * the new ticks on, the stack is certain, as the context has passed no site. For the gap before
 * that tick, the stack is a fair draw only if the tick came on time. A late gap is unseen, unless
 * the thread did not sleep in it, and so chose nothing about the tick's place. Then the stack keeps
 * the time that the thread ran, and a short wait too if by the thread's clock the tick was on time.
 *
 * The timer reads each OS thread's CPU clock at its ticks, and the thread's samples never claim
 * more than that clock has counted. A tick that finds the thread asleep tells where it waits, but
 * not where it ran. So the CPU time of that gap is owed to the next sample that finds it awake.
 *
 * A reading is a fifth of what a tick costs. So while a thread has long been on the CPU and answers
 * every tick, the timer coasts: it takes the thread to be there still, for up to 8 ms. What the
 * next reading shows to have been claimed too much is taken from the samples that follow.
 */
#ifndef VMT_RUNTIME_SAMPLE_METER_H
#define VMT_RUNTIME_SAMPLE_METER_H

#include "runtime/os/clock.h"
#include "runtime/os/thread.h"

#include <stdatomic.h>
#include <stdbool.h>

/* The least time between two readings of a CPU clock, which is a system call. */
#define VMT_METER_PERIOD (100 * VMT_MICROSECOND)

/*
 * One for each OS thread. `off` is a time less the CPU clock at that time; 0 if unknown. Each cache
 * line has one writer.
 */
struct vmt_meter {
    /* Under the lock of the context that runs. */
    uint64_t claimed; /* the CPU clock, as far as samples have claimed it or never will */
    uint64_t owed;    /* CPU time that waits for a sample which finds the thread awake */
    struct vmt_switches switches;
    /* From the thread to the timer. */
    _Atomic uint32_t answers;
    _Atomic uint32_t depth; /* of the last sample */
    /* From the timer to the thread: the latest reading, and that of the first unanswered tick. */
    _Alignas(64) _Atomic uint64_t read_at;
    _Atomic uint64_t off;
    _Atomic uint64_t first_at, first_off, first_late_gap;
    clockid_t clock;
    bool has_clock;
    /* The timer's own. */
    _Alignas(64) uint32_t answers_seen;
    uint32_t steady_readings; /* in a row, with the thread on the CPU all the time between */
    uint32_t coasted;         /* ticks since the last reading */
    uint64_t noted_at, active_at;
};

/* Where a context's last sample ended. */
struct vmt_meter_point {
    uint64_t time, off;
};

/* Each `wait` is the part that was spent off the CPU. The unseen time comes first. */
struct vmt_weights {
    uint64_t unseen, unseen_wait;
    uint64_t seen, wait;
};

enum vmt_witness {
    VMT_ITSELF, /* the OS thread, at a site or in the handler */
    VMT_ANOTHER,
    VMT_ASLEEP, /* the timer found it asleep at each of these ticks */
};

/* On the OS thread. */
void vmt_meter_init(struct vmt_meter *meter);
uint64_t vmt_meter_cpu_time(const struct vmt_meter *meter);

/*
 * Before a tick, under the registry's lock. `late_gap` is the time since the last if this one is
 * late, and otherwise 0. Returns whether the thread has lately been in an engine.
 */
bool vmt_meter_tick(struct vmt_meter *meter, uint64_t now, uint64_t late_gap);
/* In place of that, for a tick that is on time. Returns false if a reading is needed. */
bool vmt_meter_coast(struct vmt_meter *meter, uint64_t now);
/* As vmt_meter_tick(), for a tick from another process, with what the thread's clock showed at
 * `time`. */
void vmt_meter_note(struct vmt_meter *meter, uint64_t time, uint64_t cpu, uint64_t late_gap);

/* The rest accept a NULL meter, and are safe in a signal handler. */

/* A context begins to run: nothing up to `time` is its own. */
struct vmt_meter_point vmt_meter_mark(struct vmt_meter *meter, uint64_t time);

/* Weighs the time from `*mark` to `tick`, and moves the mark there. */
struct vmt_weights vmt_meter_weigh(struct vmt_meter *meter, struct vmt_meter_point *mark,
                                   uint64_t tick, uint64_t interval, enum vmt_witness witness);

#endif
