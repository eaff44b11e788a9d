/*
 * The signal sampler's samples, copied and not yet written. They depend on none of the engine's
 * memory, and copying one is safe in a signal handler.
 */
#ifndef VMT_RUNTIME_SAMPLE_CAPTURE_H
#define VMT_RUNTIME_SAMPLE_CAPTURE_H

#include "runtime/record/emitter.h"

struct vmt_captures;

/* NULL: no memory. */
struct vmt_captures *vmt_captures_new(struct vmt_emitter *emitter,
                                      const struct vmtap_engine *engine);
void vmt_captures_free(struct vmt_captures *captures);

/* Learns where the stack of the calling OS thread lies. */
void vmt_captures_bind(struct vmt_captures *captures);

/*
 * Copies the stack for a VMT_SAMPLE record. The native one is that of the ucontext_t `interrupted`,
 * or if that is NULL of the noted sleep. Lines can be told only `on_its_thread`. Returns false if
 * there is no room, or the stack is not known.
 */
bool vmt_capture(struct vmt_captures *captures, const struct vmt_record *sample,
                 const void *interrupted, bool on_its_thread);
/* Adds a sample of [not sampled]. */
bool vmt_capture_nothing(struct vmt_captures *captures, const struct vmt_record *sample);

/* Where a thread is blocked, as the kernel tells it. Zeros if it does not. */
struct vmt_sleep {
    uint64_t pointer, counter;
};

struct vmt_sleep vmt_sleep_of(uint64_t os_thread);
/* Copies the native stack of a sleeping thread, in place of the last. */
void vmt_captures_note_sleep(struct vmt_captures *captures, struct vmt_sleep sleep);
bool vmt_captures_hold(const struct vmt_captures *captures, struct vmt_sleep sleep);

/* Whether they should be written soon. */
bool vmt_captures_are_many(const struct vmt_captures *captures);
void vmt_captures_write(struct vmt_captures *captures);

#endif
