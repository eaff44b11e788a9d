/*
 * The list of a context's frames that are no calls: GC pauses and phases, compiles, and the host's
 * own. It is the truth, whichever source the stack comes from. The pseudo-stack repeats it.
 */
#ifndef VMT_RUNTIME_STACK_OVERLAYS_H
#define VMT_RUNTIME_STACK_OVERLAYS_H

#include <stdbool.h>
#include <vmtap/context.h>

/* It lies directly above the call `frame` of `thread`; 0 is the root. */
struct vmt_overlay {
    const char *label;
    uint64_t thread, frame;
    uint64_t zone;       /* or for the host's, the label's address */
    unsigned executions; /* of the context, when it was pushed */
    enum vmt_overlay_kind { VMT_PAUSE, VMT_PHASE, VMT_COMPILE, VMT_HOST } kind;
};

struct vmt_overlays {
    struct vmt_overlay *at;
    size_t count, room;
    struct vmt_phase_label *phase_labels;
    struct vmtap_context *context;
};

/* False: no memory. */
bool vmt_overlays_add(struct vmt_overlays *overlays, const struct vmt_overlay *overlay);
void vmt_overlays_remove(struct vmt_overlays *overlays, size_t index);
void vmt_overlays_remove_above(struct vmt_overlays *overlays, uint64_t thread, uint64_t frame);
void vmt_overlays_leave_thread(struct vmt_overlays *overlays, uint64_t thread, bool ended);
/* Leaves only the host's, or none. It touches nothing of the engine's. */
void vmt_overlays_reset(struct vmt_overlays *overlays, bool keep_hosts);

const char *vmt_overlays_phase_label(struct vmt_overlays *overlays, const char *phase);
void vmt_overlays_free(struct vmt_overlays *overlays);

#endif
