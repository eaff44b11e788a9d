/*
 * The frame walker: an engine's callback that lists its live frames.
 *
 * The library calls it from inside a facade call, to learn the stack as it was before that event.
 * It also calls it from its timer thread when the engine has reached no site for 50 ms. The engine
 * is running then, so the walker must read all of its memory through vmtap_walk_read().
 */
#ifndef VMTAP_WALK_H
#define VMTAP_WALK_H

#include <vmtap/base.h>

#include <string.h>

struct vmtap_frame {
    const char *label;
    uint64_t thread;
    uint64_t frame;
};

struct vmtap_walk {
    /* 0: list the running thread, then each of its resumers. Otherwise list this thread alone. */
    uint64_t thread;
    /* The walker is not on the engine's OS thread. */
    int remote;

    struct vmtap_frame *next_;
    struct vmtap_frame *end_;
    int (*grow_)(struct vmtap_walk *walk);
    int (*read_)(struct vmtap_walk *walk, void *to, const void *from, size_t size);
};

/* Lists one frame, innermost first. Returns 0 when the walker should stop. */
VMTAP_INLINE_ int vmtap_walk_add(struct vmtap_walk *walk, uint64_t thread, uint64_t frame,
                                 const char *label)
{
    struct vmtap_frame *next;
    if (VMTAP_UNLIKELY_(walk->next_ == walk->end_) && !walk->grow_(walk))
        return 0;
    next = walk->next_++;
    next->label = label;
    next->thread = thread;
    next->frame = frame;
    return 1;
}

/* memcpy() that returns 0, and does not fault, if a remote walk meets memory that is gone. */
VMTAP_INLINE_ int vmtap_walk_read(struct vmtap_walk *walk, void *to, const void *from, size_t size)
{
    if (VMTAP_UNLIKELY_(walk->remote))
        return walk->read_(walk, to, from, size);
    memcpy(to, from, size);
    return 1;
}

#endif
