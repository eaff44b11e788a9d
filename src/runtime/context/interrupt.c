#include "runtime/context/interrupt.h"

#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"

void vmt_interrupt_engines(void)
{
    for (struct vmt_os_thread *thread = NULL; (thread = vmt_os_thread_next(thread));) {
        const vmt_state *running = atomic_load_explicit(&thread->running, memory_order_acquire);
        if (!running || !running->engine.interrupt)
            continue;
        /* The lock keeps the execution from ending. A context that holds it is at a site now. */
        vmt_state *state = vmt_os_thread_lock_running(thread, false);
        if (!state)
            continue;
        if (state->engine.interrupt)
            state->engine.interrupt(state->context);
        vmt_state_unlock(state);
    }
}

bool vmt_interrupt_is_needed(void)
{
    for (const vmt_state *state = NULL; (state = vmt_registry_next(state));)
        if (state->engine.interrupt && vmt_life_of(state) == VMT_OPEN)
            return true;
    return false;
}
