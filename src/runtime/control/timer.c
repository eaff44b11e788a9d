#include "runtime/control/timer.h"

#include "runtime/context/broadcast.h"
#include "runtime/context/registry.h"
#include "runtime/control/chores.h"
#include "runtime/control/tick.h"
#include "runtime/os/log.h"
#include "runtime/record/shared.h"
#include "runtime/sample/rest.h"

#define CHORE_PERIOD (10 * VMT_MILLISECOND)
/* Below this interval a sleep costs as much as a spin, and comes back late. */
#define SPIN_BELOW (50 * VMT_MICROSECOND)

/*
 * A spin that loses the CPU for this long may be taking it from the engine, and so sleeps a while.
 */
#define PREEMPTED (500 * VMT_MICROSECOND)
#define NO_SPIN (20 * VMT_MILLISECOND)

/* A plain sleep is cheaper than the bell, but makes a stop wait: not so in a short recording. */
#define LONGEST_NAP (2 * VMT_MILLISECOND)
enum { TICKS_BEFORE_NAPS = 32 };

/* The timer rests after this long without a site, and four ticks at least. */
#define REST_AFTER (20 * VMT_MILLISECOND)
/* The period of the chores at rest: while some context is inside a long call, and while none is. */
#define LIGHT_REST VMT_FLUSH_PERIOD
#define DEEP_REST VMT_IDLE_FLUSH_PERIOD
/*
 * A sleep comes back late. That is no bias among many ticks, but it is for the first after a rest.
 * So until those are past, a sleep ends early and a spin does the remainder.
 */
#define PUNCTUAL_FOR (500 * VMT_MICROSECOND)
#define EARLY (60 * VMT_MICROSECOND)

/* The thread's own. */
struct loop {
    struct vmt_timer *timer;
    bool has_spare_cpu, spins;
    bool spun; /* since the last chores, which take time of their own */
    uint64_t ticks;
    uint64_t tick_at, chores_at, count_at, end_at, spin_at, rest_at, punctual_until;
};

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

/* A clock that stands still must not keep it from hearing of the end. */
static uint64_t spin_until(uint32_t rings, uint64_t now, uint64_t deadline)
{
    for (; now < deadline && vmt_bell_rings(&vmt_rest.bell) == rings; now = vmt_now())
        relax(deadline - now);
    return now;
}

static uint64_t wait_until(struct loop *loop, uint32_t rings, uint64_t deadline, bool ticking)
{
    uint64_t now = vmt_now();
    if (ticking && loop->spins && now >= loop->spin_at) {
        now = spin_until(rings, now, deadline);
        if (now > deadline + PREEMPTED && loop->spun)
            loop->spin_at = now + NO_SPIN;
        loop->spun = true;
        return now;
    }
    if (ticking && deadline <= loop->punctual_until) {
        if (now + EARLY < deadline)
            vmt_bell_wait(&vmt_rest.bell, rings, deadline - EARLY - now);
        return spin_until(rings, vmt_now(), deadline);
    }
    /* A shorter sleep would leave an engine on the same CPU no time to run. */
    if (loop->timer->settings.interval < SPIN_BELOW && deadline < now + SPIN_BELOW / 2)
        deadline = now + SPIN_BELOW / 2;
    if (now >= deadline)
        return now;
    if (deadline - now < LONGEST_NAP && loop->ticks > TICKS_BEFORE_NAPS)
        nanosleep(&(struct timespec){0, (long)(deadline - now)}, NULL);
    else
        vmt_bell_wait(&vmt_rest.bell, rings, deadline - now);
    return vmt_now();
}

static void tick(struct loop *loop)
{
    vmt_registry_lock();
    if (!vmt_registry_settings()->paused) {
        loop->tick_at = vmt_tick();
        loop->ticks++;
    }
    vmt_registry_unlock();
}

static void count(const struct loop *loop)
{
    struct vmt_totals *totals = &loop->timer->output->totals;
    totals->ticks = loop->ticks;
    totals->timer_cpu = vmt_read_clock(CLOCK_THREAD_CPUTIME_ID) + totals->writer_cpu;
}

static void do_chores(struct loop *loop, uint64_t now, uint64_t period)
{
    loop->chores_at = now + period;
    loop->spun = false;
    if (now >= loop->count_at) {
        loop->count_at = now + VMT_FLUSH_PERIOD;
        count(loop);
    }
    vmt_output_step(loop->timer->output, period == DEEP_REST);
    vmt_chores_routine(now, period > CHORE_PERIOD);
}

static bool is_stopped(const struct vmt_timer *timer)
{
    const struct vmt_output *output = timer->output;
    return timer->status != VMT_TIMER_RUNS || (output->error && !output->writer.spool->flight);
}

static bool is_over(const struct loop *loop, uint64_t now)
{
    bool (*goes_on)(void) = loop->timer->goes_on;
    return now >= loop->end_at || (now >= loop->chores_at && goes_on && !goes_on());
}

static uint64_t earlier(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static void put_off_rest(struct loop *loop, uint64_t now)
{
    uint64_t ticks = 4 * earlier(loop->timer->settings.interval, UINT64_MAX / 8);
    loop->rest_at = now + (ticks > REST_AFTER ? ticks : REST_AFTER);
}

static bool begin_rest(struct loop *loop, uint64_t now)
{
    if (vmt_rest_saw_site())
        put_off_rest(loop, now);
    if (now < loop->rest_at)
        return false;
    vmt_registry_lock();
    bool rests = vmt_tick_rest();
    vmt_registry_unlock();
    return rests;
}

static void wake(struct loop *loop)
{
    int cpu = vmt_thread_cpu();
    vmt_registry_lock();
    loop->tick_at = vmt_tick_wake();
    vmt_registry_unlock();
    uint64_t now = vmt_now();
    loop->chores_at = now + CHORE_PERIOD;
    if (loop->has_spare_cpu && (cpu < 0 || cpu != vmt_rest.breakers_cpu))
        loop->punctual_until = loop->tick_at + PUNCTUAL_FOR;
}

/* Returns false if the recording is over. */
static bool rest(struct loop *loop, uint64_t now)
{
    loop->chores_at = now + LIGHT_REST;
    for (;;) {
        uint32_t rings = vmt_bell_rings(&vmt_rest.bell);
        if (vmt_rest_is_broken()) {
            wake(loop);
            return true;
        }
        now = vmt_now();
        if (is_stopped(loop->timer) || is_over(loop, now))
            return false;
        if (now < loop->chores_at) {
            vmt_bell_wait(&vmt_rest.bell, rings, earlier(loop->chores_at, loop->end_at) - now);
            continue;
        }
        vmt_registry_lock();
        bool any_runs = vmt_tick_at_rest();
        vmt_registry_unlock();
        do_chores(loop, now, any_runs || loop->timer->goes_on ? LIGHT_REST : DEEP_REST);
    }
}

static void keep_ticking(struct loop *loop)
{
    struct vmt_timer *timer = loop->timer;
    for (;;) {
        uint32_t rings = vmt_bell_rings(&vmt_rest.bell);
        if (is_stopped(timer))
            return;
        bool ticking = timer->settings.interval && !timer->output->totals.paused_since;
        /* Chores wait for a tick that is near, and so need no wake-up of their own. */
        bool for_tick = ticking && loop->tick_at < loop->chores_at + CHORE_PERIOD / 2;
        uint64_t deadline = earlier(for_tick ? loop->tick_at : loop->chores_at, loop->end_at);
        uint64_t now = wait_until(loop, rings, deadline, ticking);
        if (is_over(loop, now))
            return;
        /* Before the tick: this thread may have taken the CPU on which the engine would answer. */
        if (now >= loop->chores_at) {
            do_chores(loop, now, CHORE_PERIOD);
            if (begin_rest(loop, now)) {
                if (!rest(loop, now))
                    return;
                continue;
            }
        }
        if (ticking && now >= loop->tick_at)
            tick(loop);
    }
}

static void begin(struct loop *loop)
{
    struct vmt_timer *timer = loop->timer;
    struct vmt_record_settings settings = timer->settings;
    loop->has_spare_cpu = vmt_thread_has_spare_cpu();
    loop->spins =
        (settings.mode & VMT_MODE_TICK) && settings.interval < SPIN_BELOW && loop->has_spare_cpu;
    /* On the engine's CPU a spin would take its time, and each signal would need a look at /proc.
     */
    if (loop->spins || (settings.mode & VMT_MODE_SIGNAL))
        vmt_own_thread_leave_cpu(timer->starters_cpu);
    vmt_registry_lock();
    vmt_rest_forget();
    settings.since = vmt_clock_now(&settings.clock);
    vmt_broadcast_settings(&settings);
    uint64_t now = vmt_now();
    vmt_tick_forget();
    loop->tick_at = vmt_tick_restart(now);
    vmt_registry_unlock();
    loop->chores_at = now + CHORE_PERIOD;
    loop->end_at = timer->duration ? now + timer->duration : UINT64_MAX;
}

static void end(struct loop *loop)
{
    struct vmt_output *output = loop->timer->output;
    vmt_chores_complete(true, false);
    vmt_registry_lock();
    const struct vmt_record_settings *settings = vmt_registry_settings();
    vmt_tick_warn_if_late();
    if (settings->spool->lacked_memory)
        vmt_shared_warn(settings, "dropped records: the process ran out of memory");
    if (settings->spool->lacked_queue)
        vmt_shared_warn(settings, "dropped samples: the signal sampler's queue was full");
    vmt_broadcast_settings(&(struct vmt_record_settings){0});
    vmt_rest_forget();
    vmt_registry_unlock();
    count(loop);
    /* First, so that whoever finds the file finished may start another. */
    loop->timer->status = VMT_TIMER_STOPPING;
    vmt_output_finish(output);
}

static void run(void *argument)
{
    struct loop loop = {.timer = argument};
    begin(&loop);
    loop.timer->status = VMT_TIMER_RUNS;
    vmt_bell_ring(&loop.timer->started);
    keep_ticking(&loop);
    end(&loop);
    loop.timer->status = VMT_TIMER_ENDED;
}

int vmt_timer_start(struct vmt_timer *timer)
{
    timer->starters_cpu = vmt_thread_cpu();
    timer->thread = (struct vmt_own_thread){
        .name = "vmtap-timer", .run = run, .argument = timer, .kind = VMT_PUNCTUAL};
    int error = vmt_own_thread_start(&timer->thread);
    while (!error && timer->status == VMT_TIMER_STARTING)
        vmt_bell_wait(&timer->started, 0, VMT_SECOND);
    return error;
}

void vmt_timer_stop(struct vmt_timer *timer)
{
    timer->status = VMT_TIMER_STOPPING;
    vmt_bell_ring(&vmt_rest.bell);
    pthread_join(timer->thread.handle, NULL);
}

void vmt_timer_pause(struct vmt_timer *timer, bool paused)
{
    struct vmt_totals *totals = &timer->output->totals;
    vmt_registry_lock();
    struct vmt_record_settings settings = *vmt_registry_settings();
    bool changes = settings.spool && settings.paused != paused;
    if (changes) {
        settings.paused = paused;
        settings.since = vmt_clock_now(&settings.clock);
        if (!paused)
            totals->paused_total += settings.since - totals->paused_since;
        totals->paused_since = paused ? settings.since : 0;
        vmt_broadcast_settings(&settings);
        vmt_tick_restart(vmt_now());
        vmt_rest_break(false);
    }
    vmt_registry_unlock();
    if (changes && !paused)
        vmt_bell_ring(&vmt_rest.bell);
}
