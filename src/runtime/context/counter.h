/* Counters on their way to recordings and tracers. All of these need the registry's lock. */
#ifndef VMT_RUNTIME_CONTEXT_COUNTER_H
#define VMT_RUNTIME_CONTEXT_COUNTER_H

#include "runtime/context/state.h"

/* Records those that have changed, and now and then or with `all` every one. */
void vmt_counters_record(vmt_state *state, uint64_t now, bool all);
void vmt_counters_fire(const vmt_state *state, uint64_t thread);
void vmt_counters_free(vmt_state *state);

/* Writes to the shared stream on behalf of a context, whose stream's number goes in `*stream`. */
void vmt_emit_for(vmt_state *state, struct vmt_record *record, uint64_t *stream);

#endif
