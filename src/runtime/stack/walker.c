#include "runtime/stack/walker.h"

struct walk {
    struct vmtap_walk public;
    struct vmt_frame_list *list;
    size_t limit;
    struct vmt_peek *peek;
    bool cut, failed;
};

static void set_end(struct walk *walk, size_t used)
{
    struct vmt_frame_list *list = walk->list;
    walk->public.next_ = list->frames + used;
    walk->public.end_ = list->frames + (list->room < walk->limit ? list->room : walk->limit);
}

static bool make_room(struct vmt_frame_list *list, size_t needed)
{
    struct vmtap_frame *grown = vmt_grow(list->frames, &list->room, needed, sizeof *grown);
    if (grown)
        list->frames = grown;
    return grown != NULL;
}

static int grow(struct vmtap_walk *public)
{
    struct walk *walk = (struct walk *)public;
    size_t used = (size_t)(public->next_ - walk->list->frames);
    walk->cut = used == walk->limit;
    walk->failed = !walk->cut && !make_room(walk->list, used + 1);
    set_end(walk, used);
    return !walk->cut && !walk->failed;
}

static int read_remotely(struct vmtap_walk *public, void *to, const void *from, size_t size)
{
    return vmt_peek(((struct walk *)public)->peek, to, from, size);
}

bool vmt_walk(vmt_state *state, const struct vmt_walk_request *request, struct vmt_walked *walked)
{
    struct walk walk = {.public = {.thread = request->thread,
                                   .remote = request->remote != NULL,
                                   .grow_ = grow,
                                   .read_ = read_remotely},
                        .list = &state->walked,
                        .limit = request->limit ? request->limit : SIZE_MAX,
                        .peek = request->remote};
    if (!state->engine.walk || (!state->walked.room && !make_room(&state->walked, 1)))
        return false;
    set_end(&walk, 0);
    if (state->engine.walk(state->context, &walk.public) != 0 || walk.failed)
        return false;
    const struct vmtap_frame *first = state->walked.frames;
    if (first != walk.public.next_ && first->frame == request->entering &&
        first->thread == request->entering_thread)
        first++;
    *walked = (struct vmt_walked){first, (size_t)(walk.public.next_ - first), walk.cut};
    return true;
}

struct vmt_shown vmt_show_unknown(void)
{
    static const char *const labels[] = {vmt_unknown.text};
    return (struct vmt_shown){.stack = {labels, 1}};
}

static const char **room_to_show(vmt_state *state, size_t depth)
{
    if (depth <= state->shown_room)
        return state->shown;
    const char **grown = vmt_grow(state->shown, &state->shown_room, depth, sizeof *grown);
    if (grown)
        state->shown = grown;
    return grown;
}

/* `*next` only moves on, so no overlay shows twice even if a walker repeats a frame. */
static const char **add_overlays(const vmt_state *state, size_t *next, const char **at,
                                 uint64_t thread, uint64_t frame)
{
    for (size_t index = *next; index < state->overlay_count; index++) {
        if (state->overlays[index].frame == frame && state->overlays[index].thread == thread) {
            *at++ = state->overlays[index].label;
            *next = index + 1;
        }
    }
    return at;
}

/* A walk that is cut has lost its outermost frames; the pseudo-stack loses its innermost. */
struct vmt_shown vmt_show_walked(vmt_state *state, const struct vmt_walked *walked)
{
    size_t most = 1 + walked->count + state->overlay_count;
    const char **labels = most <= VMT_MAX_DEPTH ? room_to_show(state, most) : NULL;
    if (!labels)
        return vmt_show_unknown();
    const char **at = labels;
    size_t overlay = 0;
    if (walked->cut)
        *at++ = vmt_cut.text;
    else
        at = add_overlays(state, &overlay, at, 0, 0);
    const struct vmtap_frame *innermost = walked->frames;
    const struct vmtap_frame *frame = innermost + walked->count;
    while (frame > innermost && overlay < state->overlay_count) {
        *at++ = (--frame)->label;
        at = add_overlays(state, &overlay, at, frame->thread, frame->frame);
    }
    while (frame > innermost)
        *at++ = (--frame)->label;
    return (struct vmt_shown){
        {labels, (size_t)(at - labels)}, walked->count ? walked->frames->thread : 0, walked->cut};
}

struct vmt_shown vmt_show_pseudo_stack(vmt_state *state)
{
    const struct vmtap_stack *stack = state->context->stack;
    /* Pairs with the releases of vmtap_stack_push_(), for the timer thread's sake. */
    int32_t depth = __atomic_load_n(&stack->depth, __ATOMIC_ACQUIRE);
    bool cut = depth > VMTAP_STACK_CAPACITY;
    if (cut)
        depth = VMTAP_STACK_CAPACITY;
    const char **labels = depth >= 0 ? room_to_show(state, (size_t)depth + 2) : NULL;
    if (!labels)
        return vmt_show_unknown();
    const char **at = labels;
    if (stack->flags & VMTAP_STACK_INCOMPLETE)
        *at++ = vmt_unknown.text;
    for (int32_t entry = 0; entry < depth; entry++)
        *at++ = (const char *)(uintptr_t)__atomic_load_n(&stack->entries[entry].label,
                                                         __ATOMIC_ACQUIRE);
    if (cut)
        *at++ = vmt_cut.text;
    return (struct vmt_shown){{labels, (size_t)(at - labels)}, stack->thread, cut};
}

struct vmt_shown vmt_show(vmt_state *state, uint64_t thread, uint64_t entering)
{
    struct vmt_walk_request request = {
        .limit = VMTAP_STACK_CAPACITY, .entering = entering, .entering_thread = thread};
    struct vmt_walked walked;
    if (state->stacking && !state->stale)
        return vmt_show_pseudo_stack(state);
    return vmt_walk(state, &request, &walked) ? vmt_show_walked(state, &walked)
                                              : vmt_show_unknown();
}
