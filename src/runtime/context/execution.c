#include "runtime/context/execution.h"

#include "runtime/context/entered.h"
#include "runtime/context/registry.h"

#include <stdlib.h>

/* The latest tick of this OS thread. The signal sampler may leave some of the word's out. */
static uint64_t latest_tick(const vmt_state *state, const struct vmt_os_thread *os_thread)
{
    uint64_t own = atomic_load_explicit(&os_thread->target.tick, memory_order_relaxed);
    return own ? own : VMTAP_LOAD_(state->fast.word->tick_time);
}

static void show_in_trace(vmt_state *state)
{
    if (vmt_records(&state->emitter.settings, VMT_MODES_WITH_CALLS))
        vmt_emit_trace(&state->emitter, VMT_STACK);
}

static inline void start_running(vmt_state *state, struct vmt_os_thread *os_thread)
{
    vmt_os_thread_run(os_thread, state, latest_tick(state, os_thread));
    show_in_trace(state);
}

static inline void stop_running(vmt_state *state, struct vmt_os_thread *os_thread)
{
    if (state->run.running && vmt_records(&state->emitter.settings, VMT_MODE_SIGNAL))
        vmt_signals_leave(&state->signals, &os_thread->target);
    vmt_os_thread_stop(state);
    vmt_os_thread_leave(os_thread);
    show_in_trace(state);
}

/* A context stays on this list even if it was freed, unloaded or moved away in mid-execution. */
static vmt_state *innermost(const struct vmt_os_thread *os_thread)
{
    vmt_state *state = os_thread->depth ? os_thread->executions[os_thread->depth - 1].state : NULL;
    if (!state || !vmt_state_visit(state))
        return NULL;
    bool usable = vmt_life_of(state) < VMT_UNLOADED && state->run.owner == os_thread;
    vmt_state_unlock(state);
    return usable ? state : NULL;
}

static void run_innermost(struct vmt_os_thread *os_thread, bool running)
{
    struct vmt_event_site site = {.walkable = true};
    vmt_state *state = innermost(os_thread);
    if (!state)
        return;
    vmt_site_begin(state, &site);
    if (running)
        start_running(state, os_thread);
    else
        stop_running(state, os_thread);
    vmt_site_end(state, &site);
}

/* Executions can be frequent, and only a trace has a use for each one. */
static inline void emit_execution(vmt_state *state, enum vmt_type type, const char *name)
{
    struct vmt_record record;
    if (!(state->emitter.settings.mode & VMT_MODE_TRACE))
        return;
    record.type = type;
    record.as.execute.name.text = name;
    if (type == VMT_EXECUTE_BEGIN)
        vmt_emit_begin(&state->emitter, &record, false);
    else
        vmt_emit_end(&state->emitter, &record);
}

void vmt_execution_begin(vmt_state *state, uint64_t thread, const char *name)
{
    struct vmt_event_site site = {
        .thread = thread, .walkable = true, .ask_tracers = true, .callbacks = VMT_DUE_CALLBACKS};
    struct vmt_os_thread *os_thread = vmt_os_thread_self();
    vmt_entered_take(os_thread, false);
    struct vmt_execution *next = &os_thread->executions[os_thread->depth];
    bool repeats = os_thread->depth && next[-1].state == state;
    bool fits = !repeats && os_thread->depth < VMT_MAX_NESTING;
    if (fits && os_thread->depth)
        run_innermost(os_thread, false);
    vmt_site_begin(state, &site);
    if (fits) {
        *next = (struct vmt_execution){state, 0};
        os_thread->depth++;
        vmt_entered_allow(os_thread);
        if (!state->run.executions)
            state->run.root_thread = thread;
        state->run.executions++;
    } else if (repeats && state->run.running) {
        /* If it is not running, the last execution ended on another OS thread: take its place. */
        next[-1].repeats++;
    }
    if (fits || repeats)
        start_running(state, os_thread);
    emit_execution(state, VMT_EXECUTE_BEGIN, name);
    vmt_site_end(state, &site);
}

/* Its frames were unwound with no events, and the context may have lain among them. */
static void lose_with_thread(vmt_state *state, const struct vmt_os_thread *os_thread)
{
    const struct vmt_record_settings *settings = &state->emitter.settings;
    if (state->run.running && vmt_records(settings, VMT_MODE_SIGNAL))
        vmt_signals_leave(&state->signals, &os_thread->target);
    if (state->run.running && vmt_records(settings, VMT_MODE_TICK))
        vmt_sampler_give_up(&state->sampler, latest_tick(state, os_thread));
    vmt_os_thread_stop(state);
    vmt_sampler_forget_stack(&state->sampler);
    vmt_state_distrust(state, true);
    show_in_trace(state);
}

/* Removes an execution that was left by a jump, or with `gone` by the end of its thread. */
static void pop_execution(struct vmt_os_thread *os_thread, bool gone)
{
    vmt_state *state = os_thread->executions[--os_thread->depth].state;
    vmt_entered_allow(os_thread);
    vmt_os_thread_leave(os_thread);
    vmt_state_lock(state);
    if (state->run.owner == os_thread && gone && vmt_life_of(state) < VMT_UNLOADED)
        lose_with_thread(state, os_thread);
    else if (state->run.owner == os_thread)
        vmt_os_thread_stop(state);
    bool unused = --state->run.executions == 0 && vmt_life_of(state) == VMT_FREED;
    vmt_state_unlock(state);
    if (unused) {
        /* The timer may have found it through this thread, and holds the lock while it looks. */
        vmt_registry_lock();
        vmt_registry_unlock();
        free(state);
    }
}

static unsigned depth_of(const struct vmt_os_thread *os_thread, const vmt_state *state)
{
    unsigned depth = os_thread->depth;
    while (depth && os_thread->executions[depth - 1].state != state)
        depth--;
    return depth;
}

void vmt_execution_end(vmt_state *state, uint64_t thread, const char *name)
{
    struct vmt_event_site site = {
        .thread = thread, .walkable = true, .callbacks = VMT_DUE_CALLBACKS};
    struct vmt_os_thread *os_thread = vmt_os_thread_self();
    vmt_entered_take(os_thread, false);
    unsigned depth = depth_of(os_thread, state);
    while (depth && os_thread->depth > depth)
        pop_execution(os_thread, false);
    bool repeats = depth && os_thread->executions[depth - 1].repeats;
    vmt_site_begin(state, &site);
    emit_execution(state, VMT_EXECUTE_END, name);
    if (repeats) {
        os_thread->executions[depth - 1].repeats--;
        if (!atomic_load_explicit(&os_thread->running, memory_order_relaxed))
            start_running(state, os_thread);
    } else if (depth) {
        os_thread->depth--;
        vmt_entered_allow(os_thread);
        state->run.executions--;
        vmt_stack_leave_execution(&state->stack);
        stop_running(state, os_thread);
    } else {
        vmt_os_thread_stop(state);
    }
    vmt_site_end(state, &site);
    if (depth > 1 && !repeats)
        run_innermost(os_thread, true);
}

void vmt_execution_abandon(vmt_state *state)
{
    struct vmt_os_thread *os_thread = &vmt_this_thread;
    bool any = false;
    vmt_entered_find(state->context);
    vmt_entered_take(os_thread, false);
    for (unsigned depth; (depth = depth_of(os_thread, state)) != 0; any = true)
        while (os_thread->depth >= depth)
            pop_execution(os_thread, false);
    if (any)
        run_innermost(os_thread, true);
}

void vmt_execution_abandon_all(struct vmt_os_thread *os_thread)
{
    vmt_entered_take(os_thread, true);
    while (os_thread->depth)
        pop_execution(os_thread, true);
}

void vmt_execution_poll(enum vmt_callbacks callbacks)
{
    vmt_entered_take(&vmt_this_thread, false);
    vmt_state *state = innermost(&vmt_this_thread);
    if (state)
        vmt_site_poll(state, callbacks);
}

void vmt_execution_after_fork(void)
{
    struct vmt_os_thread *self = &vmt_this_thread;
    for (struct vmt_os_thread *other = NULL; (other = vmt_os_thread_next(other));) {
        vmt_state *state = other == self ? NULL : other->running;
        if (state) {
            vmt_state_lock(state);
            if (state->run.owner == other)
                vmt_os_thread_stop(state);
            vmt_state_unlock(state);
        }
    }
    vmt_os_threads_after_fork();
    vmt_state *own = self->running;
    if (own && vmt_state_try_lock(own)) {
        if (own->run.running && own->run.owner == self) {
            own->run.os_thread = self->id;
            own->sampler.meter = self->listed_meter;
        }
        vmt_state_unlock(own);
    }
}
