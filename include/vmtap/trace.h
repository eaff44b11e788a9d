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
    /* How many bytes the block holds; they follow it. Only this is read if it is not below `limit`.
     */
    uint32_t *committed;
    const struct vmtap_traced_label_ *labels; /* by `id & mask` */
    uint64_t mask;
    uint64_t *ids; /* the library's note of each entry's label */
    uint64_t rate; /* nanoseconds in 2^64 cycles; 0 in a coarse trace */
    uint64_t time; /* of the last record, by that rate */
    uint32_t limit;
    /* The depth stays within these, so the top entry is always the running thread's. */
    uint32_t shallowest, deepest;
};

#if VMTAP_LINKED

VMTAP_INLINE_ struct vmtap_trace_ *vmtap_trace_of_(struct vmtap_stack *stack)
{
    return (struct vmtap_trace_ *)(void *)stack - 1;
}

/* Adds its time step to `record`, and moves the time on, unless the step is too long. */
VMTAP_INLINE_ int vmtap_trace_stamp_(struct vmtap_trace_ *trace, uint32_t *record)
{
#if defined(__x86_64__) && defined(__SIZEOF_INT128__)
    if (trace->rate) {
        uint64_t time =
            __extension__(uint64_t)((unsigned __int128)__builtin_ia32_rdtsc() * trace->rate >> 64);
        uint64_t step = time - trace->time;
        if (VMTAP_UNLIKELY_(step >= 1U << 14))
            return 0;
        trace->time = time;
        *record += (uint32_t)step << 2;
    }
    return 1;
#else
    (void)record;
    return !trace->rate;
#endif
}

/*
 * A signal handler may end the recording between any two stores of these two. In this order, the
 * library then never counts on a frame that the block lacks. Each release of `committed` keeps the
 * record before it, for the drain.
 */
VMTAP_INLINE_ int vmtap_trace_call_(struct vmtap_stack *stack, uint64_t thread, uint64_t frame,
                                    uint64_t parent, const char *label, uint64_t native)
{
    struct vmtap_trace_ *trace = vmtap_trace_of_(stack);
    uint32_t *committed = trace->committed;
    uint32_t at = *committed;
    size_t depth = (uint32_t)stack->depth;
    uint64_t id;
    const struct vmtap_traced_label_ *known;
    uint32_t record;
    if (VMTAP_UNLIKELY_(at >= trace->limit || (uint32_t)depth >= trace->deepest ||
                        stack->thread != thread || stack->entries[depth - 1].frame != parent))
        return 0;
    id = vmtap_label_id(label);
    known = &trace->labels[id & trace->mask];
    if (VMTAP_UNLIKELY_(known->id != id))
        return 0;
    record = (uint32_t)known->call;
    trace->ids[depth] = id;
    if (!vmtap_trace_stamp_(trace, &record))
        return 0;
    memcpy((char *)(committed + 1) + at, &record, 4);
    __atomic_store_n(committed, at + 4, __ATOMIC_RELEASE);
    vmtap_stack_push_(stack, (int32_t)depth, label, frame, native);
    return 1;
}

VMTAP_INLINE_ int vmtap_trace_return_(struct vmtap_stack *stack, uint64_t thread, uint64_t frame)
{
    struct vmtap_trace_ *trace = vmtap_trace_of_(stack);
    uint32_t *committed = trace->committed;
    uint32_t at = *committed;
    uint32_t depth = (uint32_t)stack->depth - 1;
    uint32_t record = 2;
    if (VMTAP_UNLIKELY_(at >= trace->limit || depth < trace->shallowest ||
                        stack->thread != thread || stack->entries[depth].frame != frame) ||
        !vmtap_trace_stamp_(trace, &record))
        return 0;
    VMTAP_STORE_(stack->depth, (int32_t)depth);
    memcpy((char *)(committed + 1) + at, &record, 2);
    __atomic_store_n(committed, at + 2, __ATOMIC_RELEASE);
    return 1;
}

#endif

#endif
