/*
 * A trace's calls and returns, which the engine's OS thread writes with no lock.
 *
 * From the end of one site to the start of the next, the context's stream is lent to that thread.
 * Most events then go through the cursor of <vmtap/trace.h>, and leave the stream's own fields
 * behind. This module's functions take the rest: a label that is new to the block, a stack
 * past its capacity, a clock that is not the cycle counter.
 */
#ifndef VMT_RUNTIME_RECORD_TRACE_H
#define VMT_RUNTIME_RECORD_TRACE_H

#include "format/stream.h"
#include "runtime/record/settings.h"
#include "runtime/stack/pseudo.h"

struct vmt_call_trace {
    struct vmt_stream *lent; /* changes under the context's lock */
    /* Until this site writes: the stream shows the entries that are `intact`, with these flags. */
    const struct vmt_stream *taken_back;
    uint32_t flags;
    struct vmt_pseudo *pseudo;
    struct vmt_clock clock;
    bool coarse;
    uint64_t rate;       /* as in the cursor; 0 if the clock is not fit for that */
    uint32_t deep_floor; /* above this depth the inline functions below apply; 0: at none */
    int32_t opened_at;   /* the depth at which the cursor was opened */
    uint64_t cut_calls;  /* not yet in the spool's count */
};

/* The stream must show the pseudo-stack, which must be whole. */
void vmt_trace_lend(struct vmt_call_trace *trace, struct vmt_stream *stream,
                    struct vmt_pseudo *pseudo, const struct vmt_record_settings *settings);

/* On the engine's OS thread, before anything else changes the stream or the pseudo-stack. */
void vmt_trace_take_back(struct vmt_call_trace *trace);

/*
 * At the site that took the stream back: writes what the event did to the stack and the thread, in
 * time that does not grow with the depth. With `call`, the top entry counts as one. If it returns
 * false, the whole stack is still to be written.
 */
bool vmt_trace_follow(struct vmt_call_trace *trace, struct vmt_stream *stream, bool call);

/* For a stream that is lent. If they return false, the event needs a site. */
bool vmt_trace_call(struct vmt_call_trace *trace, uint64_t thread, uint64_t frame, uint64_t parent,
                    const char *label, uint64_t native);
bool vmt_trace_return(struct vmt_call_trace *trace, uint64_t thread, uint64_t frame);

/*
 * The usual cases of those two past the capacity, where the stream shows [cut] and the innermost
 * call. They call no function.
 */

static inline uint64_t vmt_trace_deep_time(const struct vmt_call_trace *trace)
{
    if (trace->coarse)
        return trace->lent->encoder.time;
    return trace->clock.origin + vmtap_trace_time_(trace->rate);
}

/* For a stack that is deeper than `deep_floor`. */
static inline bool vmt_trace_deep_call(struct vmt_call_trace *trace, struct vmtap_stack *stack,
                                       uint64_t thread, uint64_t frame, uint64_t parent,
                                       const char *label, uint64_t native)
{
    size_t above = (uint32_t)stack->depth - VMTAP_STACK_CAPACITY;
    struct vmtap_stack_entry *entry = trace->pseudo->deep + above;
    if (VMTAP_UNLIKELY_(stack->thread != thread) || VMTAP_UNLIKELY_(entry[-1].frame != parent) ||
        VMTAP_UNLIKELY_(above == trace->pseudo->deep_room))
        return false;
    *entry = (struct vmtap_stack_entry){VMTAP_ID(label), frame, native};
    if (!vmt_stream_call_instead(trace->lent, vmt_trace_deep_time(trace), label))
        return false;
    trace->cut_calls++;
    VMTAP_STORE_(stack->depth, stack->depth + 1);
    return true;
}

/* For one that will still be so. */
static inline bool vmt_trace_deep_return(struct vmt_call_trace *trace, struct vmtap_stack *stack,
                                         uint64_t thread, uint64_t frame)
{
    const struct vmtap_stack_entry *caller =
        trace->pseudo->deep + ((uint32_t)stack->depth - VMTAP_STACK_CAPACITY - 2);
    if (VMTAP_UNLIKELY_(stack->thread != thread) || VMTAP_UNLIKELY_(caller[1].frame != frame) ||
        VMTAP_UNLIKELY_(caller->frame == VMTAP_NO_FRAME) ||
        !vmt_stream_show_instead(trace->lent, vmt_trace_deep_time(trace),
                                 (const char *)(uintptr_t)caller->label))
        return false;
    VMTAP_STORE_(stack->depth, stack->depth - 1);
    return true;
}

#endif
