#include "runtime/context/execution.h"

#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/context/site.h"
#include "runtime/record/emitter.h"
#include "runtime/sample/sampler.h"
#include "runtime/stack/pseudo.h"
#include "runtime/stack/stack.h"
#include "runtime/tracers/publish.h"

#include <stdlib.h>

void vmt_state_release(vmt_state *state)
{
    bool unused = state->freed && !state->executions;
    vmt_state_unlock(state);
    if (unused)
        free(state);
}

static void set_running(vmt_state *state, struct vmt_os_thread *owner, bool running)
{
    if (!owner->id)
        vmt_os_thread_identify(owner);
    state->running = running;
    state->owner = owner;
    state->os_thread = owner->id;
    atomic_store_explicit(&state->cpu_clock, owner->cpu_clock, memory_order_relaxed);
    atomic_store_explicit(&state->timed, running && owner->has_cpu_clock, memory_order_relaxed);
    if (running) {
        vmt_sample_from_now(state);
        vmt_publish_cell(state);
    } else {
        atomic_store_explicit(&owner->cell, 0, memory_order_relaxed);
    }
    if (vmt_records(state, VMT_MODE_TRACE))
        vmt_emit_trace(state, VMT_STACK);
}

/* A context stays on this list even if it was freed, unloaded or moved away in mid-execution. */
static vmt_state *innermost(const struct vmt_os_thread *os_thread)
{
    vmt_state *state = os_thread->depth ? os_thread->executions[os_thread->depth - 1].state : NULL;
    if (!state || !vmt_registry_visit(state))
        return NULL;
    bool usable = !state->freed && !state->unloaded && state->owner == os_thread;
    vmt_state_unlock(state);
    return usable ? state : NULL;
}

static void run_innermost(struct vmt_os_thread *os_thread, bool running)
{
    struct vmt_site site = {.walkable = true};
    vmt_state *state = innermost(os_thread);
    if (!state)
        return;
    vmt_site_begin(state, &site);
    set_running(state, os_thread, running);
    vmt_site_end(state, &site);
}

/* Executions can be frequent, and only a trace or a check has a use for each one. */
static void emit_execution(vmt_state *state, enum vmt_type type, const char *name)
{
    struct vmt_record record;
    if (!(state->settings.mode & (VMT_MODE_TRACE | VMT_MODE_CHECK)))
        return;
    record.type = type;
    record.as.execute.name.text = name;
    if (type == VMT_EXECUTE_BEGIN)
        vmt_emit_begin(state, &record, false);
    else
        vmt_emit_end(state, &record);
}

void vmt_execution_begin(vmt_state *state, uint64_t thread, const char *name)
{
    struct vmt_site site = {.thread = thread, .walkable = true, .ask_tracers = true};
    struct vmt_os_thread *os_thread = &vmt_this_thread;
    struct vmt_execution *next = &os_thread->executions[os_thread->depth];
    bool repeats = os_thread->depth && next[-1].state == state;
    bool fits = !repeats && os_thread->depth < VMT_MAX_NESTING;
    if (fits)
        run_innermost(os_thread, false);
    vmt_site_begin(state, &site);
    if (fits) {
        *next = (struct vmt_execution){state, 0};
        os_thread->depth++;
        if (!state->executions)
            state->root_thread = thread;
        state->executions++;
    } else if (repeats && state->running) {
        /* If it is not running, the last execution ended on another OS thread: take its place. */
        next[-1].repeats++;
    }
    if (fits || repeats)
        set_running(state, os_thread, true);
    emit_execution(state, VMT_EXECUTE_BEGIN, name);
    vmt_site_end(state, &site);
}

/* Executions that lie inside the one that ends were left by a jump. */
static void pop_execution(struct vmt_os_thread *os_thread)
{
    vmt_state *state = os_thread->executions[--os_thread->depth].state;
    vmt_state_lock(state);
    state->executions--;
    if (state->owner == os_thread) {
        state->running = false;
        atomic_store_explicit(&state->timed, false, memory_order_relaxed);
    }
    vmt_state_release(state);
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
    struct vmt_site site = {.thread = thread, .walkable = true};
    struct vmt_os_thread *os_thread = &vmt_this_thread;
    unsigned depth = depth_of(os_thread, state);
    while (depth && os_thread->depth > depth)
        pop_execution(os_thread);
    bool repeats = depth && os_thread->executions[depth - 1].repeats;
    vmt_site_begin(state, &site);
    emit_execution(state, VMT_EXECUTE_END, name);
    if (repeats) {
        os_thread->executions[depth - 1].repeats--;
    } else if (depth) {
        os_thread->depth--;
        state->executions--;
        vmt_overlay_leave_execution(state);
        /* Whatever was unknown, a context outside every execution has no frames. */
        if (!state->executions && state->stacking && !state->engine.walk)
            vmt_pseudo_seed(state, 0, 0);
        set_running(state, os_thread, false);
    } else {
        state->running = false;
        atomic_store_explicit(&state->timed, false, memory_order_relaxed);
    }
    vmt_site_end(state, &site);
    if (depth && !repeats)
        run_innermost(os_thread, true);
}

void vmt_execution_abandon(vmt_state *state)
{
    struct vmt_os_thread *os_thread = &vmt_this_thread;
    bool any = false;
    for (unsigned depth; (depth = depth_of(os_thread, state)) != 0; any = true)
        while (os_thread->depth >= depth)
            pop_execution(os_thread);
    if (any) {
        atomic_store_explicit(&os_thread->cell, 0, memory_order_relaxed);
        run_innermost(os_thread, true);
    }
}

void vmt_execution_poll(void)
{
    vmt_state *state = innermost(&vmt_this_thread);
    if (state)
        vmt_site_poll(state);
}

void vmt_execution_after_fork(vmt_state *state)
{
    struct vmt_os_thread *os_thread = &vmt_this_thread;
    bool own = state->owner == os_thread;
    state->running = state->running && own;
    state->os_thread = own ? os_thread->id : 0;
    atomic_store_explicit(&state->cpu_clock, os_thread->cpu_clock, memory_order_relaxed);
    atomic_store_explicit(&state->timed, state->running && os_thread->has_cpu_clock,
                          memory_order_relaxed);
}
