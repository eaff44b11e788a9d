/*
 * Holds an engine's walker against its events, just before each event at which the library may
 * run it: locally, and then by remote reads.
 *
 * Each walk covers the top of the stack. The first few of a process, and then one in some
 * thousands, cover all of it, and are repeated with a read that fails, and on another OS thread.
 */
#ifndef VMT_RUNTIME_CHECK_WALKS_H
#define VMT_RUNTIME_CHECK_WALKS_H

#include "runtime/check/model.h"
#include "runtime/stack/walker.h"

struct vmt_walks {
    struct vmt_walker *engine;
    bool pushes_first;
    bool interrupted; /* it has no site at each call, so it need not be readable at any instant */
    bool walked;      /* ever */
    /* The frame that the last event returned from. A tail call finds it still there. */
    uint64_t returned_thread, returned_frame;
    /* How many more remote walks may fail in a row. One that lists a frame restores it. */
    unsigned remote_credit;
    uint64_t polls, answered_polls; /* those at which it listed a frame */
};

/* Walks at events where the engine may say that it cannot tell, and did. */
struct vmt_walk_totals {
    uint64_t walks, declined;
};

/* After the model has judged the event, and before it applies it. One at a time in a process. */
bool vmt_walks_judge(struct vmt_walks *walks, struct vmt_model *model, struct vmt_finding *finding,
                     bool executing, struct vmt_walk_totals *totals);
/* At the end of the context, or of the process. */
bool vmt_walks_conclude(const struct vmt_walks *walks, const struct vmt_model *model,
                        struct vmt_finding *finding);

#endif
