#include "runtime/context/site.h"

#include "runtime/record/code.h"
#include "runtime/record/emitter.h"
#include "runtime/record/objects.h"
#include "runtime/sample/sampler.h"
#include "runtime/sample/signals.h"
#include "runtime/stack/pseudo.h"
#include "runtime/stack/stack.h"
#include "runtime/tracers/publish.h"

#define REFRESH_PERIOD (5 * VMT_MILLISECOND)

static uint64_t semaphores_of(uint64_t word)
{
    union vmtap_word_bits bits = {word};
    bits.part.tick = 0;
    return bits.all;
}

static void ask_tracers(vmt_state *state, uint64_t word)
{
    uint64_t attached = state->forbidden || state->unloaded ? 0 : state->binary.enabled();
    state->semaphores_seen = semaphores_of(word);
    if (attached != state->attached.all) {
        state->attached.all = attached;
        state->announce_at = 0;
        state->changed = true;
    }
}

static bool needs_stack(const vmt_state *state)
{
    uint64_t modes = VMT_MODE_TRACE | (state->engine.walk ? 0 : VMT_MODE_TICK);
    /* Through a pause too, as no walker can tell the native addresses again. */
    return (state->settings.mode & VMT_MODE_SIGNAL) || vmt_records(state, modes) ||
           vmt_publish_needs_stack(state);
}

/* A check that begins in mid-stack, as after a fork, first hears of the frames that are there. */
static void replay_for_check(vmt_state *state, const struct vmt_site *site)
{
    struct vmt_walk_request request = {.entering = site->entering, .entering_thread = site->thread};
    struct vmt_walked walked;
    if (!vmt_walk(state, &request, &walked))
        return;
    for (size_t index = walked.count; index-- > 0;) {
        const struct vmtap_frame *frame = &walked.frames[index];
        bool has_parent = index + 1 < walked.count && frame[1].thread == frame->thread;
        struct vmt_record record = {
            .type = VMT_PROBE_FRAME,
            .as.probe = {
                frame->thread, frame->frame, has_parent ? frame[1].frame : 0, {frame->label}}};
        vmt_emit(state, &record, false);
    }
}

static void reconfigure(vmt_state *state, const struct vmt_site *site)
{
    bool joining = !state->joined;
    bool was_stacking = state->stacking;
    if (state->trace != state->stream) {
        vmt_stream_close(state->trace);
        state->trace = NULL;
    }
    if (state->word_was_zero)
        vmt_overlay_reset(state);
    state->stacking = needs_stack(state) && vmt_pseudo_create(state);
    if (state->stacking && (!was_stacking || state->word_was_zero))
        state->stale = true;
    state->changed = state->word_was_zero = false;
    state->joined = true;
    vmt_publish_cell(state);
    vmt_objects_configure(state, joining);
    if (joining)
        vmt_code_replay(state);
    if (joining && site->walkable && vmt_records(state, VMT_MODE_CHECK))
        replay_for_check(state, site);
    if (state->paused_at)
        vmt_emit_trace(state, VMT_STACK);
}

void vmt_site_begin(vmt_state *state, struct vmt_site *site)
{
    vmt_state_lock(state);
    /* Pairs with the release of the tick, so that its time is the one that is read. */
    site->word = __atomic_load_n(&state->word->bits.all, __ATOMIC_ACQUIRE);
    if (site->ask_tracers || state->attached.all ||
        semaphores_of(site->word) != state->semaphores_seen)
        ask_tracers(state, site->word);
    if (state->changed)
        reconfigure(state, site);
    if (state->signals)
        vmt_signals_drain(state);
    if (!site->walkable)
        return;
    if (state->stacking && state->stale)
        vmt_pseudo_seed(state, site->thread, site->entering);
    vmt_sample_answer(state, site->thread, site->entering);
}

static void refresh_counters(vmt_state *state, bool anyway)
{
    uint64_t tick_time = VMTAP_LOAD_(state->word->tick_time);
    if (state->engine.refresh && (anyway || tick_time >= state->refresh_at)) {
        state->refresh_at = tick_time + REFRESH_PERIOD;
        state->engine.refresh(state->context);
    }
}

/* Uses the word as the site first read it, so that a tick which came since is not hidden. */
static void set_thresholds(vmt_state *state, const struct vmt_site *site)
{
    uint64_t word = site->word;
    uint64_t quiet = VMT_NEVER;
    uint64_t pushing = VMT_NEVER;
    uint64_t tracing = VMT_NEVER;
    if ((state->attached.all && !vmt_heartbeat_runs()) || vmt_records(state, VMT_MODE_CHECK)) {
        /* Every site must call. */
    } else if (!vmt_records(state, VMT_MODE_TRACE)) {
        if (!state->stacking)
            quiet = word;
        else if (vmt_pseudo_is_plain(state))
            pushing = word;
    } else if (state->stacking && state->stream && vmt_pseudo_is_plain(state)) {
        state->trace = state->stream;
        state->clock = state->settings.clock;
        tracing = word;
    }
    VMTAP_STORE_(state->context->quiet, quiet);
    VMTAP_STORE_(state->context->pushing, pushing);
    atomic_store_explicit(&state->tracing, tracing, memory_order_relaxed);
}

void vmt_site_end(vmt_state *state, const struct vmt_site *site)
{
    bool announce = false;
    if (site->walkable) {
        announce = state->attached.all && vmt_publish_if_due(state);
        if (announce || state->settings.spool)
            refresh_counters(state, announce);
        set_thresholds(state, site);
        if (state->settings.signal_interval)
            vmt_signals_arm(state);
    } else if (state->stacking && state->stale) {
        vmt_summon(state);
    }
    vmt_state_unlock(state);
    if (announce)
        vmt_publish_unlocked(state, site->thread);
}

void vmt_site_poll(vmt_state *state)
{
    struct vmt_site site = {.walkable = true, .ask_tracers = true};
    vmt_site_begin(state, &site);
    if (vmt_records(state, VMT_MODE_TRACE))
        vmt_emit_trace(state, VMT_STACK);
    if (state->settings.spool)
        refresh_counters(state, true);
    vmt_site_end(state, &site);
}
