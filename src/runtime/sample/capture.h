/*
 * The samples that a handler has copied and nobody has written yet. They depend on none of the
 * engine's memory. Every call needs the context's lock.
 */
#ifndef VMT_RUNTIME_CAPTURE_H
#define VMT_RUNTIME_CAPTURE_H

#include "runtime/context/state.h"

struct vmt_captures;

/* NULL: no memory. */
struct vmt_captures *vmt_captures_new(void);
void vmt_captures_free(struct vmt_captures *captures);

/* Learns where the stack of the calling OS thread lies. */
void vmt_captures_bind(struct vmt_captures *captures);

/*
 * In the handler: copies the stack for a VMT_SAMPLE record. Returns false if there is no room, or
 * the stack is not known. It summons the context when the copies should be written soon.
 */
bool vmt_capture(struct vmt_captures *captures, vmt_state *state, const struct vmt_record *sample,
                 const void *interrupted);
/* Adds a sample of [not sampled]. Safe in the handler. */
bool vmt_capture_nothing(struct vmt_captures *captures, const struct vmt_record *sample);

void vmt_captures_write(struct vmt_captures *captures, vmt_state *state);

#endif
