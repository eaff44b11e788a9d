#include "runtime/control/chores.h"

#include "runtime/context/counter.h"
#include "runtime/context/entered.h"
#include "runtime/context/execution.h"
#include "runtime/context/interrupt.h"
#include "runtime/context/registry.h"
#include "runtime/context/words.h"
#include "runtime/control/tick.h"
#include "runtime/sample/modules.h"
#include "runtime/sample/rest.h"

/* How many contexts a routine visits in turn; more while idle ones hold the spool's blocks, or
 * routines are seldom. */
enum { TURNS = 64, MANY_TURNS = 1024 };

#define IDLE (10 * VMT_MILLISECOND)

static void answer_for(vmt_state *state, struct vmt_os_thread *thread, bool final)
{
    uint64_t tick = vmt_words_time();
    if (state->emitter.settings.mode & VMT_MODE_SIGNAL) {
        vmt_signals_catch_up(&state->signals, &thread->target, final);
    } else if (vmt_records(&state->emitter.settings, VMT_MODE_TICK) &&
               tick > state->sampler.mark.time) {
        /* The tick has 16 bits: a context that misses it for long could see its old value again. */
        vmt_state_force_call(state);
        /* The engine appends to a coarse trace with no lock, so nobody else may. */
        if (state->emitter.settings.mode & VMT_MODE_COARSE)
            return;
        vmt_sampler_answer_remotely(&state->sampler, tick);
        if (final)
            vmt_sampler_give_up(&state->sampler, tick);
    }
}

static void visit_running(uint64_t now, bool final)
{
    for (struct vmt_os_thread *thread = NULL; (thread = vmt_os_thread_next(thread));) {
        /* A context that holds its lock is at a site, and needs no help. */
        vmt_state *state = vmt_os_thread_lock_running(thread, final);
        if (state) {
            answer_for(state, thread, final);
            vmt_state_unlock(state);
            vmt_counters_record(state, now, false);
        }
    }
}

static void visit_any(vmt_state *state, uint64_t now, bool crowded, bool all_counters)
{
    const struct vmt_record_settings *settings = vmt_registry_settings();
    vmt_counters_record(state, now, all_counters);
    if (!(crowded || (settings->mode & VMT_MODE_SIGNAL)) || !vmt_state_try_lock(state))
        return;
    if (!state->run.running && (state->emitter.settings.mode & VMT_MODE_SIGNAL))
        vmt_signals_catch_up(&state->signals, NULL, false);
    if (crowded && !state->run.executions)
        vmt_emitter_rest(&state->emitter, now - IDLE);
    vmt_state_unlock(state);
}

static void note_modules(void)
{
    const struct vmt_record_settings *settings = vmt_registry_settings();
    if (settings->mode & VMT_MODE_NATIVE)
        vmt_modules_record(settings->spool);
}

static void visit_in_turn(uint64_t now, bool seldom)
{
    bool crowded = vmt_spool_is_crowded(vmt_registry_settings()->spool);
    vmt_state *state = vmt_registry_next_in_turn();
    if (!state)
        state = vmt_registry_next_in_turn();
    for (int left = crowded || seldom ? MANY_TURNS : TURNS; state;) {
        visit_any(state, now, crowded, false);
        state = --left ? vmt_registry_next_in_turn() : NULL;
    }
}

static void visit_all(uint64_t now)
{
    for (vmt_state *state = NULL; (state = vmt_registry_next(state));)
        visit_any(state, now, false, true);
}

void vmt_chores_tidy(uint64_t now, bool all)
{
    vmt_registry_lock();
    if (vmt_registry_settings()->spool && all) {
        visit_all(now);
    } else if (vmt_registry_settings()->spool) {
        for (struct vmt_os_thread *thread = NULL; (thread = vmt_os_thread_next(thread));) {
            vmt_state *state = atomic_load_explicit(&thread->running, memory_order_acquire);
            if (state && vmt_life_of(state) == VMT_OPEN)
                vmt_counters_record(state, now, false);
        }
        visit_in_turn(now, false);
    }
    vmt_registry_unlock();
}

void vmt_chores_routine(uint64_t now, bool seldom)
{
    vmt_registry_lock();
    const struct vmt_record_settings *settings = vmt_registry_settings();
    vmt_entered_adopt_all();
    visit_running(now, false);
    visit_in_turn(now, seldom);
    note_modules();
    /* Where the sampler does not tick the words, engines must still be asked to refresh. */
    if (!(settings->mode & VMT_MODE_TICK) && !settings->paused) {
        if (!settings->interval)
            vmt_words_set_time(now);
        vmt_words_tick();
        vmt_interrupt_engines();
    }
    vmt_registry_unlock();
}

void vmt_chores_complete(bool final, bool own_site)
{
    vmt_registry_lock();
    bool recording = vmt_records(vmt_registry_settings(), VMT_ANY_MODE);
    if (vmt_records(vmt_registry_settings(), VMT_MODE_TICK))
        vmt_tick_out_of_turn();
    else if (vmt_records(vmt_registry_settings(), VMT_MODE_SIGNAL))
        vmt_rest_break(false);
    vmt_registry_unlock();
    if (!recording)
        return;
    if (own_site)
        vmt_execution_poll(VMT_NO_CALLBACKS);
    vmt_registry_lock();
    uint64_t now = vmt_now();
    visit_running(now, final);
    visit_all(now);
    note_modules();
    vmt_registry_unlock();
}
