/*
 * Serves tracers that attach late, through stack__publish, stack__frame and counter__value.
 *
 * A semaphore rises before its tracer listens, and not at all for a second tracer. So while one is
 * up, each running context fires these probes again and again. All of this runs at a site.
 */
#ifndef VMT_RUNTIME_TRACERS_PUBLISH_H
#define VMT_RUNTIME_TRACERS_PUBLISH_H

#include "runtime/stack/pseudo.h"

#include <stdatomic.h>

/* One for each OS thread. */
struct vmt_cell {
    _Atomic uint64_t
        stack; /* what stack__publish names: the running context's pseudo-stack, or 0 */
    uint64_t published_at;
};

/* One for each context. */
struct vmt_tracers {
    union vmtap_word_bits attached;
    uint64_t semaphores_seen;
    uint64_t announced_at;
    struct vmtap_binary_ binary;
    const struct vmt_pseudo *pseudo;
};

static inline uint64_t vmt_semaphores_of(uint64_t word)
{
    union vmtap_word_bits bits = {word};
    bits.part.tick = 0;
    return bits.all;
}

static inline bool vmt_tracers_need_stack(const struct vmt_tracers *tracers)
{
    return tracers->attached.part.stack__frame || tracers->attached.part.stack__publish;
}

/* Looks which are attached; none is unless `allowed`. Returns whether that has changed. */
bool vmt_tracers_look(struct vmt_tracers *tracers, uint64_t word, bool allowed);

/* Points the cell of the context's OS thread at its pseudo-stack, if that is to be seen. */
static inline void vmt_publish_cell(const struct vmt_tracers *tracers, struct vmt_cell *cell)
{
    bool seen = tracers->attached.part.stack__publish && vmt_pseudo_is_kept(tracers->pseudo);
    /* Keeps the stack's content before its address, for a reader in the kernel. */
    atomic_store_explicit(&cell->stack, seen ? VMTAP_ID(tracers->pseudo->shared) : 0,
                          memory_order_release);
}

/* Replays the resumer chain from one of its links on. */
void vmt_publish_frames(const struct vmt_tracers *tracers, size_t first_link);

bool vmt_publish_is_due(const struct vmt_tracers *tracers, uint64_t now);
/* For a running context: fires the stack probes that are due. Returns whether the counters are. */
bool vmt_publish(struct vmt_tracers *tracers, struct vmt_cell *cell, uint64_t now);

#endif
