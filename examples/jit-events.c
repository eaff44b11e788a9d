/* All that generated code does for vmtap: the sequences of docs/jit.md, byte by byte. */
#include "tiny.h"

#if TINY_JIT

#include "x64.h"

#ifndef VMTAP_JIT_H /* the amalgamation's one header has it all */
#include <vmtap/jit.h>
#endif

#ifdef VMTAP_DISABLE
enum { HAS_EVENTS = 0 };
#else
enum { HAS_EVENTS = 1 };
#endif

/* Both addresses hold for as long as the context lives. */
void emit_pins(struct code *code, struct vm *vm)
{
    X64_64(code, "\x49\xbe", vmtap_jit_word());                  /* mov r14, word */
    X64_64(code, "\x49\xbf", vmtap_context_stack(&vm->context)); /* mov r15, stack */
}

/* Two branches out of a guard, which falls through when the engine must be called. */
struct guard {
    size_t to_quiet, to_pushing;
};

static struct guard emit_word_test(struct code *code)
{
    struct guard guard;
    X64(code, "\x49\x8b\x06");                         /* mov rax, [r14] */
    X64_32(code, "\x49\x3b\x85", VMTAP_CONTEXT_QUIET); /* cmp rax, [r13 + quiet] */
    guard.to_quiet = branch(code, IF_EQUAL);
    X64_32(code, "\x49\x3b\x85", VMTAP_CONTEXT_PUSHING); /* cmp rax, [r13 + pushing] */
    guard.to_pushing = branch(code, IF_EQUAL);
    return guard;
}

static struct guard emit_guard(struct code *code, const volatile uint16_t *semaphore)
{
    /* The semaphore and the word lie in one binary, so one register reaches both. */
    uintptr_t distance = (uintptr_t)semaphore - (uintptr_t)vmtap_jit_word();
    X64_32(code, "\x66\x41\x83\xbe", distance); /* cmp word [r14 + distance], 0 */
    X64(code, "\x00");
    if (!VMTAP_LINKED)
        return (struct guard){.to_quiet = branch(code, IF_EQUAL)};

    size_t to_stub = branch(code, IF_NOT_EQUAL);
    struct guard guard = emit_word_test(code);
    land(code, to_stub);
    return guard;
}

/* x86-64 keeps stores in order, so a reader sees the sequence, then the entry, then the depth. */
static void emit_push(struct code *code, const char *label, size_t stub)
{
    enum { ENTRY = VMTAP_STACK_ENTRIES };
    _Static_assert(VMTAP_ENTRY_SIZE == 3 * 8, "the index is scaled by 3, then by 8");

    X64_32(code, "\x41\x8b\x87", VMTAP_STACK_DEPTH);              /* mov eax, [r15 + depth] */
    X64_32(code, "\x3d", VMTAP_STACK_CAPACITY);                   /* cmp eax, capacity */
    aim(code, branch(code, IF_NOT_BELOW), stub);                  /* jae stub */
    X64(code, "\x48\x8d\x04\x40");                                /* lea rax, [rax + 2 * rax] */
    X64_32(code, "\x41\xff\x87", VMTAP_STACK_SEQUENCE);           /* inc dword [r15 + sequence] */
    X64_64(code, "\x48\xb9", label);                              /* mov rcx, label */
    X64_32(code, "\x49\x89\x8c\xc7", ENTRY + VMTAP_ENTRY_LABEL);  /* mov [r15 + 8 * rax + .], rcx */
    X64_32(code, "\x49\x89\x9c\xc7", ENTRY + VMTAP_ENTRY_FRAME);  /* mov [r15 + 8 * rax + .], rbx */
    X64_32(code, "\x49\x89\xa4\xc7", ENTRY + VMTAP_ENTRY_NATIVE); /* mov [r15 + 8 * rax + .], rsp */
    X64_32(code, "\x41\xff\x87", VMTAP_STACK_DEPTH);              /* inc dword [r15 + depth] */
}

/* A borrow means that the frame is older than the profile, and was never pushed. */
static void emit_pop(struct code *code, size_t stub)
{
    X64_32(code, "\x41\x83\xaf", VMTAP_STACK_DEPTH); /* sub dword [r15 + depth], 1 */
    X64(code, "\x01");
    size_t to_done = branch(code, IF_NOT_BELOW);
    X64_32(code, "\x41\xff\x87", VMTAP_STACK_DEPTH); /* inc dword [r15 + depth] */
    aim(code, branch(code, ALWAYS), stub);
    land(code, to_done);
}

/* The entry of `function`, or the return if that is NULL, of the frame in rbx. */
static void emit_event(struct code *code, const struct function *function)
{
    if (!HAS_EVENTS)
        return;
    struct guard guard =
        emit_guard(code, function ? vmtap_jit_entry_semaphore() : vmtap_jit_return_semaphore());

    size_t stub = code->size;
    X64(code, "\x48\x89\xde"); /* mov rsi, rbx */
    if (function)
        X64_64(code, "\x48\xba", function); /* mov rdx, function */
    call_engine(code, function ? (uintptr_t)report_entry : (uintptr_t)report_return);

    if (VMTAP_LINKED) {
        size_t to_done = branch(code, ALWAYS);
        land(code, guard.to_pushing);
        if (function)
            emit_push(code, function->label, stub);
        else
            emit_pop(code, stub);
        land(code, to_done);
    }
    land(code, guard.to_quiet);
}

void emit_entry(struct code *code, const struct function *function)
{
    emit_event(code, function);
}

void emit_return(struct code *code)
{
    emit_event(code, NULL);
}

static void answer_tick(struct vm *vm)
{
    vmtap_poll(HERE(vm));
}

void emit_poll(struct code *code)
{
    if (!VMTAP_LINKED)
        return;
    struct guard guard = emit_word_test(code);
    call_engine(code, (uintptr_t)answer_tick);
    land(code, guard.to_quiet);
    land(code, guard.to_pushing);
}

void emit_counter_add(struct code *code, struct vmtap_counter *counter)
{
    if (!VMTAP_LINKED)
        return;
    X64_64(code, "\x48\xb8", vmtap_counter_cell(counter)); /* mov rax, cell */
    X64(code, "\xf0\x48\x83\x00\x01");                     /* lock add qword [rax], 1 */
}

#endif
