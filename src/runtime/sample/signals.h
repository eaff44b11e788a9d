/*
 * The signal sampler, for native frames and lines.
 *
 * At a tick the timer signals each OS thread that runs a context, unless it is asleep: a signal
 * would end the sleep. The handler copies what it needs, and the next site or the timer writes the
 * copies. For a sleeper, the timer copies the native stack, and the next site adds the rest.
 */
#ifndef VMT_RUNTIME_SAMPLE_SIGNALS_H
#define VMT_RUNTIME_SAMPLE_SIGNALS_H

#include "runtime/os/alarm.h"
#include "runtime/sample/sampler.h"

/* Why a thread is on no CPU. Only the first can be signalled without harm. */
enum vmt_absence { VMT_PREEMPTED, VMT_SLEEPS, VMT_MAY_SLEEP };

/* One for each OS thread. The timer writes it, but for what the handler reports. */
struct vmt_signal_target {
    _Atomic uint64_t tick;        /* its latest; 0 before the first */
    _Atomic uint64_t sent_at;     /* of a signal that is on its way, or 0 */
    _Atomic uint64_t answered_at; /* when the handler last ended */
    atomic_bool cut_a_sleep;      /* so its ticks are kept further apart */
    _Atomic uint64_t sleeps;      /* one more than the kernel last counted; 0 if unknown */
    uint64_t next_tick;
    uint64_t looked_at, cpu_time; /* when it was last signalled or found on no CPU */
    enum vmt_absence absence;
};

/* On the thread itself. Safe in the handler. */
static inline void vmt_signals_count_sleeps(struct vmt_signal_target *target)
{
    target->sleeps = (uint64_t)(vmt_thread_switches().sleeps + 1);
}

/* One for each context. */
struct vmt_signals {
    struct vmt_captures *captures; /* NULL until it runs, and again once it has long been idle */
    uint64_t bound_to;             /* the OS thread whose stack they know */
    uint64_t asleep_at;            /* the latest tick that found it asleep, with no site since */
    enum vmt_absence absence;
    struct vmt_sampler *sampler;
    const struct vmtap_engine *engine;
};

/* Before and after a recording, under the session's lock. -ENOTSUP where there is no sampler. */
int vmt_signals_begin(vmt_ring *ring);
void vmt_signals_end(bool stray);

/* The rest need the context's lock. */

/* On the engine's OS thread: before an event, and after one that leaves the context running. */
void vmt_signals_before_event(struct vmt_signals *signals);
void vmt_signals_prepare(struct vmt_signals *signals);

/* In the handler. Returns whether the next site should come soon, to write the copies. */
bool vmt_signals_answer(struct vmt_signals *signals, uint64_t tick, const void *interrupted);

/* At a tick, while the next site must wait. `again`: it has not run since the last. */
void vmt_signals_note_sleep(struct vmt_signals *signals, uint64_t tick, enum vmt_absence absence,
                            bool again);

/*
 * Routine, or with `final` before a pause: writes what waits, and accounts for time that no signal
 * reaches. `target` is NULL if the context does not run.
 */
void vmt_signals_catch_up(struct vmt_signals *signals, struct vmt_signal_target *target,
                          bool final);
/* The context stops running. */
void vmt_signals_leave(struct vmt_signals *signals, const struct vmt_signal_target *target);

/* Writes the copies, and frees their memory. */
void vmt_signals_release(struct vmt_signals *signals);

#endif
