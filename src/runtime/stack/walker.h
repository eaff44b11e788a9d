/* Calls the engine's walker, and keeps the frames that it lists. */
#ifndef VMT_RUNTIME_STACK_WALKER_H
#define VMT_RUNTIME_STACK_WALKER_H

#include "runtime/os/peek.h"

#include <vmtap/context.h>

struct vmt_walker {
    struct vmtap_context *context;
    int (*walk)(struct vmtap_context *context, struct vmtap_walk *walk); /* or NULL */
    struct vmtap_frame *frames;
    size_t room;
};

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

bool vmt_walk(struct vmt_walker *walker, const struct vmt_walk_request *request,
              struct vmt_walked *walked);
void vmt_walker_free(struct vmt_walker *walker);

#endif
