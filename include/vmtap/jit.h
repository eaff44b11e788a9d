/*
 * What generated code needs in order to do the facade's work inline. At each entry and return:
 *
 *   the probe's semaphore is not 0    call a stub in the engine, which calls the facade
 *   word == context->quiet            nothing
 *   word == context->pushing          push or pop the pseudo-stack of vmtap_context_stack()
 *   otherwise                         call the stub
 *
 * Without libvmtap only the first line applies. docs/jit.md gives the instructions. Assembly
 * sources can include this header for the offsets.
 */
#ifndef VMTAP_JIT_H
#define VMTAP_JIT_H

/* In struct vmtap_context: 64 bits each. */
#define VMTAP_CONTEXT_QUIET 0
#define VMTAP_CONTEXT_PUSHING 8

/* In struct vmtap_stack: the sequence and the depth have 32 bits. */
#define VMTAP_STACK_SEQUENCE 8
#define VMTAP_STACK_DEPTH 12
#define VMTAP_STACK_ENTRIES 40
#define VMTAP_STACK_CAPACITY 1024

/* In struct vmtap_stack_entry: 64 bits each. */
#define VMTAP_ENTRY_LABEL 0
#define VMTAP_ENTRY_FRAME 8
#define VMTAP_ENTRY_NATIVE 16
#define VMTAP_ENTRY_SIZE 24

#ifndef __ASSEMBLER__

#include <vmtap.h>

/* C99 has no static assertion: a false test declares an array of negative size. */
#define VMTAP_OFFSET_(type, member, offset)                                                        \
    char type##_##member[offsetof(struct type, member) == (offset) ? 1 : -1]

struct vmtap_jit_offsets_ {
    VMTAP_OFFSET_(vmtap_context, quiet, VMTAP_CONTEXT_QUIET);
    VMTAP_OFFSET_(vmtap_context, pushing, VMTAP_CONTEXT_PUSHING);
    VMTAP_OFFSET_(vmtap_stack, sequence, VMTAP_STACK_SEQUENCE);
    VMTAP_OFFSET_(vmtap_stack, depth, VMTAP_STACK_DEPTH);
    VMTAP_OFFSET_(vmtap_stack, entries, VMTAP_STACK_ENTRIES);
    VMTAP_OFFSET_(vmtap_stack_entry, label, VMTAP_ENTRY_LABEL);
    VMTAP_OFFSET_(vmtap_stack_entry, frame, VMTAP_ENTRY_FRAME);
    VMTAP_OFFSET_(vmtap_stack_entry, native, VMTAP_ENTRY_NATIVE);
    char entry_size[sizeof(struct vmtap_stack_entry) == VMTAP_ENTRY_SIZE ? 1 : -1];
};

/*
 * These three addresses are never NULL, and lie in the executable or library that asks for them.
 * Ask from the one that holds the stubs and calls vmtap_context_new().
 */
VMTAP_STATIC_ const volatile uint64_t *vmtap_jit_word(void)
{
#ifdef VMTAP_DISABLE
    static const uint64_t still = 0;
    return &still;
#else
    return &vmtap_word_.bits.all;
#endif
}

#ifdef VMTAP_SEMAPHORE_function__entry

VMTAP_STATIC_ const volatile uint16_t *vmtap_jit_entry_semaphore(void)
{
    return &VMTAP_SEMAPHORE_function__entry;
}

VMTAP_STATIC_ const volatile uint16_t *vmtap_jit_return_semaphore(void)
{
    return &VMTAP_SEMAPHORE_function__return;
}

#else

/*
 * Always 0 where there are no probes. Always 1 where they have no semaphores: only the stub knows.
 */
VMTAP_STATIC_ const volatile uint16_t *vmtap_jit_entry_semaphore(void)
{
    static const uint16_t levels[] = {1, 0};
    return &levels[__builtin_constant_p(VMTAP_FUNCTION_ENTRY_ENABLED())];
}

VMTAP_STATIC_ const volatile uint16_t *vmtap_jit_return_semaphore(void)
{
    return vmtap_jit_entry_semaphore();
}

#endif

#endif

#endif
