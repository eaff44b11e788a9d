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
    bool quick;         /* its time takes no call to tell */
    int32_t opened_at;  /* the depth at which the cursor was opened */
    uint64_t cut_calls; /* not yet in the spool's count */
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

static inline uint64_t vmt_trace_quick_time(const struct vmt_call_trace *trace)
{
    return trace->clock.scale ? vmt_clock_now(&trace->clock) : trace->lent->encoder.time;
}

/* The top entry, if it is `frame` and has `beneath` others under it past the capacity. */
static inline struct vmtap_stack_entry *vmt_trace_deep_top(const struct vmt_call_trace *trace,
                                                           const struct vmtap_stack *stack,
                                                           uint64_t thread, uint64_t frame,
                                                           int32_t beneath)
{
    if (!trace->lent || !trace->quick || stack->depth <= VMTAP_STACK_CAPACITY + beneath ||
        stack->depth <= stack->base || stack->thread != thread)
        return NULL;
    struct vmtap_stack_entry *top = &trace->pseudo->deep[stack->depth - VMTAP_STACK_CAPACITY - 1];
    return top->frame == frame ? top : NULL;
}

static inline bool vmt_trace_deep_call(struct vmt_call_trace *trace, struct vmtap_stack *stack,
                                       uint64_t thread, uint64_t frame, uint64_t parent,
                                       const char *label, uint64_t native)
{
    int32_t depth = stack->depth;
    struct vmtap_stack_entry *top = vmt_trace_deep_top(trace, stack, thread, parent, 0);
    if (!top || (size_t)depth - VMTAP_STACK_CAPACITY == trace->pseudo->deep_room)
        return false;
    top[1] = (struct vmtap_stack_entry){VMTAP_ID(label), frame, native};
    if (!vmt_stream_call_instead(trace->lent, vmt_trace_quick_time(trace), label))
        return false;
    trace->cut_calls++;
    __atomic_store_n(&stack->depth, depth + 1, __ATOMIC_RELEASE);
    return true;
}

static inline bool vmt_trace_deep_return(struct vmt_call_trace *trace, struct vmtap_stack *stack,
                                         uint64_t thread, uint64_t frame)
{
    int32_t depth = stack->depth;
    const struct vmtap_stack_entry *top = vmt_trace_deep_top(trace, stack, thread, frame, 1);
    if (!top || top[-1].frame == VMTAP_NO_FRAME ||
        !vmt_stream_show_instead(trace->lent, vmt_trace_quick_time(trace),
                                 (const char *)(uintptr_t)top[-1].label))
        return false;
    VMTAP_STORE_(stack->depth, depth - 1);
    return true;
}

#endif
