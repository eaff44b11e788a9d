/*
 * Serves tracers that attach late, through stack__publish, stack__frame and counter__value.
 *
 * A semaphore rises before its tracer listens, and not at all for a second tracer. So while one is
 * up, a heartbeat thread ticks the words, and each running context fires these probes again.
 */
#ifndef VMT_RUNTIME_PUBLISH_H
#define VMT_RUNTIME_PUBLISH_H

#include "runtime/context/state.h"

static inline bool vmt_publish_needs_stack(const vmt_state *state)
{
    return state->attached.part.stack__frame || state->attached.part.stack__publish;
}

/* These three run at a site, with the context's lock. */

/* Points this OS thread's cell at the context's pseudo-stack, if it is to be seen. */
void vmt_publish_cell(const vmt_state *state);
/* Replays the resumer chain from one of its links on. */
void vmt_publish_frames(const vmt_state *state, size_t first_link);
/* Fires the stack probes if they are due. Returns whether vmt_publish_unlocked() must follow. */
bool vmt_publish_if_due(vmt_state *state);

/* Fires the counters and keeps the heartbeat going. It takes the registry's lock. */
void vmt_publish_unlocked(vmt_state *state, uint64_t thread);

/* Without a heartbeat, every site must call the library to learn the time. */
bool vmt_heartbeat_runs(void);
void vmt_heartbeat_stop(void);
/* In the child of a fork, which has no threads of ours. */
void vmt_heartbeat_forget(void);

#endif
