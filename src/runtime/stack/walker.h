/* The stack that a record shows: from the walker or the pseudo-stack, with overlays woven in. */
#ifndef VMT_RUNTIME_FRAMES_H
#define VMT_RUNTIME_FRAMES_H

#include "runtime/context/state.h"
#include "runtime/os/thread.h"

struct vmt_walk_request {
    uint64_t thread;   /* as in struct vmtap_walk */
    size_t limit;      /* stop after this many frames; 0 for no limit */
    uint64_t entering; /* a frame to leave out if it is innermost, as it is not there yet */
    uint64_t entering_thread;
    struct vmt_peek *remote; /* NULL on the engine's own OS thread */
};

/* Innermost first, valid until the next walk. */
struct vmt_walked {
    const struct vmtap_frame *frames;
    size_t count;
    bool cut;
};

bool vmt_walk(vmt_state *state, const struct vmt_walk_request *request, struct vmt_walked *walked);

struct vmt_shown {
    struct vmt_stack stack;
    uint64_t thread; /* 0 if unknown */
    bool cut;
};

/* Each is valid until the next, and is `[unknown]` if the stack cannot be told. */
struct vmt_shown vmt_show_unknown(void);
struct vmt_shown vmt_show_walked(vmt_state *state, const struct vmt_walked *walked);
struct vmt_shown vmt_show_pseudo_stack(vmt_state *state);
/* From whichever source the context has now, without the frame that is being entered. */
struct vmt_shown vmt_show(vmt_state *state, uint64_t thread, uint64_t entering);

#endif
