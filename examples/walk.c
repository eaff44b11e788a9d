/* The walker of --walk. Generated code does not move `top`, so the two do not go together. */
#include "tiny.h"

/* This may run on another OS thread, so it works out addresses and leaves the reading to vmtap. */
/* NOLINTNEXTLINE(bugprone-sizeof-expression): some of the members are pointers */
#define READ(to, from) vmtap_walk_read(walk, &(to), &(from), sizeof(to))

static int walk_thread(struct vmtap_context *context, struct vmtap_walk *walk, uint64_t id)
{
    const struct thread *thread = (const struct thread *)(uintptr_t)id;
    const struct frame *frame;
    enum state state;
    (void)context;
    if (!READ(state, thread->state) || !READ(frame, thread->top))
        return -1;
    if (state == FRESH || state == FINISHED)
        return 0;
    for (; frame >= thread->frames; frame--) {
        const struct function *function;
        const char *label;
        if (!READ(function, frame->function) || !READ(label, function->label))
            return -1;
        if (!vmtap_walk_add(walk, id, VMTAP_ID(frame), label))
            break;
    }
    return 0;
}

int walk_stack(struct vmtap_context *context, struct vmtap_walk *walk)
{
    return vmtap_walk_threads(context, walk, walk_thread);
}
