#include "runtime/sample/signals.h"

#ifdef VMT_SIGNALS

#include "runtime/os/log.h"
#include "runtime/sample/capture.h"
#include "runtime/sample/rest.h"

/* A signal that is later than this was held up, and the timer looks for the cause. */
#define HELD_UP (20 * VMT_MILLISECOND)
/* A context that has been idle for this long gives up its memory. */
#define IDLE VMT_SECOND
/* Only its own thread can tell a sleep's lines, so the timer waits this long for it to wake. */
#define SLEEP_WITH_LINES (5 * VMT_SECOND)

enum problem { BLOCKED, TAKEN, NO_MEMORY, NO_LINES };

static const char *const problems[] = {
    [BLOCKED] = "the program blocks SIGURG, which the signal sampler needs; that time is "
                "[not sampled]",
    [TAKEN] = "the program replaced the signal sampler's handler for SIGURG; the time since is "
              "[not sampled]. Set that handler before recording starts",
    [NO_MEMORY] = "the signal sampler got no memory for a context; its time is [not sampled]",
    [NO_LINES] = "an engine cannot tell source lines, so its samples have none",
};

static atomic_uint problems_told;

static void tell(struct vmt_emitter *emitter, enum problem problem)
{
    if (atomic_fetch_or(&problems_told, 1U << problem) >> problem & 1)
        return;
    vmt_log("%s", problems[problem]);
    struct vmt_record note = {
        .type = VMT_NOTE, .text = problems[problem], .count = strlen(problems[problem])};
    vmt_emit(emitter, &note, false);
}

int vmt_signals_begin(vmt_ring *ring)
{
    problems_told = 0;
    return vmt_alarm_install(ring);
}

void vmt_signals_end(bool stray)
{
    vmt_alarm_remove(stray);
}

static void capture(struct vmt_signals *signals, uint64_t tick, const void *interrupted,
                    bool on_its_thread)
{
    struct vmt_samples samples;
    if (!signals->captures || tick <= signals->sampler->mark.time)
        return;
    enum vmt_witness witness = on_its_thread ? VMT_ITSELF : VMT_ANOTHER;
    if (!interrupted && signals->absence == VMT_SLEEPS)
        witness = VMT_ASLEEP;
    vmt_sampler_weigh(signals->sampler, tick, witness, &samples);
    if (samples.unseen.as.sample.weight)
        vmt_capture_nothing(signals->captures, &samples.unseen);
    /* The stack has moved on since a signal that was blocked fell due. */
    if (samples.seen.as.sample.weight &&
        ((interrupted && vmt_alarm_was_blocked(interrupted)) ||
         !vmt_capture(signals->captures, &samples.seen, interrupted, on_its_thread)))
        vmt_capture_nothing(signals->captures, &samples.seen);
}

static void capture_sleep(struct vmt_signals *signals, bool on_its_thread)
{
    if (signals->asleep_at)
        capture(signals, vmt_rest_latest(signals->asleep_at), NULL, on_its_thread);
}

static void write_copies(struct vmt_signals *signals)
{
    if (signals->captures)
        vmt_captures_write(signals->captures);
}

bool vmt_signals_answer(struct vmt_signals *signals, uint64_t tick, const void *interrupted)
{
    capture_sleep(signals, true);
    capture(signals, tick, interrupted, true);
    return signals->captures && vmt_captures_are_many(signals->captures);
}

void vmt_signals_before_event(struct vmt_signals *signals)
{
    if (signals->sampler->emitter->run->running)
        capture_sleep(signals, true);
    signals->asleep_at = 0;
    write_copies(signals);
}

void vmt_signals_prepare(struct vmt_signals *signals)
{
    struct vmt_emitter *emitter = signals->sampler->emitter;
    if (!signals->captures) {
        signals->captures = vmt_captures_new(emitter, signals->engine);
        signals->bound_to = 0;
        if ((emitter->settings.mode & VMT_MODE_LINES) && !signals->engine->locate)
            tell(emitter, NO_LINES);
    }
    if (!signals->captures) {
        tell(emitter, NO_MEMORY);
    } else if (signals->bound_to != emitter->run->os_thread) {
        signals->bound_to = emitter->run->os_thread;
        vmt_captures_bind(signals->captures);
    }
}

void vmt_signals_note_sleep(struct vmt_signals *signals, uint64_t tick, enum vmt_absence absence,
                            bool again)
{
    const struct vmt_emitter *emitter = signals->sampler->emitter;
    if (signals->captures && (emitter->settings.mode & VMT_MODE_NATIVE) &&
        (!again || !signals->asleep_at)) {
        struct vmt_sleep sleep = vmt_sleep_of(emitter->run->os_thread);
        if (!signals->asleep_at || !vmt_captures_hold(signals->captures, sleep)) {
            capture_sleep(signals, false);
            vmt_captures_note_sleep(signals->captures, sleep);
        }
    }
    signals->asleep_at = tick;
    signals->absence = absence;
}

/* Returns whether no signal will tell of the time up to the thread's latest tick. */
static bool is_out_of_reach(struct vmt_signals *signals, struct vmt_signal_target *target,
                            bool final)
{
    struct vmt_sampler *sampler = signals->sampler;
    uint64_t sent_at = target->sent_at;
    if (!signals->captures)
        return final || target->tick > sampler->mark.time + HELD_UP;
    if (!sent_at || vmt_now() < sent_at + HELD_UP)
        return final && sent_at;
    bool ran = vmt_meter_cpu_time(sampler->meter) > target->cpu_time + HELD_UP / 4;
    enum vmt_obstacle obstacle = vmt_alarm_obstacle(sampler->emitter->run->os_thread, ran);
    if (obstacle == VMT_SIGNAL_BLOCKED || obstacle == VMT_SIGNAL_TAKEN)
        tell(sampler->emitter, obstacle == VMT_SIGNAL_BLOCKED ? BLOCKED : TAKEN);
    if (obstacle == VMT_SIGNAL_LOST)
        target->sent_at = 0;
    return final || obstacle != VMT_SIGNAL_COMING;
}

void vmt_signals_catch_up(struct vmt_signals *signals, struct vmt_signal_target *target, bool final)
{
    struct vmt_sampler *sampler = signals->sampler;
    const struct vmt_record_settings *settings = &sampler->emitter->settings;
    bool has_lines = (settings->mode & VMT_MODE_LINES) && signals->engine->locate;
    if (target && (final || signals->asleep_at >
                                sampler->mark.time + (has_lines ? SLEEP_WITH_LINES : VMT_OVERDUE)))
        capture_sleep(signals, false);
    write_copies(signals);
    if (target && !settings->paused && is_out_of_reach(signals, target, final))
        vmt_sampler_give_up(sampler, target->tick);
    if (!sampler->emitter->run->running && vmt_now() > sampler->mark.time + IDLE)
        vmt_signals_release(signals);
}

void vmt_signals_leave(struct vmt_signals *signals, const struct vmt_signal_target *target)
{
    write_copies(signals);
    if (target->sent_at || signals->asleep_at || !signals->captures)
        vmt_sampler_give_up(signals->sampler, target->tick);
    signals->asleep_at = 0;
}

void vmt_signals_release(struct vmt_signals *signals)
{
    write_copies(signals);
    vmt_captures_free(signals->captures);
    signals->captures = NULL;
    signals->asleep_at = 0;
}

#endif
