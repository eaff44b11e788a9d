#include "runtime/sample/signals.h"

#ifdef VMT_SIGNALS

#include "runtime/context/os_thread.h"
#include "runtime/os/alarm.h"
#include "runtime/record/emitter.h"
#include "runtime/sample/capture.h"
#include "runtime/sample/modules.h"

#include <stdlib.h>
#include <unistd.h>

/* What the program gets between two signals, however short the interval. */
#define LEAST_GAP (25 * VMT_MICROSECOND)
/* A signal that is later than this was held up, and the timer thread looks for the cause. */
#define OVERDUE (20 * VMT_MILLISECOND)
/* A context that has been idle for this long gives up its timer and its memory. */
#define IDLE VMT_SECOND

struct vmt_signals {
    struct vmt_alarm *alarm;
    struct vmt_captures *captures;
    pid_t process;
    uint64_t os_thread;
    bool dormant; /* the last signal found the context idle, so no other was asked for */
    uint64_t random;
    uint64_t accounted, due;
    uint64_t cpu, cpu_read_at;
};

enum problem { BLOCKED, TAKEN, NO_TIMER, NO_LINES };

static const char *const problems[] = {
    [BLOCKED] = "the program blocks SIGURG, which the signal sampler needs; that time is "
                "[not sampled]",
    [TAKEN] = "the program replaced the signal sampler's handler for SIGURG; the time since is "
              "[not sampled]. Set that handler before recording starts",
    [NO_TIMER] = "the signal sampler got no timer or no memory for a context; its time is "
                 "[not sampled]",
    [NO_LINES] = "an engine cannot tell source lines, so its samples have none",
};

static atomic_uint problems_told;

static void tell(vmt_state *state, enum problem problem)
{
    if (atomic_fetch_or(&problems_told, 1U << problem) >> problem & 1)
        return;
    vmt_log("%s", problems[problem]);
    struct vmt_record note = {
        .type = VMT_NOTE, .text = problems[problem], .count = strlen(problems[problem])};
    vmt_emit(state, &note, false);
}

static struct vmt_record sample_of(uint64_t from, uint64_t to, uint64_t wait)
{
    return (struct vmt_record){.type = VMT_SAMPLE,
                               .time = to,
                               .as.sample = {to - from, wait < to - from ? wait : to - from}};
}

static void take_sample(vmt_state *state, uint64_t now, const void *interrupted)
{
    struct vmt_signals *signals = state->signals;
    uint64_t cpu = vmt_read_clock(CLOCK_THREAD_CPUTIME_ID);
    uint64_t ran = cpu - signals->cpu, passed = now - signals->cpu_read_at;
    /* The stack has moved on since a signal that was blocked fell due. */
    bool late = vmt_alarm_was_blocked(interrupted);
    signals->cpu = cpu;
    signals->cpu_read_at = now;
    if (now <= signals->accounted)
        return;
    /* The two clocks are not read at one instant, so a small difference is no waiting. */
    struct vmt_record sample =
        sample_of(signals->accounted, now, passed > ran + LEAST_GAP ? passed - ran : 0);
    if ((!late && vmt_capture(signals->captures, state, &sample, interrupted)) ||
        vmt_capture_nothing(signals->captures, &sample))
        signals->accounted = now;
}

/* A context that is locked is in mid-event, and its stack may be half changed. */
static uint64_t ring(void *data, const void *interrupted)
{
    vmt_state *state = data;
    if (!vmt_try_lock(state))
        return 2 * LEAST_GAP;
    struct vmt_signals *signals = state->signals;
    uint64_t delay = 0;
    signals->dormant = !state->running || state->os_thread != signals->os_thread;
    if (!signals->dormant) {
        uint64_t interval = state->settings.signal_interval;
        uint64_t began = vmt_now();
        take_sample(state, began, interrupted);
        uint64_t now = vmt_now();
        /* The jitter keeps the samples out of step with a workload whose period is the interval. */
        uint64_t from = began - signals->due < interval / 2 ? signals->due : began;
        uint64_t due = from + interval / 2 + vmt_random_below(&signals->random, interval + 1);
        delay = due > now + LEAST_GAP ? due - now : LEAST_GAP;
        signals->due = now + delay;
    }
    vmt_state_unlock(state);
    return delay;
}

int vmt_signals_begin(void)
{
    problems_told = 0;
    vmt_modules_forget();
    return vmt_alarm_install(ring);
}

void vmt_signals_end(void)
{
    vmt_alarm_remove();
    vmt_modules_forget();
}

void vmt_signals_note_modules(void)
{
    vmt_modules_record();
}

void vmt_signals_drain(vmt_state *state)
{
    vmt_captures_write(state->signals->captures, state);
}

void vmt_signals_release(vmt_state *state)
{
    struct vmt_signals *signals = state->signals;
    if (!signals)
        return;
    vmt_alarm_free(signals->alarm);
    if (signals->captures && signals->process == getpid())
        vmt_signals_drain(state);
    vmt_captures_free(signals->captures);
    free(signals);
    state->signals = NULL;
}

static bool create(vmt_state *state)
{
    struct vmt_signals *signals = state->signals = calloc(1, sizeof *signals);
    if (!signals)
        return false;
    signals->captures = vmt_captures_new();
    signals->process = getpid();
    signals->random = vmt_now() * 0x9e3779b97f4a7c15U | 1;
    if ((state->settings.mode & VMT_MODE_LINES) && !state->engine.locate)
        tell(state, NO_LINES);
    return signals->captures != NULL;
}

static bool bind_to_this_thread(vmt_state *state)
{
    struct vmt_signals *signals = state->signals;
    if (signals->os_thread == state->os_thread)
        return true;
    vmt_alarm_free(signals->alarm);
    signals->alarm = vmt_alarm_new(state->os_thread, state);
    signals->os_thread = state->os_thread;
    signals->dormant = true;
    vmt_captures_bind(signals->captures);
    return signals->alarm != NULL;
}

/*
 * A context that wakes takes up the signals at a random phase, and its first sample weighs a whole
 * interval. So executions that are shorter than the interval get their due on average.
 */
void vmt_signals_arm(vmt_state *state)
{
    if (!state->running || state->settings.paused || state->owner != &vmt_this_thread)
        return;
    if ((!state->signals && !create(state)) || !bind_to_this_thread(state)) {
        vmt_signals_release(state);
        tell(state, NO_TIMER);
        return;
    }
    struct vmt_signals *signals = state->signals;
    if (!signals->dormant)
        return;
    uint64_t interval = state->settings.signal_interval;
    uint64_t delay = 1 + vmt_random_below(&signals->random, interval);
    signals->dormant = false;
    signals->cpu = vmt_read_clock(CLOCK_THREAD_CPUTIME_ID);
    signals->cpu_read_at = vmt_now();
    signals->due = signals->cpu_read_at + delay;
    signals->accounted = signals->due > state->settings.since + interval ? signals->due - interval
                                                                         : state->settings.since;
    vmt_alarm_set(signals->alarm, delay);
}

static void record_not_sampled(vmt_state *state, uint64_t now)
{
    static const char *const labels[] = {vmt_not_sampled.text};
    uint64_t from = atomic_load_explicit(&state->consumed, memory_order_relaxed);
    if (state->signals && from < state->signals->accounted)
        from = state->signals->accounted;
    if (from >= now)
        return;
    struct vmt_record sample = sample_of(from, now, 0);
    vmt_emit_at(state, &sample, &(struct vmt_shown){.stack = {labels, 1}});
    atomic_store_explicit(&state->consumed, now, memory_order_relaxed);
    if (state->signals)
        state->signals->accounted = now;
}

void vmt_signals_tend(vmt_state *state, bool final)
{
    struct vmt_signals *signals = state->signals;
    uint64_t now = vmt_now();
    if (signals)
        vmt_signals_drain(state);
    if (signals && !state->running && now > signals->due + IDLE)
        vmt_signals_release(state);
    if (!state->running || state->settings.paused)
        return;
    if (!signals) {
        if (final || now > atomic_load_explicit(&state->consumed, memory_order_relaxed) + OVERDUE)
            record_not_sampled(state, now);
        return;
    }
    if (signals->dormant || now < signals->due + OVERDUE)
        return;
    uint64_t cpu = vmt_read_clock(atomic_load_explicit(&state->cpu_clock, memory_order_relaxed));
    bool ran = cpu > signals->cpu + 2 * state->settings.signal_interval + OVERDUE / 4;
    enum vmt_obstacle obstacle = vmt_alarm_obstacle(signals->os_thread, ran);
    bool barred = obstacle == VMT_SIGNAL_BLOCKED || obstacle == VMT_SIGNAL_TAKEN;
    if (barred)
        tell(state, obstacle == VMT_SIGNAL_BLOCKED ? BLOCKED : TAKEN);
    if (obstacle == VMT_SIGNAL_LOST)
        vmt_alarm_set(signals->alarm, LEAST_GAP);
    if (barred || final)
        record_not_sampled(state, now);
}

#endif
