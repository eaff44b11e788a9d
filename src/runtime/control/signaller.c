#include "runtime/control/signaller.h"

#include "format/random.h"
#include "runtime/context/registry.h"
#include "runtime/os/proc.h"
#include "runtime/sample/rest.h"

#include <stdlib.h>

#ifdef VMT_SIGNALS

/* What the program gets between two signals, however short the interval. */
#define LEAST_GAP (25 * VMT_MICROSECOND)
/*
 * A thread can fall asleep in the microseconds between the look and the signal. Once that has
 * happened to it, its ticks come this far apart, which makes it rare.
 */
#define GENTLE_GAP (5 * VMT_MILLISECOND)
/* Half the least timeout of a poll(). */
#define SHORTEST_SLEEP (500 * VMT_MICROSECOND)

/* A context that is locked is in mid-event, so its time goes to the next sample. */
static void ring(void *data, const void *interrupted)
{
    struct vmt_os_thread *thread = data;
    struct vmt_signal_target *target = &thread->target;
    vmt_state *state = vmt_os_thread_lock_running(thread, false);
    if (state) {
        if (vmt_records(&state->emitter.settings, VMT_MODE_SIGNAL) &&
            vmt_signals_answer(&state->signals, target->tick, interrupted))
            vmt_state_force_call(state);
        vmt_state_unlock(state);
    }
    if (vmt_alarm_cut_a_sleep(interrupted))
        target->cut_a_sleep = true;
    vmt_signals_count_sleeps(target);
    target->answered_at = vmt_now();
    target->sent_at = 0;
}

/*
 * What a thread that is on no CPU is doing. One that is ready to run may have only just been woken,
 * and a poll() that has timed out still fails if it finds a signal. So it counts as preempted only
 * if it has not slept since its sleeps were last counted.
 */
static enum vmt_absence absence_of(struct vmt_os_thread *thread)
{
    static const char sleeps_key[] = "\nvoluntary_ctxt_switches:";
    char text[8192];
    vmt_read_task(thread->id, "status", text, sizeof text);
    const char *line = strstr(text, sleeps_key);
    uint64_t sleeps = line ? strtoull(line + sizeof sleeps_key - 1, NULL, 10) + 1 : 0;
    uint64_t before = atomic_exchange(&thread->target.sleeps, sleeps);
    if (strstr(text, "\nState:\tS") || strstr(text, "\nState:\tD"))
        return VMT_SLEEPS;
    return line && sleeps == before ? VMT_PREEMPTED : VMT_MAY_SLEEP;
}

/* For a thread that has hardly been off the CPU, and so has no sleep behind it. It is cheaper. */
static enum vmt_absence absence_after_running(const struct vmt_os_thread *thread)
{
    char text[64];
    vmt_read_task(thread->id, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    if (!name_end)
        return VMT_MAY_SLEEP;
    return strncmp(name_end, ") R", 3) == 0 ? VMT_PREEMPTED : VMT_SLEEPS;
}

/* Returns whether it may be signalled. It looks with no lock, which the thread would sleep for. */
static bool look_at_absent(struct vmt_os_thread *thread, uint64_t now, uint64_t ran)
{
    struct vmt_signal_target *target = &thread->target;
    bool again = target->absence != VMT_PREEMPTED && !ran;
    if (!again)
        target->absence = now - target->looked_at < ran + SHORTEST_SLEEP
                              ? absence_after_running(thread)
                              : absence_of(thread);
    if (target->absence == VMT_PREEMPTED)
        return true;
    vmt_state *state = vmt_os_thread_lock_running(thread, false);
    if (state) {
        vmt_state_force_call(state);
        vmt_signals_note_sleep(&state->signals, now, target->absence, again);
        vmt_state_unlock(state);
    }
    return false;
}

bool vmt_signaller_tick(struct vmt_os_thread *thread, uint64_t now, uint64_t late_gap,
                        uint64_t *random)
{
    struct vmt_signal_target *target = &thread->target;
    if (now < target->next_tick || now < target->answered_at + LEAST_GAP)
        return true;
    if (target->cut_a_sleep)
        target->next_tick = now + GENTLE_GAP / 2 + vmt_random_below(random, GENTLE_GAP);
    bool active = vmt_meter_tick(&thread->meter, now, late_gap);
    target->tick = now;
    if (!thread->running || target->sent_at)
        return active;
    uint64_t before = vmt_meter_cpu_time(&thread->meter);
    uint64_t ran = before - target->cpu_time;
    target->cpu_time = ran ? vmt_meter_cpu_time(&thread->meter) : before;
    bool awake = target->cpu_time != before || look_at_absent(thread, now, ran);
    target->looked_at = now;
    if (awake) {
        target->absence = VMT_PREEMPTED;
        target->sent_at = now;
        /* Its lines change with no site. */
        vmt_rest_break(false);
        if (!vmt_alarm_send(thread->id, thread))
            target->sent_at = 0;
    }
    return active;
}

#else

static void ring(void *data, const void *interrupted)
{
    (void)data, (void)interrupted;
}

bool vmt_signaller_tick(struct vmt_os_thread *thread, uint64_t now, uint64_t late_gap,
                        uint64_t *random)
{
    (void)random;
    return vmt_meter_tick(&thread->meter, now, late_gap);
}

#endif

int vmt_signaller_begin(void)
{
    return vmt_signals_begin(ring);
}

void vmt_signaller_end(void)
{
    bool stray = false;
    vmt_registry_lock();
    for (struct vmt_os_thread *thread = NULL; (thread = vmt_os_thread_next(thread));) {
        stray |= atomic_exchange(&thread->target.sent_at, 0) != 0;
        thread->target.tick = 0;
        thread->target.sleeps = 0;
        thread->target.absence = VMT_PREEMPTED;
    }
    vmt_registry_unlock();
    vmt_signals_end(stray);
}
