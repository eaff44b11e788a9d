#include "runtime/stack/pseudo.h"

#include "runtime/stack/walker.h"

#include <stdlib.h>

bool vmt_pseudo_create(vmt_state *state)
{
    if (state->context->stack)
        return true;
    struct vmtap_stack *stack = malloc(sizeof *stack);
    if (!stack)
        return false;
    memset(stack, 0, offsetof(struct vmtap_stack, entries));
    stack->version = VMTAP_STACK_VERSION;
    stack->entry_size = sizeof stack->entries[0];
    stack->capacity = VMTAP_STACK_CAPACITY;
    stack->flags = VMTAP_STACK_INCOMPLETE;
    stack->context = VMTAP_ID(state->context);
    state->context->stack = stack;
    return true;
}

uint64_t vmt_pseudo_frame(const vmt_state *state, int32_t index)
{
    return index < VMTAP_STACK_CAPACITY ? state->context->stack->entries[index].frame
                                        : state->deep[index - VMTAP_STACK_CAPACITY];
}

static void set_flags(struct vmtap_stack *stack, uint32_t flags)
{
    VMTAP_STORE_(stack->sequence, stack->sequence + 1);
    /* Keeps the new sequence before the flags, as in a push. */
    __atomic_store_n(&stack->flags, flags, __ATOMIC_RELEASE);
}

static void set_links(vmt_state *state, size_t links)
{
    struct vmtap_stack *stack = state->context->stack;
    state->links = links;
    stack->base = links ? state->chain[links - 1].base : 0;
    VMTAP_STORE_(stack->thread, links ? state->chain[links - 1].thread : 0);
}

static void truncate_to(vmt_state *state, int32_t depth)
{
    VMTAP_STORE_(state->context->stack->depth, depth);
    if (state->links && state->chain[state->links - 1].unknown_at >= depth)
        state->chain[state->links - 1].unknown_at = -1;
}

/* The whole stack becomes [unknown], until a walker can say more. */
static void forget(vmt_state *state)
{
    set_flags(state->context->stack, VMTAP_STACK_INCOMPLETE);
    set_links(state, 0);
    truncate_to(state, 0);
    state->stale = state->engine.walk != NULL;
}

static bool push(vmt_state *state, const char *label, uint64_t frame, uint64_t native)
{
    struct vmtap_stack *stack = state->context->stack;
    if (stack->depth < VMTAP_STACK_CAPACITY) {
        vmtap_stack_push_(stack, stack->depth, label, frame, native);
        return true;
    }
    size_t index = (size_t)stack->depth - VMTAP_STACK_CAPACITY;
    uint64_t *deep = stack->depth < INT32_MAX
                         ? vmt_grow(state->deep, &state->deep_room, index + 1, sizeof *deep)
                         : NULL;
    if (!deep) {
        forget(state);
        return false;
    }
    state->deep = deep;
    deep[index] = frame;
    VMTAP_STORE_(stack->depth, stack->depth + 1);
    return true;
}

static bool push_link(vmt_state *state, uint64_t thread)
{
    struct vmt_link *chain =
        vmt_grow(state->chain, &state->chain_room, state->links + 1, sizeof *chain);
    if (!chain) {
        forget(state);
        return false;
    }
    state->chain = chain;
    /* On an unknown base, what is there already lies among this thread's frames. */
    const struct vmtap_stack *stack = state->context->stack;
    bool is_first = !state->links && stack->flags && !state->stale;
    chain[state->links] = (struct vmt_link){thread, is_first ? 0 : stack->depth, -1};
    set_links(state, state->links + 1);
    return true;
}

static bool push_overlays(vmt_state *state, uint64_t thread, uint64_t frame)
{
    for (size_t index = 0; index < state->overlay_count; index++) {
        const struct vmt_overlay *overlay = &state->overlays[index];
        if (overlay->thread == thread && overlay->frame == frame &&
            !push(state, overlay->label, VMTAP_NO_FRAME, 0))
            return false;
    }
    return true;
}

static bool push_walked(vmt_state *state, const struct vmt_walked *walked)
{
    for (size_t index = walked->count; index-- > 0;) {
        const struct vmtap_frame *frame = &walked->frames[index];
        bool linked = state->links && state->context->stack->thread == frame->thread;
        if ((!linked && !push_link(state, frame->thread)) ||
            !push(state, frame->label, frame->frame, state->entered) ||
            !push_overlays(state, frame->thread, frame->frame))
            return false;
    }
    return true;
}

void vmt_pseudo_seed(vmt_state *state, uint64_t thread, uint64_t entering)
{
    struct vmt_walk_request request = {.entering = entering, .entering_thread = thread};
    struct vmt_walked walked = {0};
    forget(state);
    /* Without a walker, only a context outside every execution is known to have no frames. */
    if (state->engine.walk ? !vmt_walk(state, &request, &walked) : state->executions > 0)
        return;
    if (push_overlays(state, 0, 0) && push_walked(state, &walked)) {
        set_flags(state->context->stack, 0);
        state->stale = false;
    }
}

static void pop_links(vmt_state *state, size_t keep)
{
    if (keep < state->links) {
        int32_t depth = state->chain[keep].base;
        set_links(state, keep);
        truncate_to(state, depth);
    }
}

static bool return_to(vmt_state *state, uint64_t thread)
{
    for (size_t link = state->links; link > 0; link--) {
        if (state->chain[link - 1].thread == thread) {
            pop_links(state, link);
            return true;
        }
    }
    return false;
}

/* `thread` runs: it is returned to if it is in the chain, and otherwise resumed. */
static void run(vmt_state *state, uint64_t thread, uint64_t entering)
{
    struct vmt_walk_request request = {
        .thread = thread, .entering = entering, .entering_thread = thread};
    struct vmt_walked walked;
    if (return_to(state, thread) || !push_link(state, thread) || !state->engine.walk)
        return;
    if (vmt_walk(state, &request, &walked))
        push_walked(state, &walked);
    else
        forget(state);
}

/* The index of `frame` among the running thread's own frames, or -1. */
static int32_t find(const vmt_state *state, uint64_t frame)
{
    const struct vmtap_stack *stack = state->context->stack;
    for (int32_t index = stack->depth; index-- > stack->base;)
        if (vmt_pseudo_frame(state, index) == frame)
            return index;
    return -1;
}

/* Keeps `depth` entries, and the overlays that lie directly on them. */
static void drop_calls_from(vmt_state *state, int32_t depth)
{
    while (depth < state->context->stack->depth && vmt_pseudo_frame(state, depth) == VMTAP_NO_FRAME)
        depth++;
    truncate_to(state, depth);
}

/* An event named a frame that is not here, so the running thread's frames are unknown. */
static void lose_thread(vmt_state *state, bool leaving)
{
    struct vmtap_stack *stack = state->context->stack;
    if (state->engine.walk) {
        forget(state);
        return;
    }
    if (!state->links)
        return;
    drop_calls_from(state, stack->base);
    if (leaving)
        truncate_to(state, stack->base);
    if (stack->base == 0) {
        set_flags(stack, VMTAP_STACK_INCOMPLETE);
    } else if (state->chain[state->links - 1].unknown_at < 0) {
        state->chain[state->links - 1].unknown_at = stack->depth;
        push(state, vmt_unknown.text, VMTAP_NO_FRAME, 0);
    }
}

/* The unknown base has turned out empty. An overlay whose place is unknown may still lie in it. */
static void complete(vmt_state *state)
{
    uint64_t thread = state->context->stack->thread;
    for (size_t index = 0; index < state->overlay_count; index++)
        if (state->overlays[index].frame != 0)
            return;
    forget(state);
    if (push_overlays(state, 0, 0)) {
        set_flags(state->context->stack, 0);
        push_link(state, thread);
    }
}

/* The running thread is known to have no frames. */
static void empty_thread(vmt_state *state, bool leaving)
{
    struct vmtap_stack *stack = state->context->stack;
    if (!state->links)
        return;
    bool on_unknown = stack->flags && state->links == 1;
    drop_calls_from(state, stack->base);
    if (state->chain[state->links - 1].unknown_at >= 0)
        truncate_to(state, state->chain[state->links - 1].unknown_at);
    if (on_unknown && leaving)
        truncate_to(state, stack->base);
    if (on_unknown && !state->stale && stack->thread == state->root_thread)
        complete(state);
}

/* With `leaving`, frames are being removed, so an overlay whose place is unknown may be too. */
static void drop_above(vmt_state *state, uint64_t frame, bool leaving)
{
    int32_t index = frame ? find(state, frame) : -1;
    if (index >= 0)
        drop_calls_from(state, index + 1);
    else if (frame)
        lose_thread(state, leaving);
    else
        empty_thread(state, leaving);
}

void vmt_pseudo_entry(vmt_state *state, uint64_t thread, uint64_t frame, uint64_t parent,
                      const char *label, uint64_t native)
{
    run(state, thread, frame);
    drop_above(state, parent, false);
    if (state->links || push_link(state, thread))
        push(state, label, frame, native);
}

void vmt_pseudo_return(vmt_state *state, uint64_t thread, uint64_t frame, uint64_t parent)
{
    run(state, thread, 0);
    int32_t index = find(state, frame);
    if (index >= 0)
        truncate_to(state, index);
    else if (parent)
        lose_thread(state, true);
    if (!parent)
        empty_thread(state, true);
}

void vmt_pseudo_unwind(vmt_state *state, uint64_t thread, uint64_t frame)
{
    run(state, thread, 0);
    drop_above(state, frame, true);
}

void vmt_pseudo_switch(vmt_state *state, uint64_t thread, uint64_t previous,
                       enum vmtap_switch reason)
{
    if (reason == VMTAP_RESUMED) {
        if (previous)
            run(state, previous, 0);
    } else if (reason == VMTAP_REPLACED || state->engine.walk) {
        /* A walk lists no thread that has no frames, so the chain may lack one. */
        if (reason != VMTAP_REPLACED && return_to(state, thread))
            return;
        if (state->links && (!previous || state->context->stack->thread == previous))
            pop_links(state, state->links - 1);
    } else if (!return_to(state, thread)) {
        forget(state);
    }
    run(state, thread, 0);
}

void vmt_pseudo_push_overlay(vmt_state *state, const char *label)
{
    push(state, label, VMTAP_NO_FRAME, state->entered);
}

/* Phases of different zones overlap, so the one that ends need not be on top. */
void vmt_pseudo_pop_overlay(vmt_state *state, const char *label)
{
    struct vmtap_stack *stack = state->context->stack;
    int32_t depth = stack->depth;
    for (int32_t index = depth; index-- > 0 && vmt_pseudo_frame(state, index) == VMTAP_NO_FRAME;) {
        if (index < VMTAP_STACK_CAPACITY && stack->entries[index].label != VMTAP_ID(label))
            continue;
        for (size_t link = 0; link < state->links; link++) {
            state->chain[link].base -= state->chain[link].base > index;
            state->chain[link].unknown_at -= state->chain[link].unknown_at > index;
        }
        set_links(state, state->links);
        VMTAP_STORE_(stack->depth, index);
        for (index++; index < depth; index++)
            push(state, (const char *)(uintptr_t)stack->entries[index].label, VMTAP_NO_FRAME,
                 stack->entries[index].native);
        return;
    }
}

bool vmt_pseudo_is_plain(const vmt_state *state)
{
    if (state->stale || !state->links || state->context->stack->depth > VMTAP_STACK_CAPACITY)
        return false;
    for (size_t link = 0; link < state->links; link++)
        if (state->chain[link].unknown_at >= 0)
            return false;
    return true;
}
