/* The interpreter: calls, tail calls, returns and exceptions. */
#include "tiny.h"

#include <inttypes.h>
#include <string.h>

/* A thread's outermost frame has the parent 0, even in a generator that something resumed. */
static uint64_t parent_of(const struct vm *vm, const struct frame *frame)
{
    return frame == running(vm)->frames ? 0 : VMTAP_ID(frame - 1);
}

/* Generated code has no probe notes, so it calls these two while somebody listens. */
__attribute__((noinline)) void report_entry(struct vm *vm, struct frame *frame,
                                            const struct function *function)
{
    /* The test is optional. It saves working out the arguments while nobody listens. */
    if (!vmtap_entry_wanted(&vm->context))
        return;
    /* vmtap_function_entry() would place the frame in this helper, which is about to return. */
    vmtap_function_entry_at(HERE(vm), VMTAP_ID(frame), parent_of(vm, frame), function->label,
                            VMTAP_CALLER_STACK());
}

void report_return(struct vm *vm, struct frame *frame)
{
    vmtap_function_return(HERE(vm), VMTAP_ID(frame), parent_of(vm, frame));
}

/* In a tail call, the arguments lie in the frame itself. */
void fill_frame(struct frame *frame, struct function *function, const value *arguments)
{
    size_t size = (size_t)function->parameters * sizeof *arguments;
    memmove(frame->slots, arguments, size);
    memset(frame->slots + function->parameters, 0, sizeof frame->slots - size);
    frame->function = function;
    frame->next = function->code;
}

static void enter(struct vm *vm, struct frame *frame, struct function *function,
                  const value *arguments)
{
    if (frame == running(vm)->frames + MAX_FRAMES)
        throw_overflow(vm);
    fill_frame(frame, function, arguments);
    report_entry(vm, frame, function); /* while a walker still sees the old stack */
    running(vm)->top = frame;
    running(vm)->state = ACTIVE;
}

static void leave(struct vm *vm, struct frame *frame, value result)
{
    struct thread *thread = running(vm);
    report_return(vm, frame);
    if (frame != thread->frames) {
        thread->top = frame - 1;
        thread->top->slots[thread->top->next[-1].slot] = result;
    } else if (is_resumed(vm)) {
        leave_thread(vm, VMTAP_ENDED, result);
    } else {
        thread->state = FINISHED;
    }
}

/* Finds the frame that catches. One event removes every frame above it, generated ones too. */
static void unwind(struct vm *vm)
{
    struct thread *thread = running(vm);
    for (ptrdiff_t depth = thread->top - thread->frames; depth >= 0; depth--) {
        struct frame *frame = &thread->frames[depth];
        if (frame->next != frame->function->code && frame->next[-1].handler) {
            vmtap_function_unwind(HERE(vm), VMTAP_ID(frame));
            frame->next = frame->function->code + frame->next[-1].handler;
            thread->top = frame;
            return;
        }
    }
    vmtap_function_unwind(HERE(vm), 0);
    if (is_resumed(vm)) {
        leave_thread(vm, VMTAP_ENDED, 0);
        unwind(vm);
    } else {
        thread->state = FINISHED;
    }
}

void throw_value(struct vm *vm, value thrown, const char *error)
{
    vm->thrown = thrown;
    vm->error = error;
    unwind(vm);
    longjmp(vm->on_throw, 1);
}

void throw_overflow(struct vm *vm)
{
    throw_value(vm, from_integer(-1), "the stack overflowed");
}

int64_t expect_integer(struct vm *vm, value any)
{
    if (is_object(any))
        throw_value(vm, from_integer(-1), "expected an integer");
    return to_integer(any);
}

struct object *expect_object(struct vm *vm, value any, unsigned kind)
{
    if (!is_object(any) || to_object(any)->kind != kind)
        throw_value(vm, from_integer(-1),
                    kind == PAIR ? "expected a pair" : "expected a generator");
    return to_object(any);
}

static value calculate(struct vm *vm, enum operation operation, const value *operands)
{
    int64_t left = expect_integer(vm, operands[0]);
    int64_t right = expect_integer(vm, operands[1]);
    switch (operation) {
    case OP_ADD:
        return from_integer(left + right);
    case OP_SUBTRACT:
        return from_integer(left - right);
    case OP_MULTIPLY:
        return operands[0] * (value)right;
    case OP_LESS:
        return from_integer(left < right);
    default:
        return from_integer(left == right);
    }
}

/* The frame keeps its id, so a change of tier is no event. */
static void offer_to_jit(struct vm *vm, struct frame *frame)
{
    if (jit_run(vm, frame))
        leave(vm, frame, frame->slots[0]);
}

static void step(struct vm *vm)
{
    struct frame *frame = running(vm)->top;
    const struct instruction *now = frame->next++;
    value *slot = &frame->slots[now->slot];

    switch (now->operation) {
    case OP_CONSTANT:
        *slot = now->operand;
        break;
    case OP_GET:
        *slot = frame->slots[now->operand];
        break;
    case OP_SET:
        frame->slots[now->operand] = *slot;
        break;
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_LESS:
    case OP_EQUAL:
        *slot = calculate(vm, now->operation, slot);
        break;
    case OP_JUMP:
    case OP_JUMP_UNLESS:
        if (now->operation == OP_JUMP || !*slot)
            frame->next = frame->function->code + now->operand;
        break;
    case OP_LOOP:
        vmtap_counter_add(vm->turns, 1);
        vmtap_poll(HERE(vm)); /* a loop with no calls answers the sampler here */
        frame->next = frame->function->code + now->operand;
        offer_to_jit(vm, frame);
        break;
    case OP_BUILTIN:
        *slot = now->builtin->run(vm, now, slot);
        break;
    case OP_CALL:
        enter(vm, frame + 1, now->function, slot);
        offer_to_jit(vm, frame + 1);
        break;
    case OP_TAIL_CALL: /* a return, then an entry */
        report_return(vm, frame);
        enter(vm, frame, now->function, slot);
        offer_to_jit(vm, frame);
        break;
    case OP_RETURN:
        leave(vm, frame, *slot);
        break;
    case OP_CATCH:
        frame->slots[now->operand] = vm->thrown;
        vm->thrown = 0;
        vm->error = NULL;
        break;
    case OP_RESUME:
        resume_thread(vm, expect_object(vm, *slot, GENERATOR)->thread);
        break;
    case OP_YIELD:
        if (!is_resumed(vm))
            throw_value(vm, from_integer(-1), "yield outside a generator");
        leave_thread(vm, VMTAP_YIELDED, *slot);
        break;
    }
}

/* Calls a function on the main thread. Reports an exception that nothing catches. */
bool run(struct vm *vm, struct function *function, const value *arguments)
{
    vm->error = NULL;
    enter(vm, vm->main->frames, function, arguments);

    (void)setjmp(vm->on_throw);
    while (vm->main->state == ACTIVE)
        step(vm);

    if (vm->error && is_object(vm->thrown))
        fprintf(stderr, "tiny: %s: %s\n", function->name, vm->error);
    else if (vm->error)
        fprintf(stderr, "tiny: %s: %s (%" PRId64 ")\n", function->name, vm->error,
                to_integer(vm->thrown));
    return !vm->error;
}
