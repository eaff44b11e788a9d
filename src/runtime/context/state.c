#include "runtime/context/state.h"

#include "runtime/context/no_calls.h"
#include "runtime/record/code.h"
#include "runtime/record/objects.h"

#include <sched.h>
#include <stdlib.h>

/* Tries for the lock: spinning, then yielding, then with naps that come to a quarter second. */
enum { SPINS = 900, YIELDS = 1000, NAPS = 3500 };

unsigned vmt_generation = 1;
static atomic_int leavers;

/* Takes as much of a structure as both its writer and this library know. */
static void copy_sized(void *to, size_t size, const void *from, size_t their_size)
{
    if (their_size >= size)
        memcpy(to, from, size);
    else
        memcpy(to, from, their_size);
}

static void join_parts(vmt_state *state)
{
    vmt_stack_init(&state->stack, state->context, &state->engine, &state->run);
    state->emitter.stack = &state->stack;
    state->emitter.run = &state->run;
    state->emitter.name = state->name;
    state->tracers.pseudo = &state->stack.pseudo;
    state->sampler.emitter = &state->emitter;
    state->signals.sampler = &state->sampler;
    state->signals.engine = &state->engine;
}

vmt_state *vmt_state_new(struct vmtap_context *context, const struct vmtap_engine *engine,
                         const struct vmtap_binary_ *binary)
{
    size_t length = vmt_text_length(context->name_);
    vmt_state *state = calloc(1, sizeof *state + length + 1);
    if (!state)
        return NULL;
    if (length)
        memcpy(state->name, context->name_, length);
    if (engine)
        copy_sized(&state->engine, sizeof state->engine, engine, engine->size);
    copy_sized(&state->tracers.binary, sizeof state->tracers.binary, binary, binary->size);
    state->context = context;
    state->fast.word = binary->word;
    state->fast.tracing = VMT_NEVER;
    join_parts(state);
    return state;
}

void vmt_state_free_parts(vmt_state *state)
{
    vmt_stream_close(state->fast.stream);
    vmt_objects_configure(&state->objects, state->context, &state->emitter, true);
    vmt_code_free(state->code);
    vmt_stack_free(&state->stack);
}

/*
 * The fork found another thread at a site, so any part may be half changed. They are all dropped
 * unfreed, and the context records no more.
 */
static bool take_over_from_parent(vmt_state *state)
{
    unsigned holder = atomic_load_explicit(&state->lock, memory_order_relaxed);
    if (!holder || holder == vmt_generation ||
        !atomic_compare_exchange_strong(&state->lock, &holder, vmt_generation))
        return false;
    memset(&state->run, 0, offsetof(vmt_state, tracers) - offsetof(vmt_state, run));
    memset(&state->sampler, 0, offsetof(vmt_state, engine) - offsetof(vmt_state, sampler));
    state->fast.tracing = VMT_NEVER;
    state->fast.stream = NULL;
    state->news = VMT_NEW_RECORDING;
    vmt_state_decline(state, VMT_FORBIDDEN);
    join_parts(state);
    return true;
}

/* Sleeps in the end, because a real-time thread would never yield to the holder. */
static bool wait_for_lock(vmt_state *state, bool may_give_up)
{
    unsigned tries = 0;
    while (!vmt_state_try_unranked(state) && !take_over_from_parent(state)) {
        if (tries == NAPS && may_give_up && leavers)
            return false;
        if (tries > YIELDS)
            vmt_nap(50 * VMT_MICROSECOND);
        else if (tries > SPINS)
            sched_yield();
        if (tries < NAPS)
            tries++;
    }
    return true;
}

void vmt_state_wait(vmt_state *state)
{
    wait_for_lock(state, false);
}

bool vmt_state_visit(vmt_state *state)
{
    /* All the visits of one exit wait only once for the same context. */
    static vmt_state *_Atomic stuck;
    if (VMT_TEST_BUILD)
        vmt_rank_enter(VMT_RANK_CONTEXT);
    if (vmt_state_try_unranked(state)) {
        if (atomic_load_explicit(&stuck, memory_order_relaxed) == state)
            stuck = NULL;
        return true;
    }
    if (!(leavers && stuck == state) && wait_for_lock(state, true))
        return true;
    stuck = state;
    if (VMT_TEST_BUILD)
        vmt_rank_leave(VMT_RANK_CONTEXT);
    return false;
}

void vmt_states_leaving(bool leaving)
{
    leavers += leaving ? 1 : -1;
}

void vmt_state_decline(vmt_state *state, enum vmt_life life)
{
    if (vmt_life_of(state) < life)
        atomic_store_explicit(&state->life, life, memory_order_relaxed);
}

static void announce(vmt_state *state, enum vmt_news news)
{
    if (state->news < news)
        state->news = news;
    atomic_store_explicit(&state->fast.tracing, VMT_NEVER, memory_order_relaxed);
    if (state->run.running && vmt_life_of(state) < VMT_UNLOADED)
        vmt_state_force_call(state);
}

void vmt_state_configure(vmt_state *state, const struct vmt_record_settings *settings,
                         uint64_t tick)
{
    static const struct vmt_record_settings none;
    if (vmt_life_of(state) != VMT_OPEN || vmt_lacks_calls(&state->engine, state->name, settings))
        settings = &none;
    if (state->emitter.settings.mode & VMT_MODE_SIGNAL)
        vmt_signals_release(&state->signals);
    /* The engine may be writing to its trace just now, so it closes that stream itself. */
    bool other = vmt_emitter_configure(&state->emitter, settings, state->fast.stream);
    if (state->run.running && settings->interval)
        vmt_sampler_restart(&state->sampler, tick);
    else
        vmt_sampler_forget_stack(&state->sampler);
    announce(state, other ? VMT_NEW_RECORDING : VMT_NEW_SETTINGS);
}

void vmt_state_distrust(vmt_state *state, bool thread_is_gone)
{
    vmt_stack_distrust(&state->stack, thread_is_gone);
    announce(state, VMT_NEW_SETTINGS);
}
