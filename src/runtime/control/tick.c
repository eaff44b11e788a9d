#include "runtime/control/tick.h"

#include "runtime/context/interrupt.h"
#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/context/words.h"
#include "runtime/control/signaller.h"
#include "runtime/record/shared.h"
#include "runtime/sample/rest.h"

#include <stdio.h>

/* Less lateness than this in all is no cause for a warning, however short the run. */
#define WORTH_A_WARNING (250 * VMT_MILLISECOND)

static struct {
    /* Its mean is the interval, or more where samples would take too much of the time. */
    _Alignas(64) struct vmt_pace pace;
    uint64_t metered_at;
    uint64_t active, late; /* time in which some thread was in an engine, and the late part */
    bool warned;
} ticks;

uint64_t vmt_tick_restart(uint64_t now)
{
    ticks.metered_at = 0;
    vmt_pace_start(&ticks.pace, now, vmt_registry_settings()->interval);
    return ticks.pace.due;
}

void vmt_tick_forget(void)
{
    ticks.active = ticks.late = 0;
    ticks.warned = false;
}

static void meter_threads(const struct vmt_record_settings *settings, uint64_t now,
                          uint64_t late_gap, bool routine)
{
    uint64_t depth = UINT64_MAX;
    bool any = false;
    for (struct vmt_os_thread *thread = NULL; (thread = vmt_os_thread_next(thread));) {
        if (settings->mode & VMT_MODE_SIGNAL) {
            any |= vmt_signaller_tick(thread, now, late_gap, &ticks.pace.random);
        } else if ((routine && !late_gap && vmt_meter_coast(&thread->meter, now)) ||
                   vmt_meter_tick(&thread->meter, now, late_gap)) {
            uint64_t own = atomic_load_explicit(&thread->meter.depth, memory_order_relaxed);
            depth = own < depth ? own : depth;
            any = true;
        }
    }
    uint64_t least = depth == UINT64_MAX ? 0 : vmt_sampler_least_gap(depth);
    ticks.pace.mean = least > settings->interval ? least : settings->interval;
    if (any && ticks.metered_at) {
        ticks.active += now - ticks.metered_at;
        ticks.late += late_gap;
    }
    ticks.metered_at = now;
}

static void tick_at(uint64_t now, bool routine)
{
    const struct vmt_record_settings *settings = vmt_registry_settings();
    bool signals = settings->mode & VMT_MODE_SIGNAL;
    uint64_t late_gap = vmt_pace_late_gap(&ticks.pace, now);
    if (signals)
        vmt_words_set_time(now);
    if (signals || late_gap || settings->interval >= 2 * VMT_METER_PERIOD ||
        now - ticks.metered_at >= VMT_METER_PERIOD)
        meter_threads(settings, now, late_gap, routine);
    if (!signals) {
        vmt_words_set_time(now);
        vmt_words_tick();
        vmt_interrupt_engines();
    }
}

uint64_t vmt_tick(void)
{
    uint64_t now = vmt_now();
    tick_at(now, true);
    vmt_pace_tick(&ticks.pace, now);
    return ticks.pace.due;
}

void vmt_tick_out_of_turn(void)
{
    uint64_t now = vmt_now();
    tick_at(now, false);
    ticks.pace.last = now;
}

static bool any_context_runs(void)
{
    for (struct vmt_os_thread *thread = NULL; (thread = vmt_os_thread_next(thread));)
        if (atomic_load_explicit(&thread->running, memory_order_relaxed))
            return true;
    return false;
}

bool vmt_tick_rest(void)
{
    const struct vmt_record_settings *settings = vmt_registry_settings();
    bool samples = settings->interval && !settings->paused;
    /* Native frames change with no site. */
    if (vmt_records(settings, VMT_MODE_NATIVE) && any_context_runs())
        return false;
    if (!vmt_rest_begin(samples ? vmt_pace_phase(&ticks.pace) : (struct vmt_tick_phase){0}))
        return false;
    ticks.pace.due = UINT64_MAX / 2;
    return true;
}

bool vmt_tick_at_rest(void)
{
    const struct vmt_record_settings *settings = vmt_registry_settings();
    if (!settings->interval || settings->paused || !any_context_runs())
        return false;
    /* It stays behind any tick that the end of the rest could make believe. */
    uint64_t lag = settings->mode & VMT_MODE_SIGNAL ? 0 : 3 * ticks.pace.mean / 2;
    uint64_t now = vmt_now();
    ticks.metered_at = 0;
    if (now > ticks.pace.last + lag && !vmt_rest_is_broken())
        tick_at(ticks.pace.last = now - lag, false);
    return true;
}

uint64_t vmt_tick_wake(void)
{
    ticks.metered_at = 0;
    vmt_rest_end(&ticks.pace);
    return ticks.pace.due;
}

void vmt_tick_warn_if_late(void)
{
    char text[200];
    if (ticks.warned || ticks.late < WORTH_A_WARNING || ticks.late < ticks.active / 4)
        return;
    ticks.warned = true;
    snprintf(text, sizeof text,
             "the sampler's timer was late for %u%% of the time, as on a busy CPU, under a quota "
             "or in a stop; short calls may be missed",
             (unsigned)(ticks.late / (ticks.active / 100 + 1)));
    vmt_shared_warn(vmt_registry_settings(), text);
}
