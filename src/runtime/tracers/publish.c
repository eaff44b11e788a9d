#include "runtime/tracers/publish.h"

#include "format/label.h"
#include "runtime/os/clock.h"

/* Shorter than a heartbeat, so that every beat finds the probes due. */
#define REPEAT (40 * VMT_MILLISECOND)

bool vmt_tracers_look(struct vmt_tracers *tracers, uint64_t word, bool allowed)
{
    uint64_t attached = allowed ? tracers->binary.enabled() : 0;
    tracers->semaphores_seen = vmt_semaphores_of(word);
    if (attached == tracers->attached.all)
        return false;
    tracers->attached.all = attached;
    tracers->announced_at = 0;
    return true;
}

void vmt_publish_frames(const struct vmt_tracers *tracers, size_t first_link)
{
    const struct vmt_pseudo *pseudo = tracers->pseudo;
    const struct vmtap_stack *stack = pseudo->shared;
    if (!tracers->attached.part.stack__frame || pseudo->status != VMT_STACK_LIVE)
        return;
    for (size_t link = first_link; link < pseudo->links; link++) {
        const struct vmt_link *own = &pseudo->chain[link];
        int32_t end = link + 1 < pseudo->links ? own[1].base : stack->depth;
        /* A parent that is on no stack tells the tracer that the frames below are unknown. */
        bool unknown = own->unknown_at >= 0 || (link == 0 && stack->flags);
        uint64_t parent = unknown ? VMTAP_NO_FRAME : 0;
        for (int32_t index = own->base; index < end && index < VMTAP_STACK_CAPACITY; index++) {
            const struct vmtap_stack_entry *entry = &stack->entries[index];
            if (entry->frame == VMTAP_NO_FRAME)
                continue;
            tracers->binary.frame(stack->context, own->thread, entry->frame, parent,
                                  (const char *)(uintptr_t)entry->label);
            parent = entry->frame;
        }
    }
}

/* Unsigned, so that a clock which has jumped back makes them due as well. */
bool vmt_publish_is_due(const struct vmt_tracers *tracers, uint64_t now)
{
    return now - tracers->announced_at >= REPEAT;
}

bool vmt_publish(struct vmt_tracers *tracers, struct vmt_cell *cell, uint64_t now)
{
    const struct vmtap_stack *stack = tracers->pseudo->shared;
    if (tracers->attached.part.stack__publish && vmt_pseudo_is_kept(tracers->pseudo) &&
        now - cell->published_at >= REPEAT) {
        cell->published_at = now;
        /* A tracer cannot fault in the page of a constant. */
        vmtap_touch_(vmt_unknown.text);
        vmtap_touch_(vmt_gc.text);
        vmtap_touch_(vmt_compile.text);
        tracers->binary.publish(stack->context, stack->thread, VMTAP_ID(&cell->stack));
    }
    if (!vmt_publish_is_due(tracers, now))
        return false;
    vmt_publish_frames(tracers, 0);
    tracers->announced_at = vmt_now();
    return true;
}
