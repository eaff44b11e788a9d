/*
 * A context's stacks as its events tell them, by the rule of vmtap-probes(7).
 *
 * An event is first judged, which changes nothing, and then applied. The first fault ends the
 * check of a context, so nothing here recovers from one.
 */
#ifndef VMT_RUNTIME_CHECK_MODEL_H
#define VMT_RUNTIME_CHECK_MODEL_H

#include "runtime/check/finding.h"
#include "runtime/check/table.h"

struct vmt_model_frame {
    uint64_t id, parent;
    const char *label;
    uint64_t serial; /* no other frame of the context ever has it */
};

/* It is kept while it has frames or is in the resumer chain. */
struct vmt_model_thread {
    uint64_t id;
    struct vmt_model_frame *frames;
    size_t depth, room;
    struct vmt_model_thread *resumer;
    bool chained;
    bool implied; /* it came to run by a call, with no switch */
    bool partial; /* it may have older frames, which were never entered */
};

/* It is empty when zeroed. */
struct vmt_model {
    struct vmt_pairs threads; /* (id, 0) to its address */
    struct vmt_pairs places;  /* (thread, frame) to the depth with that frame on top */
    struct vmt_pairs labels;  /* (id, 0) to the serial of the first frame that had it */
    struct vmt_model_thread *running;
    size_t depth;     /* of the whole chain */
    uint64_t entries; /* so far */
    bool late;        /* the engine ran before its context was made */
    bool lists;       /* it has no walker, so it lists the frames of a resumed thread */
    size_t unlisted;  /* how many of them are still to come */
    /* The walker has this frame in a thread that is new here, as one from another context is. */
    const char *unannounced;
};

void vmt_model_free(struct vmt_model *model);

bool vmt_model_judge(const struct vmt_model *model, struct vmt_finding *finding);
/* Makes the switch that the event implies, if any. Returns whether it made one. */
bool vmt_model_imply(struct vmt_model *model, struct vmt_finding *finding);
bool vmt_model_apply(struct vmt_model *model, struct vmt_finding *finding);

/* NULL if it is not kept. */
struct vmt_model_thread *vmt_model_thread(const struct vmt_model *model, uint64_t id);
/* The innermost thread of the chain that has frames, or NULL. */
const struct vmt_model_thread *vmt_model_innermost(const struct vmt_model *model);

static inline const struct vmt_model_frame *vmt_model_top(const struct vmt_model_thread *thread)
{
    return thread && thread->depth ? &thread->frames[thread->depth - 1] : NULL;
}

/* The label of the top frame, for a message. */
struct vmt_quote vmt_model_quote(const struct vmt_model_thread *thread);
void vmt_model_tell(const struct vmt_model *model, struct vmt_told_stack *stack);

#endif
