/* Reads the stack of a context from another OS thread, while the engine may be running. */
#ifndef VMT_RUNTIME_SAMPLE_REMOTE_H
#define VMT_RUNTIME_SAMPLE_REMOTE_H

#include "runtime/stack/stack.h"

/* It depends on none of the engine's memory. Free it with vmt_heap_free(). */
struct vmt_remote_stack {
    struct vmt_stack_view view;
    struct vmt_label labels[];
};

/* The context's next site must be waiting for its lock. NULL if the stack cannot be told. */
struct vmt_remote_stack *vmt_read_remotely(struct vmt_call_stack *stack);

#endif
