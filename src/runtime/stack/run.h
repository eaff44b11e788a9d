/* Whether and where a context executes. context/execution.c changes it; the other parts read it. */
#ifndef VMT_RUNTIME_STACK_RUN_H
#define VMT_RUNTIME_STACK_RUN_H

#include <stdbool.h>
#include <stdint.h>

struct vmt_run {
    unsigned executions;
    bool running;         /* it is the innermost on its OS thread, so time is its own */
    uint64_t root_thread; /* of the outermost execution */
    uint64_t os_thread;
    const struct vmt_os_thread *owner; /* only to compare: the thread may be gone */
};

#endif
