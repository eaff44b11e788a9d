#include "runtime/stack/stack.h"

#include "format/heap.h"

void vmt_stack_init(struct vmt_call_stack *stack, struct vmtap_context *context,
                    const struct vmtap_engine *engine, const struct vmt_run *run)
{
    stack->walker.context = stack->overlays.context = context;
    stack->walker.walk = engine->walk;
    stack->pseudo.walker = &stack->walker;
    stack->pseudo.overlays = &stack->overlays;
    stack->pseudo.run = run;
}

void vmt_stack_free(struct vmt_call_stack *stack)
{
    vmt_pseudo_free(&stack->pseudo);
    vmt_overlays_free(&stack->overlays);
    vmt_walker_free(&stack->walker);
    vmt_heap_free(stack->labels);
}

static const char **room_for(struct vmt_call_stack *stack, size_t depth)
{
    if (depth <= stack->room)
        return stack->labels;
    const char **grown = vmt_heap_grow(stack->labels, &stack->room, depth, sizeof *grown);
    if (grown)
        stack->labels = grown;
    return grown;
}

/* `*next` only moves on, so no overlay shows twice even if a walker repeats a frame. */
static const char **add_overlays(const struct vmt_overlays *overlays, size_t *next, const char **at,
                                 uint64_t thread, uint64_t frame)
{
    for (size_t index = *next; index < overlays->count; index++) {
        if (overlays->at[index].frame == frame && overlays->at[index].thread == thread) {
            *at++ = overlays->at[index].label;
            *next = index + 1;
        }
    }
    return at;
}

/* A walk that is cut has lost its outermost frames; the pseudo-stack, some inner ones. */
static bool view_walked(struct vmt_call_stack *stack, const struct vmt_viewpoint *from,
                        struct vmt_stack_view *view)
{
    const struct vmt_overlays *overlays = &stack->overlays;
    struct vmt_walk_request request = {.limit = VMTAP_STACK_CAPACITY,
                                       .entering = from->entering,
                                       .entering_thread = from->entering_thread,
                                       .remote = from->remote};
    struct vmt_walked walked;
    if (!vmt_walk(&stack->walker, &request, &walked))
        return false;
    size_t most = 1 + walked.count + overlays->count;
    const char **labels = most <= VMT_MAX_DEPTH ? room_for(stack, most) : NULL;
    if (!labels)
        return false;
    const char **at = labels;
    size_t overlay = 0;
    if (walked.cut)
        *at++ = vmt_cut.text;
    else
        at = add_overlays(overlays, &overlay, at, 0, 0);
    const struct vmtap_frame *innermost = walked.frames;
    const struct vmtap_frame *frame = innermost + walked.count;
    while (frame > innermost && overlay < overlays->count) {
        *at++ = (--frame)->label;
        at = add_overlays(overlays, &overlay, at, frame->thread, frame->frame);
    }
    while (frame > innermost)
        *at++ = (--frame)->label;
    *view = (struct vmt_stack_view){
        {labels, (size_t)(at - labels)}, walked.count ? innermost->thread : 0, walked.cut};
    return true;
}

/* The first entry that is shown after [cut]: the innermost call, so that it keeps its name. */
static int32_t first_after_cut(const struct vmt_pseudo *pseudo, int32_t depth)
{
    enum { MOST_OVERLAYS = 16 };
    int32_t first = depth - 1;
    while (first > VMTAP_STACK_CAPACITY && depth - first <= MOST_OVERLAYS &&
           vmt_pseudo_frame(pseudo, first) == VMTAP_NO_FRAME)
        first--;
    return first;
}

static bool view_pushed(struct vmt_call_stack *stack, struct vmt_stack_view *view)
{
    const struct vmtap_stack *pushed = stack->pseudo.shared;
    /* Pairs with the releases of vmtap_stack_push_(), for the timer thread's sake. */
    int32_t depth = __atomic_load_n(&pushed->depth, __ATOMIC_ACQUIRE);
    bool cut = depth > VMTAP_STACK_CAPACITY;
    int32_t outer = cut ? VMTAP_STACK_CAPACITY : depth;
    int32_t inner = cut ? first_after_cut(&stack->pseudo, depth) : depth;
    const char **labels = depth >= 0 ? room_for(stack, (size_t)(outer + depth - inner) + 2) : NULL;
    if (!labels)
        return false;
    const char **at = labels;
    if (pushed->flags & VMTAP_STACK_INCOMPLETE)
        *at++ = vmt_unknown.text;
    for (int32_t entry = 0; entry < outer; entry++)
        *at++ = (const char *)(uintptr_t)__atomic_load_n(&pushed->entries[entry].label,
                                                         __ATOMIC_ACQUIRE);
    if (cut)
        *at++ = vmt_cut.text;
    for (; inner < depth; inner++)
        *at++ = (const char *)(uintptr_t)vmt_pseudo_at(&stack->pseudo, inner)->label;
    *view = (struct vmt_stack_view){{labels, (size_t)(at - labels)}, pushed->thread, cut};
    return true;
}

bool vmt_stack_now(struct vmt_call_stack *stack, const struct vmt_viewpoint *from,
                   struct vmt_stack_view *view)
{
    static const char *const unknown[] = {vmt_unknown.text};
    bool known = false;
    switch (stack->pseudo.status) {
    case VMT_STACK_LIVE:
        known = view_pushed(stack, view);
        break;
    case VMT_STACK_NEEDS_SEED:
        known = from->after_event ? view_pushed(stack, view) : view_walked(stack, from, view);
        break;
    case VMT_STACK_OFF:
        known = !from->after_event && view_walked(stack, from, view);
        break;
    }
    if (!known)
        *view = (struct vmt_stack_view){.stack = {unknown, 1}};
    return known;
}

void vmt_stack_distrust(struct vmt_call_stack *stack, bool thread_is_gone)
{
    vmt_overlays_reset(&stack->overlays, !thread_is_gone);
    vmt_pseudo_distrust(&stack->pseudo);
}

/* Sets the call that a new overlay lies on; VMTAP_NO_FRAME if that is unknown. */
static void place(struct vmt_call_stack *stack, struct vmt_overlay *overlay)
{
    const struct vmt_pseudo *pseudo = &stack->pseudo;
    struct vmt_walked walked;
    if (pseudo->status == VMT_STACK_LIVE) {
        size_t link = pseudo->links;
        for (int32_t index = pseudo->shared->depth; link > 0 && index-- > 0;) {
            while (link > 1 && pseudo->chain[link - 1].base > index)
                link--;
            overlay->thread = pseudo->chain[link - 1].thread;
            overlay->frame = vmt_pseudo_frame(pseudo, index);
            if (overlay->frame != VMTAP_NO_FRAME)
                return;
        }
        overlay->thread = 0;
        overlay->frame = pseudo->shared->flags ? VMTAP_NO_FRAME : 0;
    } else if (vmt_walk(&stack->walker, &(struct vmt_walk_request){.limit = 1}, &walked)) {
        overlay->thread = walked.count ? walked.frames->thread : 0;
        overlay->frame = walked.count ? walked.frames->frame : 0;
    } else {
        overlay->frame = overlay->executions ? VMTAP_NO_FRAME : 0;
    }
}

bool vmt_stack_push_overlay(struct vmt_call_stack *stack, enum vmt_overlay_kind kind, uint64_t zone,
                            const char *label)
{
    struct vmt_overlay overlay = {
        .label = label, .zone = zone, .executions = stack->pseudo.run->executions, .kind = kind};
    place(stack, &overlay);
    if (!vmt_overlays_add(&stack->overlays, &overlay))
        return false;
    if (vmt_pseudo_is_kept(&stack->pseudo))
        vmt_pseudo_push_overlay(&stack->pseudo, label);
    return true;
}

static void pop_at(struct vmt_call_stack *stack, size_t index)
{
    if (vmt_pseudo_is_kept(&stack->pseudo))
        vmt_pseudo_pop_overlay(&stack->pseudo, stack->overlays.at[index].label);
    vmt_overlays_remove(&stack->overlays, index);
}

void vmt_stack_pop_overlay(struct vmt_call_stack *stack, enum vmt_overlay_kind kind, uint64_t zone)
{
    const struct vmt_overlay *all = stack->overlays.at;
    size_t found = stack->overlays.count;
    while (found > 0 && (all[found - 1].kind != kind || all[found - 1].zone != zone))
        found--;
    if (!found)
        return;
    /* Host frames above this one were left by a jump. */
    for (size_t index = stack->overlays.count; kind == VMT_HOST && index-- > found;)
        if (all[index].kind == VMT_HOST)
            pop_at(stack, index);
    pop_at(stack, found - 1);
}

static void unwind_overlays(struct vmt_call_stack *stack, uint64_t thread, uint64_t frame)
{
    struct vmt_overlays *overlays = &stack->overlays;
    const struct vmt_pseudo *pseudo = &stack->pseudo;
    struct vmt_walked walked;
    bool any = false;
    for (size_t index = 0; index < overlays->count; index++)
        any |= overlays->at[index].thread == thread && overlays->at[index].frame != frame;
    if (!any)
        return;
    if (vmt_walk(&stack->walker, &(struct vmt_walk_request){.thread = thread}, &walked)) {
        for (size_t index = 0; index < walked.count && walked.frames[index].frame != frame; index++)
            vmt_overlays_remove_above(overlays, thread, walked.frames[index].frame);
    } else if (vmt_pseudo_is_kept(pseudo) && pseudo->shared->thread == thread) {
        for (int32_t index = pseudo->shared->depth;
             index-- > pseudo->shared->base && vmt_pseudo_frame(pseudo, index) != frame;)
            vmt_overlays_remove_above(overlays, thread, vmt_pseudo_frame(pseudo, index));
    }
}

void vmt_stack_unwind(struct vmt_call_stack *stack, uint64_t thread, uint64_t frame)
{
    unwind_overlays(stack, thread, frame);
    if (vmt_pseudo_is_kept(&stack->pseudo))
        vmt_pseudo_unwind(&stack->pseudo, thread, frame);
}

void vmt_stack_leave_execution(struct vmt_call_stack *stack)
{
    unsigned executions = stack->pseudo.run->executions;
    for (size_t index = stack->overlays.count; index-- > 0;)
        if (stack->overlays.at[index].kind == VMT_HOST &&
            stack->overlays.at[index].executions > executions)
            pop_at(stack, index);
    /* Whatever was unknown, a context outside every execution has no frames. */
    if (!executions && vmt_pseudo_is_kept(&stack->pseudo) && !stack->walker.walk)
        vmt_pseudo_seed(&stack->pseudo, 0, 0);
}
