/*
 * The calls and returns of a trace, which an engine appends to its recording inline.
 *
 * libvmtap lends the engine's OS thread a cursor into the open block. It lies just before the
 * context's pseudo-stack, and holds while the word is `pushing` with its top bit flipped. Anything
 * out of the ordinary is left to the library, with nothing done. The records are the short forms of
 * vmtap-recording(5).
 */
#ifndef VMTAP_TRACE_H
#define VMTAP_TRACE_H

#include <vmtap/label.h>
#include <vmtap/stack.h>

/* No word has this bit, as no probe has 32,768 tracers. */
#define VMTAP_TRACING_ ((uint64_t)1 << 63)

/* A label that the open block has defined. */
struct vmtap_traced_label_ {
    uint64_t id;
    uint64_t call; /* the record of a call, with a time step of 0 */
};

struct vmtap_trace_ {
    /* How many bytes the block holds; they follow it. While closed, it points to `limit`. */
    uint32_t *committed;
    const struct vmtap_traced_label_ *labels; /* by `id & mask` */
    uint64_t mask;
    uint64_t *ids; /* the library's note of each entry's label */
    uint64_t rate; /* nanoseconds in 2^64 cycles; 0 if coarse or closed */
    uint64_t time; /* of the last record, by that rate */
    uint32_t limit;
    /* The depth stays within these, so the top entry is always the running thread's. */
    uint32_t shallowest;
    uint32_t deepest; /* 0 while closed */
};

#if VMTAP_LINKED

VMTAP_INLINE_ struct vmtap_trace_ *vmtap_trace_of_(struct vmtap_stack *stack)
{
    return (struct vmtap_trace_ *)(void *)stack - 1;
}

/* The library gives a rate only where there is a cycle counter to read. */
VMTAP_INLINE_ uint64_t vmtap_trace_time_(uint64_t rate)
{
#ifdef __x86_64__
    return __extension__(uint64_t)((unsigned __int128)__builtin_ia32_rdtsc() * rate >> 64);
#else
    return rate;
#endif
}

#define VMTAP_LONG_STEP_ (1U << 14)

/*
 * A signal handler may end the recording between any two stores of these two. In this order, the
 * library then never counts on a frame that the block lacks. Each release of `committed` keeps the
 * record before it, for the drain.
 */
VMTAP_INLINE_ int vmtap_append_call_(struct vmtap_stack *stack, int timed, uint64_t thread,
                                     uint64_t frame, uint64_t parent, const char *label,
                                     uint64_t native)
{
    struct vmtap_trace_ *trace = vmtap_trace_of_(stack);
    size_t depth = (uint32_t)stack->depth;
    /* First, so that the checks run while the counter is being read. */
    uint64_t time = timed ? vmtap_trace_time_(trace->rate) : 0;
    uint64_t id, record;
    const struct vmtap_traced_label_ *known;
    uint32_t *committed;
    uint32_t bytes;
    size_t at;
    if (VMTAP_UNLIKELY_((uint32_t)depth >= trace->deepest || stack->thread != thread ||
                        stack->entries[depth - 1].frame != parent))
        return 0;
    id = vmtap_label_id(label);
    known = &trace->labels[id & trace->mask];
    if (VMTAP_UNLIKELY_(known->id != id))
        return 0;
    record = known->call;
    trace->ids[depth] = id;
    if (timed) {
        if (VMTAP_UNLIKELY_(time - trace->time >= VMTAP_LONG_STEP_))
            return 0;
        record += (time - trace->time) << 2;
    }
    committed = trace->committed;
    at = *committed;
    if (VMTAP_UNLIKELY_((uint32_t)at >= trace->limit))
        return 0;
    if (timed)
        trace->time = time;
    bytes = (uint32_t)record;
    memcpy((char *)(committed + 1) + at, &bytes, 4);
    __atomic_store_n(committed, (uint32_t)(at + 4), __ATOMIC_RELEASE);
    /* Nothing from above is kept for the push, or a small caller would have registers to save. */
    __asm__("" : "+r"(depth));
    vmtap_stack_push_(stack, depth, label, frame, native);
    return 1;
}

VMTAP_INLINE_ int vmtap_append_return_(struct vmtap_stack *stack, uint64_t time, uint64_t thread,
                                       uint64_t frame)
{
    struct vmtap_trace_ *trace = vmtap_trace_of_(stack);
    uint64_t step = time - trace->time;
    uint32_t *committed = trace->committed;
    size_t at = *committed;
    size_t depth = (uint32_t)stack->depth - 1;
    uint16_t record = (uint16_t)(2 + (step << 2));
    if (VMTAP_UNLIKELY_((uint32_t)at >= trace->limit || (uint32_t)depth < trace->shallowest ||
                        stack->thread != thread || stack->entries[depth].frame != frame ||
                        step >= VMTAP_LONG_STEP_))
        return 0;
    trace->time = time;
    VMTAP_STORE_(stack->depth, (int32_t)depth);
    memcpy((char *)(committed + 1) + at, &record, 2);
    __atomic_store_n(committed, (uint32_t)at + 2, __ATOMIC_RELEASE);
    return 1;
}

/* Each kind of trace gets a copy of its own, so that a coarse one's has no arithmetic of time. */
VMTAP_INLINE_ int vmtap_trace_call_(struct vmtap_stack *stack, uint64_t thread, uint64_t frame,
                                    uint64_t parent, const char *label, uint64_t native)
{
    const struct vmtap_trace_ *trace = vmtap_trace_of_(stack);
    if (VMTAP_LIKELY_(!trace->rate))
        return vmtap_append_call_(stack, 0, thread, frame, parent, label, native);
    return vmtap_append_call_(stack, 1, thread, frame, parent, label, native);
}

VMTAP_INLINE_ int vmtap_trace_return_(struct vmtap_stack *stack, uint64_t thread, uint64_t frame)
{
    const struct vmtap_trace_ *trace = vmtap_trace_of_(stack);
    if (VMTAP_LIKELY_(!trace->rate))
        return vmtap_append_return_(stack, trace->time, thread, frame);
    return vmtap_append_return_(stack, vmtap_trace_time_(trace->rate), thread, frame);
}

#endif

#endif
