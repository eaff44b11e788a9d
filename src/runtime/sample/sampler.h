/*
 * The tick sampler. A sample weighs the time of the latest tick, less that of the last tick that
 * the context consumed. The caller holds the context's lock, except for the baseline.
 */
#ifndef VMT_RUNTIME_SAMPLER_H
#define VMT_RUNTIME_SAMPLER_H

#include "runtime/context/state.h"

/* A tick that is unanswered for this long means a stack that is not changing. */
#define VMT_STILL_AFTER (50 * VMT_MILLISECOND)
/* The least time between two readings of a thread's CPU clock, which is a system call. */
#define VMT_CPU_CLOCK_PERIOD (100 * VMT_MICROSECOND)

/* On the engine's OS thread, before an event: records the old stack if a tick is pending. */
void vmt_sample_answer(vmt_state *state, uint64_t thread, uint64_t entering);

/* The context begins to run: no earlier tick is its own. */
void vmt_sample_from_now(vmt_state *state);

/*
 * On another OS thread: records a context that has been still for long enough. With `settle`, time
 * that it cannot attribute is recorded as [not sampled].
 */
void vmt_sample_remotely(vmt_state *state, bool settle);

/* On the timer thread, before a tick: notes how long the context's thread has been off the CPU. */
void vmt_sample_baseline(vmt_state *state, uint64_t tick_time);
/* Likewise: the mean time between ticks that the context can afford. UINT64_MAX if it is idle. */
uint64_t vmt_sample_least_gap(const vmt_state *state);

#endif
