#include "runtime/context/entered.h"

#include "runtime/context/registry.h"

#include <stdlib.h>

static vmt_state *entered_on(const struct vmt_os_thread *thread)
{
    /* Pairs with the release in vmtap_begin_inline_(). */
    uintptr_t entered = __atomic_load_n(&thread->public.entered, __ATOMIC_ACQUIRE);
    return entered > VMT_THREAD_BUSY ? (vmt_state *)entered : NULL;
}

/* With the context's lock. It began before any recording, so it is sampled from that one's start.
 */
static void begin(struct vmt_os_thread *thread, vmt_state *state)
{
    if (state->run.executions++ == 0)
        state->run.root_thread = VMTAP_LOAD_(thread->public.thread);
    vmt_os_thread_run(thread, state, 0);
}

/* Under the registry's lock: undoes the adoption of an execution that has ended inline. */
static void release(struct vmt_os_thread *thread)
{
    vmt_state *state = thread->adopted;
    if (!state || state == entered_on(thread) || !vmt_state_visit(state))
        return;
    /* The thread may have taken it meanwhile. */
    bool ended = thread->adopted == state;
    if (ended && state->run.owner == thread)
        vmt_os_thread_stop(state);
    if (ended && thread->running == state)
        vmt_os_thread_leave(thread);
    if (ended)
        thread->adopted = NULL;
    bool unused = ended && --state->run.executions == 0 && vmt_life_of(state) == VMT_FREED;
    vmt_state_unlock(state);
    if (unused)
        free(state);
}

/* Under the registry's lock, which keeps the state from being freed. */
static void adopt(struct vmt_os_thread *thread)
{
    release(thread);
    vmt_state *state = entered_on(thread);
    if (!state || thread->adopted || !vmt_state_visit(state))
        return;
    if (entered_on(thread) == state) {
        begin(thread, state);
        thread->adopted = state;
        /* So that its end calls the library, even if the ticks have stopped by then. */
        if (vmt_life_of(state) < VMT_UNLOADED)
            vmt_state_force_call(state);
    }
    vmt_state_unlock(state);
}

void vmt_entered_adopt_all(void)
{
    /* Keeps the store of the tick before the loads of `entered`. The facade does the reverse. */
    static atomic_uint fence;
    atomic_fetch_add(&fence, 1);
    for (struct vmt_os_thread *thread = NULL; (thread = vmt_os_thread_next(thread));)
        adopt(thread);
}

void vmt_entered_take_slowly(struct vmt_os_thread *self, bool ending)
{
    vmt_state *state = entered_on(self);
    if (vmt_ranks_held() >= VMT_RANK_REGISTRY)
        return;
    if (self->adopted && self->adopted != state) {
        vmt_registry_lock();
        release(self);
        vmt_registry_unlock();
    }
    if (!state || !vmt_state_visit(state))
        return;
    if (self->adopted != state)
        begin(self, state);
    self->adopted = NULL;
    self->executions[0] = (struct vmt_execution){state, 0};
    self->depth = 1;
    vmt_entered_allow(self);
    if (!ending && vmt_life_of(state) < VMT_UNLOADED && state->context->entered_)
        state->context->entered_--;
    vmt_state_unlock(state);
}

void vmt_entered_find_slowly(vmt_state *state)
{
    vmt_entered_take(&vmt_this_thread, false);
    if (!state->context->entered_ || vmt_ranks_held() >= VMT_RANK_REGISTRY)
        return;
    /* It began on another OS thread, or has just ended while a recording began. */
    vmt_registry_lock();
    for (struct vmt_os_thread *thread = NULL; (thread = vmt_os_thread_next(thread));)
        if (entered_on(thread) == state || thread->adopted == state)
            adopt(thread);
    state->context->entered_ = 0;
    vmt_registry_unlock();
}
