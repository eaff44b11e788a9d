/* Allocations: which of them are recorded, and the frees and moves of those that were. */
#ifndef VMT_RUNTIME_RECORD_OBJECTS_H
#define VMT_RUNTIME_RECORD_OBJECTS_H

#include "runtime/record/emitter.h"

/* Exists only while allocations are recorded. Only the engine's OS thread uses it. */
struct vmt_objects;

/* Follows the emitter's settings. With `fresh`, it forgets the objects of an earlier recording. */
void vmt_objects_configure(struct vmt_objects **objects, struct vmtap_context *context,
                           struct vmt_emitter *emitter, bool fresh);

/* Each accepts NULL. */
void vmt_objects_alloc(struct vmt_objects *objects, uint64_t address, uint64_t bytes,
                       const char *kind);
void vmt_objects_free(struct vmt_objects *objects, uint64_t address);
void vmt_objects_move(struct vmt_objects *objects, uint64_t from, uint64_t to);

/* A `sampled_` with which a context reports every free and move. */
const uint8_t *vmt_objects_every_slot(void);

#endif
