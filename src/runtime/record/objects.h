/* Allocations: which of them are recorded, and the frees and moves of those that were. */
#ifndef VMT_RUNTIME_OBJECTS_H
#define VMT_RUNTIME_OBJECTS_H

#include "runtime/context/state.h"

/* Follows the settings. With `fresh`, it forgets the objects of an earlier recording. */
void vmt_objects_configure(vmt_state *state, bool fresh);

void vmt_objects_alloc(vmt_state *state, uint64_t address, uint64_t bytes, const char *kind);
void vmt_objects_free(vmt_state *state, uint64_t address);
void vmt_objects_move(vmt_state *state, uint64_t from, uint64_t to);

#endif
