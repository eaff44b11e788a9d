/*
 * Keeps the pseudo-stack through every event that an inline push or pop cannot handle.
 *
 * It follows the rule of vmtap-probes(7), but holds only the resumer chain: the frames of a thread
 * that is resumed come from the walker, or from vmtap_thread_frame(). Only the engine's OS thread
 * writes the entries, and the events are for a stack that is not off.
 */
#ifndef VMT_RUNTIME_STACK_PSEUDO_H
#define VMT_RUNTIME_STACK_PSEUDO_H

#include "runtime/stack/overlays.h"
#include "runtime/stack/run.h"
#include "runtime/stack/walker.h"

enum vmt_stack_status {
    VMT_STACK_OFF,
    /* The next site that can walk fills it. Until then it holds only frames entered since. */
    VMT_STACK_NEEDS_SEED,
    VMT_STACK_LIVE, /* it is true, as far as it is not marked as unknown */
};

/* One thread of the resumer chain. */
struct vmt_link {
    uint64_t thread;
    int32_t base;
    int32_t unknown_at; /* the entry that stands for its unknown frames, or -1 */
};

struct vmt_pseudo {
    struct vmtap_stack *shared; /* the context's `stack` */
    enum vmt_stack_status status;
    uint64_t entered; /* during an event: the native stack address for the frames that it adds */
    int32_t intact;   /* no event has touched the entries below this since somebody last set it */
    struct vmt_link *chain;
    size_t links, chain_room;
    struct vmtap_stack_entry *deep; /* those past its capacity */
    size_t deep_room;
    struct vmt_walker *walker;
    const struct vmt_overlays *overlays;
    const struct vmt_run *run;
};

static inline bool vmt_pseudo_is_kept(const struct vmt_pseudo *pseudo)
{
    return pseudo->status != VMT_STACK_OFF;
}

/* Allocates the stack if there is none. It then stays until the context is freed. */
bool vmt_pseudo_create(struct vmt_pseudo *pseudo);
void vmt_pseudo_free(struct vmt_pseudo *pseudo);

/* Turns it on or off. One that is not live is emptied, since its labels may have been freed. */
void vmt_pseudo_keep(struct vmt_pseudo *pseudo, bool keep);
/* From any OS thread. The engine's must call vmt_pseudo_keep() before its next event. */
void vmt_pseudo_distrust(struct vmt_pseudo *pseudo);

/* Fills the stack afresh, without the frame that is being entered. */
void vmt_pseudo_seed(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t entering);

void vmt_pseudo_entry(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t frame, uint64_t parent,
                      const char *label, uint64_t native);
void vmt_pseudo_return(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t frame, uint64_t parent);
void vmt_pseudo_unwind(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t frame);
void vmt_pseudo_switch(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t previous,
                       enum vmtap_switch reason);

void vmt_pseudo_push_overlay(struct vmt_pseudo *pseudo, const char *label);
void vmt_pseudo_pop_overlay(struct vmt_pseudo *pseudo, const char *label);

static inline const struct vmtap_stack_entry *vmt_pseudo_at(const struct vmt_pseudo *pseudo,
                                                            int32_t index)
{
    return index < VMTAP_STACK_CAPACITY ? &pseudo->shared->entries[index]
                                        : &pseudo->deep[index - VMTAP_STACK_CAPACITY];
}

static inline uint64_t vmt_pseudo_frame(const struct vmt_pseudo *pseudo, int32_t index)
{
    return vmt_pseudo_at(pseudo, index)->frame;
}

static inline bool vmt_pseudo_has_room(const struct vmt_pseudo *pseudo)
{
    return (size_t)pseudo->shared->depth < VMTAP_STACK_CAPACITY + pseudo->deep_room;
}

/* A push that checks nothing. There must be room. */
static inline void vmt_pseudo_push(struct vmt_pseudo *pseudo, const char *label, uint64_t frame,
                                   uint64_t native)
{
    struct vmtap_stack *stack = pseudo->shared;
    int32_t depth = stack->depth;
    if (depth < VMTAP_STACK_CAPACITY) {
        vmtap_stack_push_(stack, (size_t)depth, label, frame, native);
        return;
    }
    pseudo->deep[depth - VMTAP_STACK_CAPACITY] =
        (struct vmtap_stack_entry){VMTAP_ID(label), frame, native};
    __atomic_store_n(&stack->depth, depth + 1, __ATOMIC_RELEASE);
}

/* Whether a push or a pop is all that a call on its top entry needs, or that entry's return. */
bool vmt_pseudo_is_whole(const struct vmt_pseudo *pseudo);

/* Whether code that checks nothing may push and pop. */
static inline bool vmt_pseudo_is_plain(const struct vmt_pseudo *pseudo)
{
    return vmt_pseudo_is_whole(pseudo) && pseudo->shared->depth <= VMTAP_STACK_CAPACITY;
}

#endif
