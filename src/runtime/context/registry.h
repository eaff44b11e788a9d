/*
 * Every context of the process, and the settings that they share.
 *
 * Its lock also guards the words, the list of OS threads, the counters and the shared stream.
 */
#ifndef VMT_RUNTIME_CONTEXT_REGISTRY_H
#define VMT_RUNTIME_CONTEXT_REGISTRY_H

#include "runtime/context/state.h"

void vmt_registry_lock(void);
void vmt_registry_unlock(void);

/* The rest need the lock. */

void vmt_registry_add(vmt_state *state);
void vmt_registry_remove(vmt_state *state);

/* The one after `state`, or with NULL the first. NULL after the last. */
vmt_state *vmt_registry_next(const vmt_state *state);
/* Each context in its turn, over as many holdings of the lock as it takes; NULL between rounds. */
vmt_state *vmt_registry_next_in_turn(void);

const struct vmt_record_settings *vmt_registry_settings(void);
void vmt_registry_set_settings(const struct vmt_record_settings *settings);

#endif
