/*
 * The pseudo-stack: the frames of a context's resumer chain, outermost first.
 *
 * Only the OS thread that runs the context writes it, and only while a profiler needs it. A signal
 * handler, the kernel, a debugger or another process may read it at any time:
 *
 *   1. read `sequence`, then `depth` and `flags` (acquire);
 *   2. copy min(depth, capacity) entries, and the labels that they point to;
 *   3. read `depth` again, then `sequence`. If the depth fell or the sequence changed, the copy may
 *      be a stack that never existed, or hold a label that was freed meanwhile.
 *
 * The writer raises `sequence` before it fills an entry, and `depth` after. A pop only lowers
 * `depth`.
 */
#ifndef VMTAP_STACK_H
#define VMTAP_STACK_H

#include <vmtap/base.h>

#define VMTAP_STACK_VERSION 1
#define VMTAP_STACK_CAPACITY 1024

/* Frames below the first entry are unknown. */
#define VMTAP_STACK_INCOMPLETE 1U

/* The frame id of an entry that is no call: a GC phase, a compile, a host's frame, [unknown]. */
#define VMTAP_NO_FRAME UINT64_MAX

struct vmtap_stack_entry {
    uint64_t label; /* its address */
    uint64_t frame;
    uint64_t native; /* the native stack pointer at entry, or 0 */
};

struct vmtap_stack {
    uint16_t version;
    uint16_t entry_size;
    uint32_t capacity;
    uint32_t sequence;
    /* Counts pushes past the capacity too. Below 0 for an instant, it means an unknown stack. */
    int32_t depth;
    uint32_t flags;
    int32_t base; /* the depth at which the running thread's own frames begin */
    uint64_t context;
    uint64_t thread; /* the running one */
    struct vmtap_stack_entry entries[VMTAP_STACK_CAPACITY];
};

VMTAP_INLINE_ uint64_t vmtap_native_(void)
{
    uint64_t pointer = 0;
#if defined(__x86_64__)
    __asm__ __volatile__("{movq %%rsp, %0|mov %0, rsp}" : "=r"(pointer));
#elif defined(__aarch64__)
    __asm__ __volatile__("mov %0, sp" : "=r"(pointer));
#endif
    return pointer;
}

/* `depth` is the stack's own, and below the capacity. */
VMTAP_INLINE_ void vmtap_stack_push_(struct vmtap_stack *stack, size_t depth, const char *label,
                                     uint64_t frame, uint64_t native)
{
    struct vmtap_stack_entry *entry = &stack->entries[depth];
#if defined(__x86_64__) && !defined(__clang__)
    /* gcc makes three instructions of the other form. */
    __asm__ __volatile__("{incl %0|inc %0}" : "+m"(stack->sequence) : : "cc");
#else
    VMTAP_STORE_(stack->sequence, stack->sequence + 1);
#endif
    /* Each release keeps the new sequence before the entry, for a reader's step 3. */
    __atomic_store_n(&entry->label, VMTAP_ID(label), __ATOMIC_RELEASE);
    __atomic_store_n(&entry->frame, frame, __ATOMIC_RELEASE);
    __atomic_store_n(&entry->native, native, __ATOMIC_RELEASE);
    /* Keeps the entry before the depth, for a reader's step 1. */
    __atomic_store_n(&stack->depth, (int32_t)depth + 1, __ATOMIC_RELEASE);
}

/* Is `frame` of `thread` the top entry, with `spare` free entries above it? */
VMTAP_INLINE_ int vmtap_stack_is_top_(const struct vmtap_stack *stack, uint64_t thread,
                                      uint64_t frame, int32_t spare)
{
    int32_t depth = stack->depth;
    return VMTAP_LIKELY_(depth > stack->base) &&
           VMTAP_LIKELY_(depth <= VMTAP_STACK_CAPACITY - spare) &&
           VMTAP_LIKELY_(stack->thread == thread) &&
           VMTAP_LIKELY_(stack->entries[depth - 1].frame == frame);
}

#endif
