/*
 * Generators. Each is a thread, with one entry, one return, and a switch for each resume and yield.
 */
#include "tiny.h"

/* vmtap needs no word of a thread until it first runs. */
struct thread *new_thread(void)
{
    struct thread *thread = reallocate(NULL, sizeof *thread);
    thread->state = FRESH;
    thread->top = thread->frames;
    return thread;
}

/* vmtap keeps nothing for a suspended thread, so an engine with no walker lists its frames anew. */
static void list_frames(struct vm *vm, const struct thread *thread)
{
    uint64_t parent = 0;
    for (const struct frame *frame = thread->frames; frame <= thread->top; frame++) {
        vmtap_thread_frame(HERE(vm), VMTAP_ID(frame), parent, frame->function->label);
        parent = VMTAP_ID(frame);
    }
}

void resume_thread(struct vm *vm, struct thread *thread)
{
    if (thread->state != FRESH && thread->state != SUSPENDED)
        throw_value(vm, from_integer(-1), "the generator is running or has finished");

    vmtap_thread_resume(&vm->context, VMTAP_ID(thread), &thread->link);
    if (thread->state == FRESH)
        report_entry(vm, thread->top, thread->top->function);
    else if (vmtap_frames_wanted(&vm->context))
        list_frames(vm, thread);
    thread->state = ACTIVE;
}

/* Goes back to the resumer, whose `resume` gives `result`. */
void leave_thread(struct vm *vm, enum vmtap_switch reason, value result)
{
    struct thread *thread = running(vm);
    vmtap_thread_yield(&vm->context, reason);
    thread->state = reason == VMTAP_YIELDED ? SUSPENDED : FINISHED;
    struct frame *waiting = running(vm)->top;
    waiting->slots[waiting->next[-1].slot] = result;
}
