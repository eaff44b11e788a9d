/* One tick of a sampler: whether it is late, and what it does for each OS thread. */
#ifndef VMT_RUNTIME_CONTROL_TICK_H
#define VMT_RUNTIME_CONTROL_TICK_H

#include <stdbool.h>
#include <stdint.h>

/* All under the registry's lock. */

/* A recording begins or resumes at `now`. Returns when its first tick is due. */
uint64_t vmt_tick_restart(uint64_t now);

/* Returns when the next is due. */
uint64_t vmt_tick(void);
/* For a pause or a dump, which cannot wait for the timer. */
void vmt_tick_out_of_turn(void);

/* Stops the ticks, as vmt_rest_begin() does. */
bool vmt_tick_rest(void);
/* At rest: a tick for the contexts that are inside one long call. Returns whether there are any. */
bool vmt_tick_at_rest(void);
/* Once the rest is broken. Returns when the next is due. */
uint64_t vmt_tick_wake(void);

/* Warns, once, if ticks were late for much of the time in which engines ran. */
void vmt_tick_warn_if_late(void);
void vmt_tick_forget(void);

#endif
