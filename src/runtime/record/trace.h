/*
 * A trace's calls and returns, which the engine's OS thread writes with no lock.
 *
 * From the end of one site to the start of the next, the context's stream is lent to that thread.
 * Most events then go through the cursor of <vmtap/trace.h>, and leave the stream's own fields
 * behind. The two functions at the end take the rest: a label that is new to the block, a stack
 * past its capacity, a clock that is not the cycle counter.
 */
#ifndef VMT_RUNTIME_RECORD_TRACE_H
#define VMT_RUNTIME_RECORD_TRACE_H

#include "format/stream.h"
#include "runtime/record/settings.h"
#include "runtime/stack/pseudo.h"

struct vmt_call_trace {
    struct vmt_stream *lent; /* changes under the context's lock */
    struct vmt_pseudo *pseudo;
    struct vmt_clock clock;
    bool coarse;
    int32_t opened_at;  /* the depth at which the cursor was opened */
    uint64_t cut_calls; /* not yet in the spool's count */
};

/* The stream must show the pseudo-stack, which must be whole. */
void vmt_trace_lend(struct vmt_call_trace *trace, struct vmt_stream *stream,
                    struct vmt_pseudo *pseudo, const struct vmt_record_settings *settings);

/* On the engine's OS thread, before anything else changes the stream or the pseudo-stack. */
void vmt_trace_take_back(struct vmt_call_trace *trace);

/* For a stream that is lent. If they return false, the event needs a site. */
bool vmt_trace_call(struct vmt_call_trace *trace, uint64_t thread, uint64_t frame, uint64_t parent,
                    const char *label, uint64_t native);
bool vmt_trace_return(struct vmt_call_trace *trace, uint64_t thread, uint64_t frame);

#endif
