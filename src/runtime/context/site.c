#include "runtime/context/site.h"

#include "runtime/check/checking.h"
#include "runtime/context/counter.h"
#include "runtime/context/heartbeat.h"
#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/os/log.h"
#include "runtime/record/code.h"
#include "runtime/record/objects.h"
#include "runtime/sample/rest.h"

#define REFRESH_PERIOD (5 * VMT_MILLISECOND)

static bool runs_here(const vmt_state *state)
{
    return state->run.running && state->run.owner == &vmt_this_thread;
}

static uint64_t tick_time(const vmt_state *state)
{
    return VMTAP_LOAD_(state->fast.word->tick_time);
}

static bool needs_stack(const vmt_state *state)
{
    const struct vmt_record_settings *settings = &state->emitter.settings;
    uint64_t modes = VMT_MODES_WITH_CALLS | (state->engine.walk ? 0 : VMT_MODE_TICK);
    /* Through a pause too, as no walker can tell the native addresses again. */
    return (settings->mode & VMT_MODE_SIGNAL) || vmt_records(settings, modes) ||
           vmt_tracers_need_stack(&state->tracers);
}

static void seed_if_needed(vmt_state *state, const struct vmt_event_site *site)
{
    if (site->walkable && state->stack.pseudo.status == VMT_STACK_NEEDS_SEED &&
        !(state->engine.flags & VMTAP_NO_CALL_SITES))
        vmt_pseudo_seed(&state->stack.pseudo, site->thread, site->entering);
}

__attribute__((noinline)) static void take_news(vmt_state *state, const struct vmt_event_site *site)
{
    struct vmt_emitter *emitter = &state->emitter;
    bool joining = state->news == VMT_NEW_RECORDING;
    state->news = VMT_NO_NEWS;
    if (state->fast.stream != emitter->stream) {
        vmt_stream_close(state->fast.stream);
        state->fast.stream = NULL;
    }
    /* Outside an execution its records belong to the calling thread, which a fork may have made. */
    if (joining && !state->run.executions && vmt_this_thread.id)
        state->run.os_thread = vmt_this_thread.id;
    vmt_pseudo_keep(&state->stack.pseudo, needs_stack(state));
    seed_if_needed(state, site);
    if (runs_here(state))
        vmt_publish_cell(&state->tracers, &vmt_this_thread.cell);
    vmt_objects_configure(&state->objects, state->context, emitter, joining);
    if (joining) {
        state->refresh.done_at = tick_time(state) - REFRESH_PERIOD;
        vmt_code_replay(state->code, emitter, vmt_life_of(state) == VMT_OPEN);
    }
    if (emitter->paused_at)
        vmt_emit_trace(emitter, VMT_STACK);
}

static inline void catch_up(vmt_state *state, struct vmt_event_site *site)
{
    struct vmt_tracers *tracers = &state->tracers;
    const struct vmt_record_settings *settings = &state->emitter.settings;
    vmt_state_lock(state);
    if (state->emitter.trace.lent)
        vmt_trace_take_back(&state->emitter.trace);
    /* Pairs with the release of the tick, so that its time is the one that is read. */
    site->word = __atomic_load_n(&state->fast.word->bits.all, __ATOMIC_ACQUIRE);
    if ((site->ask_tracers || tracers->attached.all ||
         vmt_semaphores_of(site->word) != tracers->semaphores_seen) &&
        vmt_tracers_look(tracers, site->word, vmt_life_of(state) == VMT_OPEN) && !state->news)
        state->news = VMT_NEW_SETTINGS;
    if (state->news)
        take_news(state, site);
    if (tracers->attached.all)
        site->now = vmt_now();
    seed_if_needed(state, site);
    if (settings->spool)
        vmt_rest_notice_site();
    if (!settings->interval)
        return;
    if (settings->mode & VMT_MODE_SIGNAL)
        vmt_signals_before_event(&state->signals);
    else if (site->walkable && state->run.running && !settings->paused)
        vmt_sampler_answer(&state->sampler, tick_time(state), site->thread, site->entering);
}

static bool is_refresh_due(const vmt_state *state, const struct vmt_event_site *site)
{
    if (state->tracers.attached.all && vmt_publish_is_due(&state->tracers, site->now))
        return true;
    return state->emitter.settings.spool &&
           (site->callbacks == VMT_REFRESH_NOW ||
            tick_time(state) - state->refresh.done_at >= REFRESH_PERIOD);
}

/*
 * The host's code runs with no lock held and before the event, while the stack is whole. It may
 * call vmtap, so the site then begins again.
 */
__attribute__((noinline)) static void call_host(vmt_state *state, struct vmt_event_site *site)
{
    bool refresh =
        state->engine.refresh && !state->refresh.under_way && is_refresh_due(state, site);
    if (!refresh && !vmt_log_waits())
        return;
    uint64_t now = site->now;
    if (refresh)
        state->refresh = (struct vmt_refresh){tick_time(state), true};
    vmt_state_unlock(state);
    VMT_ASSERT(!vmt_ranks_held());
    if (refresh)
        state->engine.refresh(state->context);
    vmt_log_deliver();
    catch_up(state, site);
    if (refresh)
        state->refresh.under_way = false;
    site->now = now ? now : site->now;
}

void vmt_site_begin(vmt_state *state, struct vmt_event_site *site)
{
    catch_up(state, site);
    if ((site->word || state->tracers.attached.all || vmt_log_waits()) && site->callbacks)
        call_host(state, site);
}

static void lend_stream(vmt_state *state)
{
    struct vmt_emitter *emitter = &state->emitter;
    state->fast.stream = emitter->stream;
    vmt_trace_lend(&emitter->trace, emitter->stream, &state->stack.pseudo, &emitter->settings);
}

/* Uses the word as the site first read it, so that a tick which came since is not hidden. */
static void set_thresholds(vmt_state *state, uint64_t word)
{
    const struct vmt_record_settings *settings = &state->emitter.settings;
    const struct vmt_pseudo *pseudo = &state->stack.pseudo;
    uint64_t quiet = VMT_NEVER;
    uint64_t pushing = VMT_NEVER;
    uint64_t tracing = VMT_NEVER;
    state->emitter.trace.taken_back = NULL;
    if ((state->tracers.attached.all && !vmt_heartbeat_runs()) || vmt_checking) {
        /* Every site must call. */
    } else if (!vmt_records(settings, VMT_MODES_WITH_CALLS)) {
        if (!vmt_pseudo_is_kept(pseudo))
            quiet = word;
        else if (vmt_pseudo_is_plain(pseudo))
            pushing = word;
    } else if (state->run.executions && state->emitter.stream && vmt_pseudo_is_whole(pseudo)) {
        /* Only inside an execution, so that the timer may rest the stream of an idle context. */
        lend_stream(state);
        tracing = word;
        pushing = word ^ VMTAP_TRACING_;
    }
    VMTAP_STORE_(state->context->quiet, quiet);
    VMTAP_STORE_(state->context->pushing, pushing);
    atomic_store_explicit(&state->fast.tracing, tracing, memory_order_relaxed);
}

__attribute__((noinline)) static void end_with_tracer(vmt_state *state,
                                                      const struct vmt_event_site *site)
{
    bool due = runs_here(state) && vmt_publish(&state->tracers, &vmt_this_thread.cell, site->now);
    bool counters = state->tracers.attached.part.counter__value;
    set_thresholds(state, site->word);
    vmt_state_unlock(state);
    if (!due || vmt_ranks_held() >= VMT_RANK_REGISTRY)
        return;
    vmt_registry_lock();
    vmt_heartbeat_keep();
    if (counters)
        vmt_counters_fire(state, site->thread);
    vmt_registry_unlock();
}

void vmt_site_end(vmt_state *state, const struct vmt_event_site *site)
{
    if (!site->walkable) {
        if (state->stack.pseudo.status == VMT_STACK_NEEDS_SEED)
            vmt_state_force_call(state);
        if (atomic_load_explicit(&state->fast.tracing, memory_order_relaxed) == site->word &&
            state->run.executions && vmt_pseudo_is_whole(&state->stack.pseudo))
            lend_stream(state);
        vmt_state_unlock(state);
        return;
    }
    if (vmt_records(&state->emitter.settings, VMT_MODE_SIGNAL) && runs_here(state)) {
        vmt_signals_prepare(&state->signals);
        if (!vmt_this_thread.target.sleeps)
            vmt_signals_count_sleeps(&vmt_this_thread.target);
    }
    if (state->tracers.attached.all) {
        end_with_tracer(state, site);
        return;
    }
    set_thresholds(state, site->word);
    vmt_state_unlock(state);
}

void vmt_site_poll(vmt_state *state, enum vmt_callbacks callbacks)
{
    struct vmt_event_site site = {.walkable = true, .ask_tracers = true, .callbacks = callbacks};
    vmt_site_begin(state, &site);
    if (vmt_records(&state->emitter.settings, VMT_MODES_WITH_CALLS))
        vmt_emit_trace(&state->emitter, VMT_STACK);
    vmt_site_end(state, &site);
}
