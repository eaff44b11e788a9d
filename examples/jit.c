/*
 * A template JIT for x86-64. It compiles functions that use only integers, and inlines short ones.
 *
 * Generated code keeps its values in the interpreter's frames. So a frame has one id in both
 * tiers, inlined or not, and the interpreter can enter the code at any instruction.
 */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* MAP_ANONYMOUS */
#endif
#include "tiny.h"

#if TINY_JIT

#include "x64.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { MAX_INLINED_LENGTH = 16, FRAME_SIZE = sizeof(struct frame) };

#define SLOT(index) (offsetof(struct frame, slots) + (size_t)(index) * sizeof(value))

typedef void gate_function(struct vm *vm, struct frame *frame, const uint8_t *address);

static bool compile_function(struct vm *vm, struct function *function);
static size_t *emit_body(struct vm *vm, struct code *code, const struct function *function);

static void load(struct code *code, size_t offset)
{
    X64_32(code, "\x48\x8b\x83", offset); /* mov rax, [rbx + offset] */
}

static void store(struct code *code, size_t offset)
{
    X64_32(code, "\x48\x89\x83", offset); /* mov [rbx + offset], rax */
}

static bool is_inlined(const struct function *function)
{
    for (size_t i = 0; i < function->length; i++)
        if (function->code[i].operation == OP_CALL)
            return false;
    return function->length <= MAX_INLINED_LENGTH;
}

static void emit_overflow_check(struct code *code)
{
    X64_32(code, "\x49\x8b\x85",
           offsetof(struct vm, context.chain.thread)); /* mov rax, [r13 + .] */
    X64_32(code, "\x48\x05", offsetof(struct thread, frames[MAX_FRAMES - 1])); /* add rax, . */
    X64(code, "\x48\x39\xc3");                                                 /* cmp rbx, rax */
    size_t to_room = branch(code, IF_BELOW);
    call_engine(code, (uintptr_t)throw_overflow);
    land(code, to_room);
}

/* The caller reports both events, so an inlined call and a real one differ only in the middle. */
static void emit_call(struct vm *vm, struct code *code, const struct function *caller,
                      const struct instruction *call)
{
    const struct function *callee = call->function;

    emit_overflow_check(code);
    for (int i = 0; i < callee->variables; i++) {
        if (i < callee->parameters)
            load(code, SLOT(call->slot + i));
        else
            X64(code, "\x31\xc0"); /* xor eax, eax */
        store(code, FRAME_SIZE + SLOT(i));
    }
    X64_32(code, "\x48\x81\xc3", FRAME_SIZE); /* add rbx, size */
    emit_entry(code, callee);

    if (is_inlined(callee)) {
        free(emit_body(vm, code, callee));
        if (vm->jit.log)
            fprintf(vm->jit.log, "jit: inlined %s into %s\n", callee->name, caller->name);
    } else if (callee == caller) {
        X64_32(code, "\x50\xe8", 0); /* push rax, to keep the alignment; call the start */
        aim(code, code->size, 0);
        X64(code, "\x59"); /* pop rcx */
    } else {
        X64_64(code, "\x48\xb8", callee->native); /* mov rax, callee */
        X64(code, "\x50\xff\xd0\x59");            /* push rax; call rax; pop rcx */
    }

    emit_return(code);
    load(code, SLOT(0));
    X64_32(code, "\x48\x81\xeb", FRAME_SIZE); /* sub rbx, size */
    store(code, SLOT(call->slot));
}

static void emit_arithmetic(struct code *code, const struct instruction *now)
{
    size_t right = SLOT(now->slot + 1);
    load(code, SLOT(now->slot));
    if (now->operation == OP_ADD) {
        X64_32(code, "\x48\x03\x83", right); /* add rax, [rbx + right] */
    } else if (now->operation == OP_SUBTRACT) {
        X64_32(code, "\x48\x2b\x83", right); /* sub rax, [rbx + right] */
    } else if (now->operation == OP_MULTIPLY) {
        X64(code, "\x48\xd1\xf8");               /* sar rax, 1 */
        X64_32(code, "\x48\x0f\xaf\x83", right); /* imul rax, [rbx + right] */
    } else {
        X64_32(code, "\x48\x3b\x83", right); /* cmp rax, [rbx + right] */
        if (now->operation == OP_LESS)
            X64(code, "\x0f\x9c\xc0"); /* setl al */
        else
            X64(code, "\x0f\x94\xc0");     /* sete al */
        X64(code, "\x0f\xb6\xc0\x01\xc0"); /* movzx eax, al; add eax, eax */
    }
    store(code, SLOT(now->slot));
}

/* An instruction that jumps ends with its branch, which emit_body() aims. */
static void emit_instruction(struct vm *vm, struct code *code, const struct function *function,
                             const struct instruction *now)
{
    switch (now->operation) {
    case OP_CONSTANT:
        X64_64(code, "\x48\xb8", now->operand); /* mov rax, operand */
        store(code, SLOT(now->slot));
        break;
    case OP_GET:
        load(code, SLOT(now->operand));
        store(code, SLOT(now->slot));
        break;
    case OP_SET:
    case OP_RETURN: /* always last, with the operand 0 */
        load(code, SLOT(now->slot));
        store(code, SLOT(now->operand));
        break;
    case OP_JUMP:
        branch(code, ALWAYS);
        break;
    case OP_JUMP_UNLESS:
        load(code, SLOT(now->slot));
        X64(code, "\x48\x85\xc0"); /* test rax, rax */
        branch(code, IF_EQUAL);
        break;
    case OP_LOOP:
        emit_counter_add(code, vm->turns);
        emit_poll(code);
        branch(code, ALWAYS);
        break;
    case OP_BUILTIN:
        X64_64(code, "\x48\xbe", now);                 /* mov rsi, instruction */
        X64_32(code, "\x48\x8d\x93", SLOT(now->slot)); /* lea rdx, [rbx + slot] */
        call_engine(code, (uintptr_t)now->builtin->run);
        store(code, SLOT(now->slot));
        break;
    case OP_CALL:
        emit_call(vm, code, function, now);
        break;
    default:
        emit_arithmetic(code, now);
    }
}

/* Returns where each instruction starts, in an array for the caller to free. */
static size_t *emit_body(struct vm *vm, struct code *code, const struct function *function)
{
    size_t *starts = reallocate(NULL, (function->length + 1) * sizeof *starts);
    for (size_t i = 0; i < function->length; i++) {
        starts[i] = code->size;
        emit_instruction(vm, code, function, &function->code[i]);
    }
    starts[function->length] = code->size;
    for (size_t i = 0; i < function->length; i++) {
        enum operation operation = function->code[i].operation;
        if (operation == OP_JUMP || operation == OP_JUMP_UNLESS || operation == OP_LOOP)
            aim(code, starts[i + 1], starts[function->code[i].operand]);
    }
    return starts;
}

/* Makes the code executable and names it. NULL: the system forbids generated code. */
static uint8_t *install(struct vm *vm, struct code *code, const char *label)
{
    uint8_t *native =
        mmap(NULL, code->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (native != MAP_FAILED) {
        memcpy(native, code->bytes, code->size);
        if (mprotect(native, code->size, PROT_READ | PROT_EXEC) != 0) {
            munmap(native, code->size);
            native = MAP_FAILED;
        }
    }
    free(code->bytes);
    if (native == MAP_FAILED)
        return NULL;
    if (vm->jit.dump)
        fwrite(native, 1, code->size, vm->jit.dump);
    vmtap_code_load(HERE(vm), VMTAP_ID(native), code->size, label);
    return native;
}

static void uninstall(struct vm *vm, uint8_t *native, size_t size, const char *label)
{
    if (native) {
        vmtap_code_unload(HERE(vm), VMTAP_ID(native), size, label);
        munmap(native, size);
    }
}

/* The way from C into generated code: a gate_function that sets the fixed registers. */
static bool make_gate(struct vm *vm)
{
    struct code code = {0};
    X64(&code, "\x53\x41\x55\x41\x56\x41\x57"); /* push rbx, r13, r14, r15 */
    X64(&code, "\x49\x89\xfd\x48\x89\xf3");     /* mov r13, rdi; mov rbx, rsi */
    emit_pins(&code, vm);
    X64(&code, "\xff\xd2");                         /* call rdx */
    X64(&code, "\x41\x5f\x41\x5e\x41\x5d\x5b\xc3"); /* pop r15, r14, r13, rbx; ret */

    if (!vm->jit.gate_label)
        vm->jit.gate_label = vmtap_label_new("JIT gate", NULL, 0);
    vm->jit.gate_size = code.size;
    vm->jit.gate = install(vm, &code, vm->jit.gate_label);
    return vm->jit.gate != NULL;
}

/* Compiles the callees too. They are defined above their callers, so this ends. */
static bool can_compile(struct vm *vm, const struct function *function)
{
    for (size_t i = 0; i < function->length; i++) {
        const struct instruction *now = &function->code[i];
        if (now->operation == OP_TAIL_CALL || now->operation > OP_RETURN)
            return false;
        if (now->operation == OP_BUILTIN && !now->builtin->numeric)
            return false;
        if (now->operation == OP_CALL && now->function != function &&
            !compile_function(vm, now->function))
            return false;
    }
    return vm->jit.gate || make_gate(vm);
}

static bool compile_function(struct vm *vm, struct function *function)
{
    if (function->native || function->declined)
        return !function->declined;
    if (can_compile(vm, function)) {
        struct code code = {0};
        vmtap_compile_begin(HERE(vm), "JIT");
        size_t *starts = emit_body(vm, &code, function);
        X64(&code, "\xc3"); /* ret */
        function->native_size = code.size;
        function->native = install(vm, &code, function->label);
        for (size_t i = 0; function->native && i < function->length; i++)
            function->code[i].native = function->native + starts[i];
        free(starts);
        vmtap_compile_end(HERE(vm), "JIT", function->native ? 0 : 1);
    }
    function->declined = !function->native;
    if (vm->jit.log)
        fprintf(vm->jit.log, "jit: %s %s\n", function->native ? "compiled" : "declined",
                function->name);
    return !function->declined;
}

bool jit_run(struct vm *vm, struct frame *frame)
{
    struct function *function = frame->function;
    if (!vm->jit.threshold || ++function->heat < vm->jit.threshold ||
        !compile_function(vm, function))
        return false;
    /* Generated code makes no object, so this is the only type check that it needs. */
    for (int i = 0; i < MAX_SLOTS; i++)
        if (is_object(frame->slots[i]))
            return false;
    if (vm->jit.log && frame->next != function->code)
        fprintf(vm->jit.log, "jit: entered %s in mid-loop\n", function->name);

    gate_function *gate = (gate_function *)(uintptr_t)vm->jit.gate;
    gate(vm, frame, frame->next->native);
    return true;
}

void jit_unload(struct vm *vm)
{
    for (struct function *function = vm->functions; function; function = function->older)
        uninstall(vm, function->native, function->native_size, function->label);
    uninstall(vm, vm->jit.gate, vm->jit.gate_size, vm->jit.gate_label);
    vmtap_label_free(vm->jit.gate_label);
}

#else

bool jit_run(struct vm *vm, struct frame *frame)
{
    (void)vm, (void)frame;
    return false;
}

void jit_unload(struct vm *vm)
{
    (void)vm;
}

#endif
