/* Counters on their way to recordings and tracers. All of these need the registry's lock. */
#ifndef VMT_RUNTIME_COUNTER_H
#define VMT_RUNTIME_COUNTER_H

#include "runtime/context/state.h"

/* Records the context's counters that have changed, or with `all` every one. */
void vmt_counters_record(vmt_state *state, bool all);
void vmt_counters_fire(const vmt_state *state, uint64_t thread);
void vmt_counters_free(vmt_state *state);

#endif
