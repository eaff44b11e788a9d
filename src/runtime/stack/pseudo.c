#include "runtime/stack/pseudo.h"

#include "format/heap.h"
#include "format/label.h"

#include <stdlib.h>
#include <vmtap/trace.h>

bool vmt_pseudo_create(struct vmt_pseudo *pseudo)
{
    if (pseudo->shared)
        return true;
    /* A trace's cursor comes first, and is closed. */
    struct vmtap_trace_ *cursor = malloc(sizeof *cursor + sizeof *pseudo->shared);
    if (!cursor)
        return false;
    memset(cursor, 0, sizeof *cursor + offsetof(struct vmtap_stack, entries));
    cursor->committed = &cursor->limit;
    struct vmtap_stack *stack = (struct vmtap_stack *)(void *)(cursor + 1);
    stack->version = VMTAP_STACK_VERSION;
    stack->entry_size = sizeof stack->entries[0];
    stack->capacity = VMTAP_STACK_CAPACITY;
    stack->flags = VMTAP_STACK_INCOMPLETE;
    stack->context = VMTAP_ID(pseudo->walker->context);
    pseudo->shared = pseudo->walker->context->stack = stack;
    return true;
}

void vmt_pseudo_free(struct vmt_pseudo *pseudo)
{
    vmt_heap_free(pseudo->chain);
    vmt_heap_free(pseudo->deep);
    if (pseudo->shared)
        free(vmtap_trace_of_(pseudo->shared));
}

static void set_flags(struct vmtap_stack *stack, uint32_t flags)
{
    VMTAP_STORE_(stack->sequence, stack->sequence + 1);
    /* Keeps the new sequence before the flags, as in a push. */
    __atomic_store_n(&stack->flags, flags, __ATOMIC_RELEASE);
}

static void set_links(struct vmt_pseudo *pseudo, size_t links)
{
    struct vmtap_stack *stack = pseudo->shared;
    pseudo->links = links;
    stack->base = links ? pseudo->chain[links - 1].base : 0;
    VMTAP_STORE_(stack->thread, links ? pseudo->chain[links - 1].thread : 0);
}

static void truncate_to(struct vmt_pseudo *pseudo, int32_t depth)
{
    VMTAP_STORE_(pseudo->shared->depth, depth);
    if (pseudo->intact > depth)
        pseudo->intact = depth;
    if (pseudo->links && pseudo->chain[pseudo->links - 1].unknown_at >= depth)
        pseudo->chain[pseudo->links - 1].unknown_at = -1;
}

/* The whole stack becomes [unknown], until a walker can say more. */
static void forget(struct vmt_pseudo *pseudo)
{
    set_flags(pseudo->shared, VMTAP_STACK_INCOMPLETE);
    set_links(pseudo, 0);
    truncate_to(pseudo, 0);
    pseudo->status = pseudo->walker->walk ? VMT_STACK_NEEDS_SEED : VMT_STACK_LIVE;
}

void vmt_pseudo_keep(struct vmt_pseudo *pseudo, bool keep)
{
    if (!keep || !vmt_pseudo_create(pseudo)) {
        pseudo->status = VMT_STACK_OFF;
    } else if (pseudo->status != VMT_STACK_LIVE) {
        forget(pseudo);
        pseudo->status = VMT_STACK_NEEDS_SEED;
    }
}

/* Off and not in need of a seed, because its entries must not be read before they are emptied. */
void vmt_pseudo_distrust(struct vmt_pseudo *pseudo)
{
    pseudo->status = VMT_STACK_OFF;
}

static bool grow(struct vmt_pseudo *pseudo)
{
    struct vmtap_stack_entry *deep =
        pseudo->deep_room < INT32_MAX / 4
            ? vmt_heap_grow(pseudo->deep, &pseudo->deep_room, pseudo->deep_room + 1, sizeof *deep)
            : NULL;
    if (deep)
        pseudo->deep = deep;
    return deep != NULL;
}

static bool push(struct vmt_pseudo *pseudo, const char *label, uint64_t frame, uint64_t native)
{
    if (!vmt_pseudo_has_room(pseudo) && !grow(pseudo)) {
        forget(pseudo);
        return false;
    }
    vmt_pseudo_push(pseudo, label, frame, native);
    return true;
}

static bool push_link(struct vmt_pseudo *pseudo, uint64_t thread)
{
    struct vmt_link *chain =
        vmt_heap_grow(pseudo->chain, &pseudo->chain_room, pseudo->links + 1, sizeof *chain);
    if (!chain) {
        forget(pseudo);
        return false;
    }
    pseudo->chain = chain;
    /* On an unknown base, what is there already lies among this thread's frames. */
    const struct vmtap_stack *stack = pseudo->shared;
    bool is_first = !pseudo->links && stack->flags && pseudo->status == VMT_STACK_LIVE;
    chain[pseudo->links] = (struct vmt_link){thread, is_first ? 0 : stack->depth, -1};
    set_links(pseudo, pseudo->links + 1);
    return true;
}

static bool push_overlays(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t frame)
{
    for (size_t index = 0; index < pseudo->overlays->count; index++) {
        const struct vmt_overlay *overlay = &pseudo->overlays->at[index];
        if (overlay->thread == thread && overlay->frame == frame &&
            !push(pseudo, overlay->label, VMTAP_NO_FRAME, 0))
            return false;
    }
    return true;
}

static bool push_walked(struct vmt_pseudo *pseudo, const struct vmt_walked *walked)
{
    for (size_t index = walked->count; index-- > 0;) {
        const struct vmtap_frame *frame = &walked->frames[index];
        bool linked = pseudo->links && pseudo->shared->thread == frame->thread;
        if ((!linked && !push_link(pseudo, frame->thread)) ||
            !push(pseudo, frame->label, frame->frame, pseudo->entered) ||
            !push_overlays(pseudo, frame->thread, frame->frame))
            return false;
    }
    return true;
}

void vmt_pseudo_seed(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t entering)
{
    struct vmt_walk_request request = {.entering = entering, .entering_thread = thread};
    struct vmt_walked walked = {0};
    forget(pseudo);
    /* Without a walker, only a context outside every execution is known to have no frames. */
    if (pseudo->walker->walk ? !vmt_walk(pseudo->walker, &request, &walked)
                             : pseudo->run->executions > 0)
        return;
    if (push_overlays(pseudo, 0, 0) && push_walked(pseudo, &walked)) {
        set_flags(pseudo->shared, 0);
        pseudo->status = VMT_STACK_LIVE;
    }
}

static void pop_links(struct vmt_pseudo *pseudo, size_t keep)
{
    if (keep < pseudo->links) {
        int32_t depth = pseudo->chain[keep].base;
        set_links(pseudo, keep);
        truncate_to(pseudo, depth);
    }
}

static bool return_to(struct vmt_pseudo *pseudo, uint64_t thread)
{
    for (size_t link = pseudo->links; link > 0; link--) {
        if (pseudo->chain[link - 1].thread == thread) {
            pop_links(pseudo, link);
            return true;
        }
    }
    return false;
}

/* `thread` runs: it is returned to if it is in the chain, and otherwise resumed. */
static void run(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t entering)
{
    struct vmt_walk_request request = {
        .thread = thread, .entering = entering, .entering_thread = thread};
    struct vmt_walked walked;
    if (return_to(pseudo, thread) || !push_link(pseudo, thread) || !pseudo->walker->walk)
        return;
    if (vmt_walk(pseudo->walker, &request, &walked))
        push_walked(pseudo, &walked);
    else
        forget(pseudo);
}

/* The index of `frame` among the running thread's own frames, or -1. */
static int32_t find(const struct vmt_pseudo *pseudo, uint64_t frame)
{
    const struct vmtap_stack *stack = pseudo->shared;
    for (int32_t index = stack->depth; index-- > stack->base;)
        if (vmt_pseudo_frame(pseudo, index) == frame)
            return index;
    return -1;
}

/* Keeps `depth` entries, and the overlays that lie directly on them. */
static void drop_calls_from(struct vmt_pseudo *pseudo, int32_t depth)
{
    while (depth < pseudo->shared->depth && vmt_pseudo_frame(pseudo, depth) == VMTAP_NO_FRAME)
        depth++;
    truncate_to(pseudo, depth);
}

/* An event named a frame that is not here, so the running thread's frames are unknown. */
static void lose_thread(struct vmt_pseudo *pseudo, bool leaving)
{
    struct vmtap_stack *stack = pseudo->shared;
    if (pseudo->walker->walk) {
        forget(pseudo);
        return;
    }
    if (!pseudo->links)
        return;
    drop_calls_from(pseudo, stack->base);
    if (leaving)
        truncate_to(pseudo, stack->base);
    if (stack->base == 0) {
        set_flags(stack, VMTAP_STACK_INCOMPLETE);
    } else if (pseudo->chain[pseudo->links - 1].unknown_at < 0) {
        pseudo->chain[pseudo->links - 1].unknown_at = stack->depth;
        push(pseudo, vmt_unknown.text, VMTAP_NO_FRAME, 0);
    }
}

/* The unknown base has turned out empty. An overlay whose place is unknown may still lie in it. */
static void complete(struct vmt_pseudo *pseudo)
{
    uint64_t thread = pseudo->shared->thread;
    for (size_t index = 0; index < pseudo->overlays->count; index++)
        if (pseudo->overlays->at[index].frame != 0)
            return;
    forget(pseudo);
    if (push_overlays(pseudo, 0, 0)) {
        set_flags(pseudo->shared, 0);
        push_link(pseudo, thread);
    }
}

/* The running thread is known to have no frames. */
static void empty_thread(struct vmt_pseudo *pseudo, bool leaving)
{
    struct vmtap_stack *stack = pseudo->shared;
    if (!pseudo->links)
        return;
    bool on_unknown = stack->flags && pseudo->links == 1;
    drop_calls_from(pseudo, stack->base);
    if (pseudo->chain[pseudo->links - 1].unknown_at >= 0)
        truncate_to(pseudo, pseudo->chain[pseudo->links - 1].unknown_at);
    if (on_unknown && leaving)
        truncate_to(pseudo, stack->base);
    if (on_unknown && pseudo->status == VMT_STACK_LIVE && stack->thread == pseudo->run->root_thread)
        complete(pseudo);
}

/* With `leaving`, frames are being removed, so an overlay whose place is unknown may be too. */
static void drop_above(struct vmt_pseudo *pseudo, uint64_t frame, bool leaving)
{
    int32_t index = frame ? find(pseudo, frame) : -1;
    if (index >= 0)
        drop_calls_from(pseudo, index + 1);
    else if (frame)
        lose_thread(pseudo, leaving);
    else
        empty_thread(pseudo, leaving);
}

void vmt_pseudo_entry(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t frame, uint64_t parent,
                      const char *label, uint64_t native)
{
    run(pseudo, thread, frame);
    drop_above(pseudo, parent, false);
    if (pseudo->links || push_link(pseudo, thread))
        push(pseudo, label, frame, native);
}

void vmt_pseudo_return(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t frame, uint64_t parent)
{
    run(pseudo, thread, 0);
    int32_t index = find(pseudo, frame);
    if (index >= 0)
        truncate_to(pseudo, index);
    else if (parent)
        lose_thread(pseudo, true);
    if (!parent)
        empty_thread(pseudo, true);
}

void vmt_pseudo_unwind(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t frame)
{
    run(pseudo, thread, 0);
    drop_above(pseudo, frame, true);
}

void vmt_pseudo_switch(struct vmt_pseudo *pseudo, uint64_t thread, uint64_t previous,
                       enum vmtap_switch reason)
{
    if (reason == VMTAP_RESUMED) {
        if (previous)
            run(pseudo, previous, 0);
    } else if (reason == VMTAP_REPLACED || pseudo->walker->walk) {
        /* A walk lists no thread that has no frames, so the chain may lack one. */
        if (reason != VMTAP_REPLACED && return_to(pseudo, thread))
            return;
        if (pseudo->links && (!previous || pseudo->shared->thread == previous))
            pop_links(pseudo, pseudo->links - 1);
    } else if (!return_to(pseudo, thread)) {
        forget(pseudo);
    }
    run(pseudo, thread, 0);
}

void vmt_pseudo_push_overlay(struct vmt_pseudo *pseudo, const char *label)
{
    push(pseudo, label, VMTAP_NO_FRAME, pseudo->entered);
}

/* Phases of different zones overlap, so the one that ends need not be on top. */
void vmt_pseudo_pop_overlay(struct vmt_pseudo *pseudo, const char *label)
{
    struct vmtap_stack *stack = pseudo->shared;
    int32_t depth = stack->depth;
    for (int32_t index = depth; index-- > 0 && vmt_pseudo_frame(pseudo, index) == VMTAP_NO_FRAME;) {
        if (vmt_pseudo_at(pseudo, index)->label != VMTAP_ID(label))
            continue;
        for (size_t link = 0; link < pseudo->links; link++) {
            pseudo->chain[link].base -= pseudo->chain[link].base > index;
            pseudo->chain[link].unknown_at -= pseudo->chain[link].unknown_at > index;
        }
        set_links(pseudo, pseudo->links);
        VMTAP_STORE_(stack->depth, index);
        if (pseudo->intact > index)
            pseudo->intact = index;
        for (index++; index < depth; index++) {
            const struct vmtap_stack_entry *above = vmt_pseudo_at(pseudo, index);
            vmt_pseudo_push(pseudo, (const char *)(uintptr_t)above->label, VMTAP_NO_FRAME,
                            above->native);
        }
        return;
    }
}

bool vmt_pseudo_is_whole(const struct vmt_pseudo *pseudo)
{
    if (pseudo->status != VMT_STACK_LIVE || !pseudo->links)
        return false;
    /* With a walker, no thread's frames are unknown alone. */
    for (size_t link = 0; !pseudo->walker->walk && link < pseudo->links; link++)
        if (pseudo->chain[link].unknown_at >= 0)
            return false;
    return true;
}
