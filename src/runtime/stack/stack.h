/* A context's stack: its walker, its overlays and its pseudo-stack, and which of them to believe.
 */
#ifndef VMT_RUNTIME_STACK_STACK_H
#define VMT_RUNTIME_STACK_STACK_H

#include "format/stream.h"
#include "runtime/stack/pseudo.h"

struct vmt_call_stack {
    struct vmt_pseudo pseudo;
    struct vmt_walker walker;
    struct vmt_overlays overlays;
    const char **labels; /* of the latest view */
    size_t room;
};

/* A stack as a record shows it, with the overlays woven in. */
struct vmt_stack_view {
    struct vmt_stack stack;
    uint64_t thread; /* 0 if unknown */
    bool cut;
};

/* Who asks. It starts as {0}: the engine's OS thread, before an event that enters no frame. */
struct vmt_viewpoint {
    uint64_t entering, entering_thread; /* as in struct vmt_walk_request */
    struct vmt_peek *remote;
    bool after_event; /* the walker would still give the stack from before it */
};

/* `stack` starts as zeros. */
void vmt_stack_init(struct vmt_call_stack *stack, struct vmtap_context *context,
                    const struct vmtap_engine *engine, const struct vmt_run *run);
void vmt_stack_free(struct vmt_call_stack *stack);

/*
 * What the stack is now; the view holds until the next call. If nobody can tell, the view is
 * `[unknown]` and the result is false.
 */
bool vmt_stack_now(struct vmt_call_stack *stack, const struct vmt_viewpoint *from,
                   struct vmt_stack_view *view);

/*
 * From any OS thread: events may have been missed, so nothing that was kept can be trusted. The
 * host's frames are never missed, but are gone if their OS thread is.
 */
void vmt_stack_distrust(struct vmt_call_stack *stack, bool thread_is_gone);

/* False: no memory. */
bool vmt_stack_push_overlay(struct vmt_call_stack *stack, enum vmt_overlay_kind kind, uint64_t zone,
                            const char *label);
/* Does nothing if the push came before the library was listening. */
void vmt_stack_pop_overlay(struct vmt_call_stack *stack, enum vmt_overlay_kind kind, uint64_t zone);

/* An exception removes the frames above `frame`, with their overlays. */
void vmt_stack_unwind(struct vmt_call_stack *stack, uint64_t thread, uint64_t frame);
/* After an execution has ended. */
void vmt_stack_leave_execution(struct vmt_call_stack *stack);

#endif
