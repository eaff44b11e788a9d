#include "runtime/record/trace.h"

#include <vmtap/trace.h>

_Static_assert(offsetof(struct vmt_block, bytes) ==
                   offsetof(struct vmt_block, committed) + sizeof(uint32_t),
               "the cursor finds a block's bytes behind their count");

enum { CAPACITY = VMTAP_STACK_CAPACITY, LONGEST_RECORD = 4 };

static bool inline_code_can_write(const struct vmt_call_trace *trace)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && (trace->coarse || trace->rate);
}

static inline void open_cursor(struct vmt_call_trace *trace)
{
    const struct vmt_stream *stream = trace->lent;
    struct vmtap_stack *stack = trace->pseudo->shared;
    if (stack->depth > CAPACITY || stack->depth <= stack->base || !inline_code_can_write(trace))
        return;
    /* The stream has one more frame if the base is unknown. */
    uint32_t beneath = stream->depth - (uint32_t)stack->depth;
    uint32_t room = stream->stack_room - beneath;
    struct vmtap_trace_ *cursor = vmtap_trace_of_(stack);
    cursor->labels = stream->cache;
    cursor->mask = stream->cache_mask;
    cursor->ids = stream->shown + beneath;
    cursor->rate = trace->rate;
    cursor->time = stream->encoder.time - trace->clock.origin;
    cursor->limit = stream->block->size - (LONGEST_RECORD - 1);
    cursor->shallowest = (uint32_t)stack->base + 1;
    cursor->deepest = room < CAPACITY ? room : CAPACITY;
    trace->opened_at = stack->depth;
    /* Last, for a signal handler that takes the stream back. */
    __atomic_store_n(&cursor->committed, (uint32_t *)&stream->block->committed, __ATOMIC_RELEASE);
}

/* Brings the stream up to date with what the cursor has written. */
static inline void close_cursor(struct vmt_call_trace *trace)
{
    struct vmt_stream *stream = trace->lent;
    struct vmtap_stack *stack = trace->pseudo->shared;
    struct vmtap_trace_ *cursor = vmtap_trace_of_(stack);
    if (cursor->committed == &cursor->limit)
        return;
    int32_t opened_at = trace->opened_at;
    stream->encoder.at = stream->block->bytes + *cursor->committed;
    stream->encoder.time = cursor->time + trace->clock.origin;
    trace->opened_at = stack->depth;
    stream->depth += (uint32_t)(stack->depth - opened_at);
    cursor->committed = &cursor->limit;
    cursor->rate = cursor->deepest = 0;
}

void vmt_trace_lend(struct vmt_call_trace *trace, struct vmt_stream *stream,
                    struct vmt_pseudo *pseudo, const struct vmt_record_settings *settings)
{
    const struct vmtap_stack *stack = pseudo->shared;
    /* A record that was dropped leaves the stream with no block and no frames. */
    if (!stream->block ||
        (stack->depth <= CAPACITY && stream->depth != (uint32_t)stack->depth + !!stack->flags))
        return;
    *trace = (struct vmt_call_trace){.lent = stream,
                                     .pseudo = pseudo,
                                     .clock = settings->clock,
                                     .coarse = settings->mode & VMT_MODE_COARSE};
    trace->rate = trace->clock.scale <= UINT32_MAX ? trace->clock.scale << 32 : 0;
    if (trace->coarse || trace->rate)
        trace->deep_floor = (uint32_t)(stack->base > CAPACITY ? stack->base : CAPACITY);
    open_cursor(trace);
}

void vmt_trace_take_back(struct vmt_call_trace *trace)
{
    if (!trace->lent)
        return;
    close_cursor(trace);
    if (trace->cut_calls)
        trace->lent->spool->cut_stacks += trace->cut_calls;
    trace->taken_back = trace->lent;
    trace->flags = trace->pseudo->shared->flags;
    trace->pseudo->intact = trace->pseudo->shared->depth;
    trace->deep_floor = 0;
    trace->lent = NULL;
}

static inline bool is_top(const struct vmt_pseudo *pseudo, uint64_t thread, uint64_t frame)
{
    const struct vmtap_stack *stack = pseudo->shared;
    return stack->thread == thread &&
           (stack->depth > stack->base ? vmt_pseudo_frame(pseudo, stack->depth - 1) == frame
                                       : frame == 0 && !stack->flags);
}

static inline uint64_t time_of(const struct vmt_call_trace *trace, const struct vmt_stream *stream)
{
    return trace->coarse ? stream->encoder.time : vmt_clock_now(&trace->clock);
}

bool vmt_trace_follow(struct vmt_call_trace *trace, struct vmt_stream *stream, bool call)
{
    enum { MOST_PUSHES = 4 };
    const struct vmt_pseudo *pseudo = trace->pseudo;
    if (trace->taken_back != stream || pseudo->status != VMT_STACK_LIVE)
        return false;
    trace->taken_back = NULL;
    const struct vmtap_stack *stack = pseudo->shared;
    int32_t uncounted = stack->depth - call;
    int32_t entry = pseudo->intact;
    uint32_t keep = (uint32_t)entry + !!stack->flags;
    if (stack->flags != trace->flags || stack->depth > CAPACITY || keep > stream->depth ||
        entry > uncounted || uncounted - entry > MOST_PUSHES)
        return false;
    uint64_t time = time_of(trace, stream);
    if (stack->thread && stack->thread != stream->context.as.context.thread &&
        !vmt_stream_thread(stream, time, stack->thread))
        return false;
    if (entry == uncounted && keep < stream->depth &&
        !vmt_stream_show(stream, time, stream->depth - keep, NULL))
        return false;
    for (; entry < uncounted; entry++, keep++)
        if (!vmt_stream_show(stream, time, stream->depth - keep,
                             (const char *)(uintptr_t)stack->entries[entry].label))
            return false;
    return !call ||
           vmt_stream_call(stream, time, (const char *)(uintptr_t)stack->entries[entry].label);
}

/*
 * Past the capacity the stream shows [cut] and the innermost call, so a call takes the place of its
 * caller, and a return puts the caller back. A step that fails leaves the rest to the site.
 */
bool vmt_trace_call(struct vmt_call_trace *trace, uint64_t thread, uint64_t frame, uint64_t parent,
                    const char *label, uint64_t native)
{
    struct vmt_stream *stream = trace->lent;
    int32_t depth = trace->pseudo->shared->depth;
    if (!is_top(trace->pseudo, thread, parent) || !vmt_pseudo_has_room(trace->pseudo))
        return false;
    close_cursor(trace);
    uint64_t time = time_of(trace, trace->lent);
    if (depth == CAPACITY && !vmt_stream_show(stream, time, 0, vmt_cut.text))
        return false;
    if (depth > CAPACITY && !(parent && vmt_stream_return(stream, time)))
        return false;
    if (!vmt_stream_call(stream, time, label))
        return false;
    vmt_pseudo_push(trace->pseudo, label, frame, native);
    trace->cut_calls += depth >= CAPACITY;
    open_cursor(trace);
    return true;
}

static bool show_caller(struct vmt_call_trace *trace, int32_t below, uint64_t time)
{
    if (below == CAPACITY)
        return vmt_stream_show(trace->lent, time, 2, NULL);
    const struct vmtap_stack_entry *caller = vmt_pseudo_at(trace->pseudo, below - 1);
    return caller->frame != VMTAP_NO_FRAME &&
           vmt_stream_show(trace->lent, time, 1, (const char *)(uintptr_t)caller->label);
}

bool vmt_trace_return(struct vmt_call_trace *trace, uint64_t thread, uint64_t frame)
{
    struct vmtap_stack *stack = trace->pseudo->shared;
    int32_t below = stack->depth - 1;
    if (!frame || !is_top(trace->pseudo, thread, frame))
        return false;
    close_cursor(trace);
    uint64_t time = time_of(trace, trace->lent);
    if (!(below < CAPACITY ? vmt_stream_return(trace->lent, time)
                           : show_caller(trace, below, time)))
        return false;
    VMTAP_STORE_(stack->depth, below);
    open_cursor(trace);
    return true;
}
