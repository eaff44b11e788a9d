/* What libvmtap keeps for each OS thread of the host's, and the list of those that are alive. */
#ifndef VMT_RUNTIME_CONTEXT_OS_THREAD_H
#define VMT_RUNTIME_CONTEXT_OS_THREAD_H

#include "runtime/context/state.h"

/* Executions that nest deeper than this on one OS thread count as part of the last. */
enum { VMT_MAX_NESTING = 32 };

/* In `public.entered`: the next execution must call the library. */
enum { VMT_THREAD_BUSY = 1 };

struct vmt_os_thread {
    /* entered.c's. `adopted` changes under that context's lock. */
    struct vmtap_os_thread_ public;
    vmt_state *_Atomic adopted;
    struct vmt_cell cell;
    uint64_t id;                    /* 0 until it has enlisted */
    struct vmt_meter *listed_meter; /* NULL if nobody would hear of the thread's end */
    /* execution.c's. The innermost of the executions, if it runs. */
    vmt_state *_Atomic running;
    unsigned depth;
    struct vmt_execution {
        vmt_state *state;
        unsigned repeats; /* executions of the same context, directly inside it */
    } executions[VMT_MAX_NESTING];
    struct vmt_os_thread *next, **link;
    /* Apart from the rest, since the timer writes them. */
    _Alignas(64) struct vmt_meter meter;
    struct vmt_signal_target target;
};

extern _Thread_local struct vmt_os_thread vmt_this_thread;

/* Once. `on_end` runs on each listed thread as it ends, and must call vmt_os_thread_unlist(). */
void vmt_os_threads_open(void (*on_end)(void *thread));
/* For good: the library is about to go. */
void vmt_os_threads_close(void);

/* These two take the registry's lock. The second returns whether any thread is left. */
void vmt_os_thread_enlist(struct vmt_os_thread *thread);
bool vmt_os_thread_unlist(struct vmt_os_thread *thread);

static inline struct vmt_os_thread *vmt_os_thread_self(void)
{
    struct vmt_os_thread *thread = &vmt_this_thread;
    /* Keeps the compiler from looking the thread-local up again at each use. */
    __asm__("" : "+r"(thread));
    if (__builtin_expect(!thread->id, 0))
        vmt_os_thread_enlist(thread);
    return thread;
}

/* With the context's lock: time on `thread` is its own, from `tick` or the recording's start. */
static inline void vmt_os_thread_run(struct vmt_os_thread *thread, vmt_state *state, uint64_t tick)
{
    state->run.running = true;
    state->run.owner = thread;
    state->run.os_thread = thread->id;
    state->sampler.meter = thread->listed_meter;
    /* Keeps the state's making before the timer's first look at it. */
    atomic_store_explicit(&thread->running, state, memory_order_release);
    vmt_publish_cell(&state->tracers, &thread->cell);
    if (state->emitter.settings.interval)
        vmt_sampler_restart(&state->sampler, tick);
}

/* With the context's lock: it runs no more, on whichever OS thread. */
static inline void vmt_os_thread_stop(vmt_state *state)
{
    state->run.running = false;
    state->sampler.meter = NULL;
}

static inline void vmt_os_thread_leave(struct vmt_os_thread *thread)
{
    atomic_store_explicit(&thread->running, NULL, memory_order_relaxed);
    atomic_store_explicit(&thread->cell.stack, 0, memory_order_relaxed);
}

/* The rest need the registry's lock. */

/* The one after `thread`, or with NULL the first. NULL after the last. */
struct vmt_os_thread *vmt_os_thread_next(const struct vmt_os_thread *thread);
/* In the child of a fork: the calling thread is the only one, and has another id and clock. */
void vmt_os_threads_after_fork(void);

/* Locks the context that runs on `thread`. NULL if none does, or unless `wait`, if it is busy. */
vmt_state *vmt_os_thread_lock_running(const struct vmt_os_thread *thread, bool wait);

#endif
