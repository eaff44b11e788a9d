#include "runtime/control/tick.h"

#include "runtime/context/interrupt.h"
#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/context/words.h"
#include "runtime/control/signaller.h"
#include "runtime/os/random.h"
#include "runtime/record/shared.h"

#include <stdio.h>

/* A tick is late once it has missed its time by this much, and by a quarter of the interval. */
#define LATE (500 * VMT_MICROSECOND)
/* Less lateness than this in all is no cause for a warning, however short the run. */
#define WORTH_A_WARNING (250 * VMT_MILLISECOND)

static struct {
    _Alignas(64) uint64_t last, due;
    uint64_t metered_at;
    uint64_t mean_gap; /* the interval, or more where samples would take too much of the time */
    uint64_t random;
    uint64_t active, late; /* time in which some thread was in an engine, and the late part */
    bool warned;
} ticks;

uint64_t vmt_tick_restart(uint64_t now)
{
    ticks.last = now;
    ticks.metered_at = 0;
    ticks.mean_gap = vmt_registry_settings()->interval;
    ticks.random = vmt_random_seed(now);
    return ticks.due = now + ticks.mean_gap;
}

void vmt_tick_forget(void)
{
    ticks.active = ticks.late = 0;
    ticks.warned = false;
}

static void meter_threads(const struct vmt_record_settings *settings, uint64_t now,
                          uint64_t late_gap)
{
    uint64_t depth = UINT64_MAX;
    bool any = false;
    for (struct vmt_os_thread *thread = NULL; (thread = vmt_os_thread_next(thread));) {
        if (settings->mode & VMT_MODE_SIGNAL) {
            any |= vmt_signaller_tick(thread, now, late_gap, &ticks.random);
        } else if (vmt_meter_tick(&thread->meter, now, late_gap)) {
            uint64_t own = atomic_load_explicit(&thread->meter.depth, memory_order_relaxed);
            depth = own < depth ? own : depth;
            any = true;
        }
    }
    uint64_t least = depth == UINT64_MAX ? 0 : vmt_sampler_least_gap(depth);
    ticks.mean_gap = least > settings->interval ? least : settings->interval;
    if (any && ticks.metered_at) {
        ticks.active += now - ticks.metered_at;
        ticks.late += late_gap;
    }
    ticks.metered_at = now;
}

static void tick_at(uint64_t now)
{
    const struct vmt_record_settings *settings = vmt_registry_settings();
    bool signals = settings->mode & VMT_MODE_SIGNAL;
    bool late = now > ticks.due + LATE + ticks.mean_gap / 4;
    if (signals)
        vmt_words_set_time(now);
    if (signals || late || settings->interval >= 2 * VMT_METER_PERIOD ||
        now - ticks.metered_at >= VMT_METER_PERIOD)
        meter_threads(settings, now, late ? now - ticks.last : 0);
    if (!signals) {
        vmt_words_set_time(now);
        vmt_words_tick();
        vmt_interrupt_engines();
    }
    ticks.last = now;
}

/* The jitter keeps the ticks out of step with a workload whose period is the interval. */
uint64_t vmt_tick(void)
{
    uint64_t now = vmt_now();
    tick_at(now);
    uint64_t mean = ticks.mean_gap;
    uint64_t gap = mean / 2 + vmt_random_below(&ticks.random, mean | 1);
    return ticks.due = now - ticks.due > mean / 4 ? now + gap : ticks.due + gap;
}

void vmt_tick_out_of_turn(void)
{
    tick_at(vmt_now());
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
