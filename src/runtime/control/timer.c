#include "runtime/control/timer.h"

#include "runtime/context/broadcast.h"
#include "runtime/context/registry.h"
#include "runtime/control/chores.h"
#include "runtime/control/tick.h"
#include "runtime/os/log.h"
#include "runtime/record/shared.h"

#define CHORE_PERIOD (10 * VMT_MILLISECOND)
/* Below this interval a sleep costs as much as a spin, and comes back late. */
#define SPIN_BELOW (50 * VMT_MICROSECOND)

/*
 * A spin that loses the CPU for this long may be taking it from the engine, and so sleeps a while.
 */
#define PREEMPTED (500 * VMT_MICROSECOND)
#define REST (20 * VMT_MILLISECOND)

/* The thread's own. */
struct loop {
    struct vmt_timer *timer;
    bool spins;
    bool spun; /* since the last chores, which take time of their own */
    uint64_t ticks;
    uint64_t tick_at, chores_at, end_at, spin_at;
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

static uint64_t wait_until(struct loop *loop, uint32_t rings, uint64_t deadline, bool ticking)
{
    uint64_t now = vmt_now();
    if (ticking && loop->spins && now >= loop->spin_at) {
        /* A clock that stands still must not keep it from hearing of the end. */
        for (; now < deadline && vmt_bell_rings(&loop->timer->bell) == rings; now = vmt_now())
            relax(deadline - now);
        if (now > deadline + PREEMPTED && loop->spun)
            loop->spin_at = now + REST;
        loop->spun = true;
        return now;
    }
    /* A shorter sleep would leave an engine on the same CPU no time to run. */
    if (loop->timer->settings.interval < SPIN_BELOW && deadline < now + SPIN_BELOW / 2)
        deadline = now + SPIN_BELOW / 2;
    if (now >= deadline)
        return now;
    vmt_bell_wait(&loop->timer->bell, rings, deadline - now);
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

static void do_chores(struct loop *loop, uint64_t now)
{
    loop->chores_at = now + CHORE_PERIOD;
    loop->spun = false;
    count(loop);
    vmt_output_step(loop->timer->output);
    /* A check's engine may hold any lock while it waits for the writer, and has no samples. */
    if (loop->timer->settings.mode != VMT_MODE_CHECK)
        vmt_chores_routine(now);
}

static void keep_ticking(struct loop *loop)
{
    struct vmt_timer *timer = loop->timer;
    const struct vmt_output *output = timer->output;
    for (;;) {
        uint32_t rings = vmt_bell_rings(&timer->bell);
        if (timer->status != VMT_TIMER_RUNS || (output->error && !output->writer.spool->flight))
            return;
        bool ticking = timer->settings.interval && !output->totals.paused_since;
        uint64_t deadline = loop->chores_at < loop->end_at ? loop->chores_at : loop->end_at;
        if (ticking && loop->tick_at < deadline)
            deadline = loop->tick_at;
        uint64_t now = wait_until(loop, rings, deadline, ticking);
        if (now >= loop->end_at || (now >= loop->chores_at && timer->goes_on && !timer->goes_on()))
            return;
        if (ticking && now >= loop->tick_at)
            tick(loop);
        /* Not just after a tick that woke this thread: it may have taken the engine's CPU. */
        if (now >= loop->chores_at &&
            (loop->spins || deadline == loop->chores_at || now >= loop->chores_at + CHORE_PERIOD))
            do_chores(loop, now);
    }
}

static void begin(struct loop *loop)
{
    struct vmt_timer *timer = loop->timer;
    struct vmt_record_settings settings = timer->settings;
    loop->spins = (settings.mode & VMT_MODE_TICK) && settings.interval < SPIN_BELOW &&
                  vmt_thread_has_spare_cpu();
    /* On the engine's CPU a spin would take its time, and each signal would need a look at /proc.
     */
    if (loop->spins || (settings.mode & VMT_MODE_SIGNAL))
        vmt_own_thread_leave_cpu(timer->starters_cpu);
    vmt_registry_lock();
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
    output->writer.spool->waits_for_room = false;
    vmt_chores_complete(true, false);
    vmt_registry_lock();
    const struct vmt_record_settings *settings = vmt_registry_settings();
    vmt_tick_warn_if_late();
    if (settings->spool->lacked_memory)
        vmt_shared_warn(settings, "dropped records: the process ran out of memory");
    if (settings->spool->lacked_queue)
        vmt_shared_warn(settings, "dropped samples: the signal sampler's queue was full");
    vmt_broadcast_settings(&(struct vmt_record_settings){0});
    vmt_registry_unlock();
    count(loop);
    vmt_output_finish(output);
}

static void run(void *argument)
{
    struct loop loop = {.timer = argument};
    begin(&loop);
    loop.timer->status = VMT_TIMER_RUNS;
    vmt_bell_ring(&loop.timer->bell);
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
        vmt_bell_wait(&timer->bell, 0, VMT_SECOND);
    return error;
}

void vmt_timer_stop(struct vmt_timer *timer)
{
    timer->status = VMT_TIMER_STOPPING;
    vmt_bell_ring(&timer->bell);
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
    }
    vmt_registry_unlock();
    if (changes && !paused)
        vmt_bell_ring(&timer->bell);
}
