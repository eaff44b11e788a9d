/*
 * What the JIT's files share: a buffer of x86-64 code, and the registers that stay fixed in it.
 *
 *   rbx  the frame, whose address is also its id    r14  the word, in the default build
 *   r13  the vm, and so the context                 r15  the pseudo-stack, in the default build
 *
 * There is no frame pointer. The stack pointer is aligned for a call at every instruction's start.
 */
#ifndef TINY_X64_H
#define TINY_X64_H

#include "tiny.h"

#include <string.h>

struct code {
    uint8_t *bytes;
    size_t size;
};

enum branch { ALWAYS, IF_BELOW = 0x82, IF_NOT_BELOW = 0x83, IF_EQUAL = 0x84, IF_NOT_EQUAL = 0x85 };

static inline void append(struct code *code, const void *bytes, size_t size)
{
    code->bytes = reallocate(code->bytes, code->size + size);
    memcpy(code->bytes + code->size, bytes, size);
    code->size += size;
}

/* An instruction's bytes as a string, then nothing, a 32-bit operand, or a 64-bit one. */
#define X64(code, bytes) append(code, bytes, sizeof(bytes) - 1)
#define X64_32(code, bytes, operand)                                                               \
    (X64(code, bytes), append(code, &(uint32_t){(uint32_t)(operand)}, 4))
#define X64_64(code, bytes, operand)                                                               \
    (X64(code, bytes), append(code, &(uint64_t){(uint64_t)(uintptr_t)(operand)}, 8))

/* Returns the branch, for aim() or land(). */
static inline size_t branch(struct code *code, enum branch when)
{
    if (when == ALWAYS)
        X64(code, "\xe9");
    else
        append(code, (uint8_t[]){0x0f, (uint8_t)when}, 2);
    X64_32(code, "", 0);
    return code->size;
}

static inline void aim(struct code *code, size_t from, size_t target)
{
    uint32_t distance = (uint32_t)(target - from);
    memcpy(code->bytes + from - 4, &distance, 4);
}

static inline void land(struct code *code, size_t from)
{
    aim(code, from, code->size);
}

/* Calls a C function whose first argument is the vm. */
static inline void call_engine(struct code *code, uintptr_t function)
{
    X64(code, "\x4c\x89\xef");          /* mov rdi, r13 */
    X64_64(code, "\x48\xb8", function); /* mov rax, function */
    X64(code, "\xff\xd0");              /* call rax */
}

/* jit-events.c. Each may change every register that a C call may change. */
void emit_pins(struct code *code, struct vm *vm);
void emit_entry(struct code *code, const struct function *function);
void emit_return(struct code *code);
void emit_poll(struct code *code);
void emit_counter_add(struct code *code, struct vmtap_counter *counter);

#endif
