#include "runtime/control/settle.h"

#include "runtime/context/counter.h"
#include "runtime/context/execution.h"
#include "runtime/context/registry.h"
#include "runtime/sample/sampler.h"
#include "runtime/sample/signals.h"

static void visit_all(bool final, bool all_counters)
{
    vmt_registry_lock();
    for (vmt_state *state = vmt_registry.first; state; state = state->next) {
        /* A context that holds its lock is at a site, and needs no help. */
        if (final ? vmt_registry_visit(state) : vmt_try_lock(state)) {
            vmt_sample_remotely(state, final);
            if (state->settings.signal_interval)
                vmt_signals_tend(state, final);
            vmt_state_unlock(state);
        }
        vmt_counters_record(state, all_counters);
    }
    if (vmt_registry.settings.mode & VMT_MODE_NATIVE)
        vmt_signals_note_modules();
    vmt_registry_unlock();
}

void vmt_settle_routinely(bool all_counters)
{
    visit_all(false, all_counters);
}

void vmt_settle(bool final)
{
    vmt_registry_lock();
    bool recording = vmt_registry.settings.spool != NULL;
    if (recording)
        vmt_registry_tick(vmt_now());
    vmt_registry_unlock();
    if (recording) {
        vmt_execution_poll();
        visit_all(final, true);
    }
}
