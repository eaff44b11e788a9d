#include "runtime/stack/stack.h"

#include "runtime/stack/pseudo.h"
#include "runtime/stack/walker.h"

#include <stdlib.h>

enum { MAX_PHASE_LABELS = 64 };

struct vmt_phase_label {
    struct vmt_phase_label *next;
    struct vmt_label label;
    char phase[];
};

const char *vmt_overlay_phase_label(vmt_state *state, const char *phase)
{
    size_t count = 0;
    if (!phase)
        phase = "";
    struct vmt_phase_label *known = state->phase_labels;
    for (; known; known = known->next, count++)
        if (strcmp(known->phase, phase) == 0)
            return known->label.text;
    size_t size = strlen(phase) + 1;
    known = count < MAX_PHASE_LABELS ? malloc(sizeof *known + size) : NULL;
    if (!known)
        return vmt_gc.text;
    memcpy(known->phase, phase, size);
    vmt_label_phase(&known->label, phase);
    known->next = state->phase_labels;
    state->phase_labels = known;
    return known->label.text;
}

/* Sets the call that a new overlay lies on; VMTAP_NO_FRAME if that is unknown. */
static void place(vmt_state *state, struct vmt_overlay *overlay)
{
    struct vmt_walked walked;
    if (state->stacking && !state->stale) {
        const struct vmtap_stack *stack = state->context->stack;
        size_t link = state->links;
        for (int32_t index = stack->depth; link > 0 && index-- > 0;) {
            while (link > 1 && state->chain[link - 1].base > index)
                link--;
            overlay->thread = state->chain[link - 1].thread;
            overlay->frame = vmt_pseudo_frame(state, index);
            if (overlay->frame != VMTAP_NO_FRAME)
                return;
        }
        overlay->thread = 0;
        overlay->frame = stack->flags ? VMTAP_NO_FRAME : 0;
    } else if (vmt_walk(state, &(struct vmt_walk_request){.limit = 1}, &walked)) {
        overlay->thread = walked.count ? walked.frames->thread : 0;
        overlay->frame = walked.count ? walked.frames->frame : 0;
    } else {
        overlay->frame = state->executions ? VMTAP_NO_FRAME : 0;
    }
}

/* While the host has frames, the library must hear of the unwinds that remove them. */
static void listen_for_host(vmt_state *state)
{
    bool any = false;
    for (size_t index = 0; index < state->overlay_count && !any; index++)
        any = state->overlays[index].kind == VMT_HOST;
    VMTAP_STORE_(state->context->wants_, any ? VMTAP_WANTS_EVENTS_ : 0);
}

void vmt_overlay_push(vmt_state *state, enum vmt_overlay_kind kind, uint64_t zone,
                      const char *label)
{
    struct vmt_overlay overlay = {
        .label = label, .zone = zone, .executions = state->executions, .kind = kind};
    struct vmt_overlay *overlays =
        vmt_grow(state->overlays, &state->overlay_room, state->overlay_count + 1, sizeof overlay);
    if (!overlays) {
        if (state->settings.spool)
            state->settings.spool->dropped_events++;
        return;
    }
    state->overlays = overlays;
    place(state, &overlay);
    overlays[state->overlay_count++] = overlay;
    if (state->stacking)
        vmt_pseudo_push_overlay(state, label);
    if (kind == VMT_HOST)
        listen_for_host(state);
}

static void remove_at(vmt_state *state, size_t index)
{
    bool host = state->overlays[index].kind == VMT_HOST;
    state->overlay_count--;
    for (; index < state->overlay_count; index++)
        state->overlays[index] = state->overlays[index + 1];
    if (host)
        listen_for_host(state);
}

static void pop_at(vmt_state *state, size_t index)
{
    if (state->stacking)
        vmt_pseudo_pop_overlay(state, state->overlays[index].label);
    remove_at(state, index);
}

void vmt_overlay_pop(vmt_state *state, enum vmt_overlay_kind kind, uint64_t zone)
{
    size_t found = state->overlay_count;
    while (found > 0 &&
           (state->overlays[found - 1].kind != kind || state->overlays[found - 1].zone != zone))
        found--;
    if (!found)
        return;
    /* Host frames above this one were left by a jump. */
    for (size_t index = state->overlay_count; kind == VMT_HOST && index-- > found;)
        if (state->overlays[index].kind == VMT_HOST)
            pop_at(state, index);
    pop_at(state, found - 1);
}

void vmt_overlay_leave_execution(vmt_state *state)
{
    for (size_t index = state->overlay_count; index-- > 0;)
        if (state->overlays[index].kind == VMT_HOST &&
            state->overlays[index].executions > state->executions)
            pop_at(state, index);
}

static void remove_above(vmt_state *state, uint64_t thread, uint64_t frame)
{
    for (size_t index = state->overlay_count; index-- > 0;)
        if (state->overlays[index].thread == thread && state->overlays[index].frame == frame)
            remove_at(state, index);
}

void vmt_overlay_unwind(vmt_state *state, uint64_t thread, uint64_t frame)
{
    struct vmt_walked walked;
    bool any = false;
    for (size_t index = 0; index < state->overlay_count; index++)
        any |= state->overlays[index].thread == thread && state->overlays[index].frame != frame;
    if (!any)
        return;
    if (vmt_walk(state, &(struct vmt_walk_request){.thread = thread}, &walked)) {
        for (size_t index = 0; index < walked.count && walked.frames[index].frame != frame; index++)
            remove_above(state, thread, walked.frames[index].frame);
    } else if (state->stacking && state->context->stack->thread == thread) {
        const struct vmtap_stack *stack = state->context->stack;
        for (int32_t index = stack->depth;
             index-- > stack->base && vmt_pseudo_frame(state, index) != frame;)
            remove_above(state, thread, vmt_pseudo_frame(state, index));
    }
}

void vmt_overlay_leave_thread(vmt_state *state, uint64_t thread, bool ended)
{
    for (size_t index = state->overlay_count; thread && index-- > 0;)
        if (state->overlays[index].thread == thread &&
            (ended || state->overlays[index].kind == VMT_HOST))
            remove_at(state, index);
}

void vmt_overlay_reset(vmt_state *state)
{
    for (size_t index = state->overlay_count; index-- > 0;)
        if (state->overlays[index].kind != VMT_HOST)
            remove_at(state, index);
}

void vmt_overlay_free(vmt_state *state)
{
    free(state->overlays);
    while (state->phase_labels) {
        struct vmt_phase_label *next = state->phase_labels->next;
        free(state->phase_labels);
        state->phase_labels = next;
    }
}
