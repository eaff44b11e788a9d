/* The timer thread: it ticks, looks after still contexts and counters, and writes the file. */
#include "runtime/context/registry.h"
#include "runtime/control/recording.h"
#include "runtime/control/settle.h"
#include "runtime/os/thread.h"
#include "runtime/sample/sampler.h"

#define CHORE_PERIOD (10 * VMT_MILLISECOND)
/* The most that is lost when the process is killed. */
#define FLUSH_PERIOD (100 * VMT_MILLISECOND)
/* Unchanged counters are repeated, so that a flight recorder keeps their values. */
#define COUNTER_PERIOD VMT_SECOND
/* Below this interval a sleep costs as much as a spin, and comes back late. */
#define SPIN_BELOW (50 * VMT_MICROSECOND)

/*
 * A spin that loses the CPU for this long may be taking it from the engine, and so sleeps a while.
 */
#define PREEMPTED (500 * VMT_MICROSECOND)
#define REST (20 * VMT_MILLISECOND)

struct timer {
    struct vmt_recording *recording;
    bool spins;
    bool spun; /* since the last chores, which take time of their own */
    uint64_t random;
    uint64_t ticks;
    uint64_t mean_gap; /* the interval, or more where samples would take too much of the time */
    uint64_t tick_at, baseline_at, chores_at, flush_at, counters_at, end_at, spin_at;
};

static bool is_asked(const struct vmt_recording *recording)
{
    return atomic_load_explicit(&recording->stop_asked, memory_order_relaxed) ||
           atomic_load_explicit(&recording->dump_asked, memory_order_relaxed);
}

/*
 * Waits for less than `time`. Unlike reading the clock, it leaves the core to a hardware thread
 * that shares it, which may be the engine's.
 */
static void relax(uint64_t time)
{
    enum { LONGEST_PAUSE = 64, MOST_PAUSES = 128 };
    for (uint64_t paused = 0; paused <= time / LONGEST_PAUSE && paused < MOST_PAUSES; paused++) {
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        __asm__ __volatile__("isb");
#endif
    }
}

static uint64_t wait_until(struct timer *timer, uint64_t deadline, bool ticking)
{
    struct vmt_recording *recording = timer->recording;
    uint64_t now = vmt_now();
    if (ticking && timer->spins && now >= timer->spin_at) {
        for (; now < deadline; now = vmt_now())
            relax(deadline - now);
        if (now - deadline > PREEMPTED && timer->spun)
            timer->spin_at = now + REST;
        timer->spun = true;
        return now;
    }
    /* A shorter sleep would leave an engine on the same CPU no time to run. */
    if (recording->settings.interval < SPIN_BELOW && deadline < now + SPIN_BELOW / 2)
        deadline = now + SPIN_BELOW / 2;
    if (now >= deadline)
        return now;
    pthread_mutex_lock(&recording->lock);
    if (!is_asked(recording))
        vmt_condition_wait(&recording->wake, &recording->lock, deadline);
    pthread_mutex_unlock(&recording->lock);
    return vmt_now();
}

/* The jitter keeps the ticks out of step with a workload whose period is the interval. */
static void tick(struct timer *timer, uint64_t now)
{
    uint64_t interval = timer->recording->settings.interval;
    vmt_registry_lock();
    if (now >= timer->baseline_at) {
        timer->baseline_at = interval >= VMT_CPU_CLOCK_PERIOD ? 0 : now + VMT_CPU_CLOCK_PERIOD;
        uint64_t least = UINT64_MAX;
        for (vmt_state *state = vmt_registry.first; state; state = state->next) {
            uint64_t own = vmt_sample_least_gap(state);
            least = own < least ? own : least;
            vmt_sample_baseline(state, now);
        }
        timer->mean_gap = least > interval && least != UINT64_MAX ? least : interval;
    }
    vmt_registry_tick(now);
    vmt_registry_unlock();
    timer->ticks++;
    uint64_t mean = timer->mean_gap;
    uint64_t gap = mean / 2 + vmt_random_below(&timer->random, mean | 1);
    timer->tick_at = now - timer->tick_at > mean / 4 ? now + gap : timer->tick_at + gap;
}

static void write_file(struct timer *timer, bool all, bool final)
{
    timer->recording->ticks = timer->ticks;
    timer->recording->timer_cpu = vmt_read_clock(CLOCK_THREAD_CPUTIME_ID);
    vmt_recording_write(timer->recording, all, final);
}

static void do_chores(struct timer *timer, uint64_t now)
{
    struct vmt_recording *recording = timer->recording;
    bool all_counters = now >= timer->counters_at;
    bool flush = now >= timer->flush_at;
    timer->chores_at = now + CHORE_PERIOD;
    timer->spun = false;
    if (all_counters)
        timer->counters_at = now + COUNTER_PERIOD;
    if (flush)
        timer->flush_at = now + FLUSH_PERIOD;
    /* The drain comes first, as a patient writer may hold a lock that the rest needs. */
    if (!recording->spool->flight) {
        write_file(timer, flush, false);
    } else if (flush) {
        recording->ticks = timer->ticks;
        recording->timer_cpu = vmt_read_clock(CLOCK_THREAD_CPUTIME_ID);
        if (recording->options.last_ns && now > recording->options.last_ns)
            vmt_spool_discard(recording->spool, now - recording->options.last_ns);
    }
    if (recording->settings.mode == VMT_MODE_CHECK)
        return;
    vmt_settle_routinely(all_counters);
    if (!recording->settings.interval && !recording->paused_since) {
        /* A trace has no samples, but its engine is asked to refresh its counters. */
        vmt_registry_lock();
        vmt_registry_tick(now);
        vmt_registry_unlock();
    }
}

static void answer(struct vmt_recording *recording, atomic_bool *flag, bool value)
{
    pthread_mutex_lock(&recording->lock);
    *flag = value;
    pthread_cond_broadcast(&recording->wake);
    pthread_mutex_unlock(&recording->lock);
}

static void run(struct timer *timer)
{
    struct vmt_recording *recording = timer->recording;
    while (!recording->stop_asked && (!recording->error || recording->spool->flight)) {
        bool ticking = recording->settings.interval && !recording->paused_since;
        uint64_t deadline = timer->chores_at < timer->end_at ? timer->chores_at : timer->end_at;
        if (ticking && timer->tick_at < deadline)
            deadline = timer->tick_at;
        uint64_t now = wait_until(timer, deadline, ticking);
        if (now >= timer->end_at)
            break;
        if (recording->dump_asked) {
            write_file(timer, true, false);
            answer(recording, &recording->dump_asked, false);
        } else if (ticking && now >= timer->tick_at) {
            tick(timer, now);
        }
        /* Not just after a tick that woke this thread: it may have taken the engine's CPU. */
        if (now >= timer->chores_at && (timer->spins || deadline == timer->chores_at ||
                                        now >= timer->chores_at + CHORE_PERIOD))
            do_chores(timer, now);
    }
}

static int write_head(struct vmt_recording *recording)
{
    int error = vmt_write_file_header(recording->output.fd);
    return error ? error : vmt_write_record(recording->output.fd, &recording->process);
}

static void publish(const struct vmt_settings *settings)
{
    vmt_registry_lock();
    vmt_registry_publish(settings);
    vmt_registry_unlock();
}

void *vmt_timer_run(void *argument)
{
    struct vmt_recording *recording = argument;
    uint64_t start = recording->settings.since;
    uint64_t duration = recording->options.duration_ns;
    struct timer timer = {.recording = recording,
                          .spins = recording->settings.interval < SPIN_BELOW && vmt_has_spare_cpu(),
                          .random = start * 0x9e3779b97f4a7c15U | 1,
                          .tick_at = start + recording->settings.interval,
                          .chores_at = start + CHORE_PERIOD,
                          .flush_at = start + FLUSH_PERIOD,
                          .end_at = duration ? start + duration : UINT64_MAX};
    vmt_thread_be_punctual("vmtap-timer");
    if (timer.spins)
        vmt_thread_leave_cpu(recording->starters_cpu);
    recording->output.isolated = vmt_thread_isolate(recording->output.fd);
    int error = recording->start_error = write_head(recording);
    if (!error)
        publish(&recording->settings);
    answer(recording, &recording->ready, true);
    if (!error) {
        run(&timer);
        recording->spool->waits_for_room = false;
        if (!recording->paused_since)
            vmt_settle(true);
        publish(&(struct vmt_settings){0});
        write_file(&timer, true, true);
    }
    error = vmt_output_close(&recording->output);
    if (!recording->error)
        recording->error = error;
    answer(recording, &recording->ended, true);
    return NULL;
}
