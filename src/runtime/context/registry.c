#include "runtime/context/registry.h"

#include "runtime/record/emitter.h"
#include "runtime/sample/sampler.h"
#include "runtime/sample/signals.h"

#include <sched.h>

struct vmt_registry vmt_registry = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Sleeps in the end, because a real-time thread would never yield to the holder. */
static void back_off(unsigned tries)
{
    if (tries > 1000)
        nanosleep(&(struct timespec){.tv_nsec = 50 * VMT_MICROSECOND}, NULL);
    else if (tries > 900)
        sched_yield();
}

void vmt_wait_for_lock(vmt_state *state)
{
    for (unsigned tries = 0; !vmt_try_lock(state); tries += tries < UINT16_MAX)
        back_off(tries);
}

bool vmt_registry_visit(vmt_state *state)
{
    for (unsigned tries = 0; !vmt_try_lock(state); tries += tries < UINT16_MAX) {
        if (tries > 5000 && vmt_registry.exiting)
            return false;
        back_off(tries);
    }
    return true;
}

static void write_word(volatile struct vmtap_word *word, uint16_t tick)
{
    VMTAP_STORE_(word->tick_time, vmt_registry.tick_time);
    /* Keeps the time before the tick, for the acquire in the site that sees the tick. */
    __atomic_store_n(&word->bits.part.tick, tick, __ATOMIC_RELEASE);
}

static void write_words(void)
{
    for (size_t index = 0; index < vmt_registry.binary_count; index++)
        write_word(vmt_registry.binaries[index].word, vmt_registry.tick);
}

void vmt_registry_tick(uint64_t time)
{
    if (time > vmt_registry.tick_time)
        vmt_registry.tick_time = time;
    vmt_registry.tick = vmt_registry.tickers ? vmt_registry.tick % (UINT16_MAX - 1) + 1 : 0;
    write_words();
}

void vmt_registry_set_ticker(enum vmt_ticker ticker, bool on)
{
    bool was_ticking = vmt_registry.tickers != 0;
    vmt_registry.tickers = on ? vmt_registry.tickers | ticker : vmt_registry.tickers & ~ticker;
    vmt_registry_tick(0);
    if (!was_ticking || vmt_registry.tickers)
        return;
    for (vmt_state *state = vmt_registry.first; state; state = state->next) {
        if (vmt_registry_visit(state)) {
            state->word_was_zero = state->changed = true;
            vmt_summon(state);
            vmt_state_unlock(state);
        }
    }
}

int vmt_registry_add(vmt_state *state)
{
    size_t index = 0;
    while (index < vmt_registry.binary_count && vmt_registry.binaries[index].word != state->word)
        index++;
    if (index == VMT_MAX_BINARIES)
        return -1;
    bool is_new = index == vmt_registry.binary_count;
    if (is_new) {
        vmt_registry.binaries[vmt_registry.binary_count++] = state->binary;
        write_word(state->word, vmt_registry.tick);
    }
    state->next = vmt_registry.first;
    if (state->next)
        state->next->previous = state;
    vmt_registry.first = state;
    return is_new;
}

void vmt_registry_remove(vmt_state *state)
{
    *(state->previous ? &state->previous->next : &vmt_registry.first) = state->next;
    if (state->next)
        state->next->previous = state->previous;
}

void vmt_registry_remove_binary(volatile struct vmtap_word *word)
{
    for (size_t index = 0; index < vmt_registry.binary_count; index++)
        if (vmt_registry.binaries[index].word == word)
            vmt_registry.binaries[index] = vmt_registry.binaries[--vmt_registry.binary_count];
    write_word(word, 0);
}

void vmt_registry_apply(vmt_state *state)
{
    bool excluded = state->forbidden || state->unloaded || state->freed;
    struct vmt_settings settings = excluded ? (struct vmt_settings){0} : vmt_registry.settings;
    vmt_signals_release(state);
    if (settings.spool != state->settings.spool) {
        /* The engine may be writing to its trace just now, so it closes that stream itself. */
        if (state->stream != state->trace)
            vmt_stream_close(state->stream);
        state->stream = NULL;
        vmt_spool_release(state->settings.spool);
        if (settings.spool)
            settings.spool->references++;
        state->joined = false;
        state->paused_at = 0;
        state->spans = 0;
    } else if (settings.paused && !state->paused_at && (settings.mode & VMT_MODE_TRACE)) {
        state->paused_at = settings.since;
    }
    state->settings = settings;
    state->changed = true;
    if (!state->unloaded)
        vmt_sample_from_now(state);
    vmt_summon(state);
}

void vmt_registry_publish(const struct vmt_settings *settings)
{
    if (settings->spool != vmt_registry.settings.spool) {
        vmt_stream_close(vmt_registry.shared);
        vmt_registry.shared = NULL;
    }
    vmt_registry.settings = *settings;
    if (settings->spool)
        vmt_registry_set_ticker(VMT_RECORDER, true);
    for (vmt_state *state = vmt_registry.first; state; state = state->next) {
        if (vmt_registry_visit(state)) {
            vmt_registry_apply(state);
            vmt_state_unlock(state);
        }
    }
    if (!settings->spool)
        vmt_registry_set_ticker(VMT_RECORDER, false);
}

void vmt_registry_emit(vmt_state *state, struct vmt_record *record, uint64_t *stream)
{
    struct vmt_spool *spool = vmt_registry.settings.spool;
    if (!spool || vmt_registry.settings.paused || !vmt_registry_visit(state))
        return;
    *stream = vmt_emit_stream(state) ? state->stream->number : 0;
    vmt_state_unlock(state);
    if (!*stream)
        return;
    if (!vmt_registry.shared)
        vmt_registry.shared = vmt_stream_open(spool, 0, NULL);
    record->time = vmt_clock_now(&vmt_registry.settings.clock);
    if (vmt_registry.shared)
        vmt_stream_put(vmt_registry.shared, record, NULL);
    else
        spool->dropped_events++;
}
