/* What libvmtap keeps for each OS thread. */
#ifndef VMT_RUNTIME_OS_THREAD_H
#define VMT_RUNTIME_OS_THREAD_H

#include "runtime/context/state.h"

/* Executions that nest deeper than this on one OS thread count as part of the last. */
enum { VMT_MAX_NESTING = 32 };

struct vmt_os_thread {
    /* What stack__publish names: the running context's pseudo-stack, or 0. */
    _Atomic uint64_t cell;
    uint64_t publish_at;
    uint64_t id;
    clockid_t cpu_clock;
    bool has_cpu_clock;
    unsigned depth;
    struct vmt_execution {
        vmt_state *state;
        unsigned repeats; /* executions of the same context, directly inside it */
    } executions[VMT_MAX_NESTING];
};

extern _Thread_local struct vmt_os_thread vmt_this_thread;

/* Learns the calling thread's id and clock. */
void vmt_os_thread_identify(struct vmt_os_thread *thread);

#endif
