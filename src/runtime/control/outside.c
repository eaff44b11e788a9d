/*
 * The timer thread reads a thread's CPU clock at the tick. From outside that cannot be done: the
 * command has the kernel's count, which is exact for a thread that sleeps and lags for one that
 * runs. The thread reads its own clock at the site, and cannot have run for longer than has passed
 * since the tick. The greater of these two bounds is its CPU time at the tick.
 */
#include "runtime/control/outside.h"

#include "runtime/context/mailbox.h"
#include "runtime/context/os_thread.h"

/* A thread that has reached no site for this long gives up its place in the mailbox. */
#define DISUSED VMT_SECOND

struct reading {
    uint64_t time, cpu;
};

static _Thread_local struct {
    uint64_t token;
    uint64_t ticks, tick_time; /* the last that it has seen */
    struct reading last;
    size_t place;
} seen;

static uint64_t least(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static uint64_t excess(uint64_t amount, uint64_t over)
{
    return amount - least(amount, over);
}

/* Asks the command for this thread's CPU time. Where two take one place, the later has it. */
static void keep_place(uint64_t os_thread, uint64_t now)
{
    for (size_t tries = 0; tries < VMT_METERED_THREADS; tries++) {
        uint64_t used_at = VMT_RECEIVE(reply.threads[seen.place].used_at);
        if (VMT_RECEIVE(reply.threads[seen.place].os_thread) == os_thread ||
            now > used_at + DISUSED) {
            if (now > used_at + DISUSED / 8) {
                VMT_REPLY(threads[seen.place].used_at, now);
                VMT_REPLY(threads[seen.place].os_thread, os_thread);
            }
            return;
        }
        seen.place = (seen.place + 1) % VMT_METERED_THREADS;
    }
}

/* With no count from the command, it is taken to have run first and slept last. */
static uint64_t cpu_at(uint64_t time, uint64_t counted, struct reading now)
{
    uint64_t floor = excess(now.cpu, excess(now.time, time));
    if (!counted && seen.last.time)
        counted = seen.last.cpu + excess(time, seen.last.time);
    return least(counted > floor ? counted : floor, now.cpu);
}

/* Returns false if the mailbox does not have that tick. */
static bool note_kept(struct vmt_os_thread *thread, uint64_t number, struct reading now)
{
    size_t at = number % VMT_KEPT_TICKS;
    uint64_t time = VMT_RECEIVE(ticks[at].time), late_gap = VMT_RECEIVE(ticks[at].late_gap);
    uint64_t counted = VMT_RECEIVE(ticks[at].threads[seen.place].os_thread) == thread->id
                           ? VMT_RECEIVE(ticks[at].threads[seen.place].least_cpu)
                           : 0;
    if (VMT_RECEIVE(ticks[at].number) != number || time <= seen.tick_time || time > now.time)
        return false;
    vmt_meter_note(&thread->meter, time, cpu_at(time, counted, now), late_gap);
    seen.tick_time = time;
    return true;
}

/* The first tick that the thread missed is long past. All that matters is whether it was late. */
static void note_forgotten(struct vmt_os_thread *thread, struct reading now)
{
    uint64_t from = VMT_RECEIVE(letter.stop_from), until = VMT_RECEIVE(letter.stop_until);
    if (from == seen.tick_time && until > from && until <= now.time)
        vmt_meter_note(&thread->meter, until, cpu_at(until, 0, now), until - from);
    else if (seen.last.time)
        vmt_meter_note(&thread->meter, seen.last.time, seen.last.cpu, 0);
}

void vmt_outside_meter(uint64_t token)
{
    uint64_t ticks = VMT_RECEIVE(letter.ticks);
    if (seen.ticks == ticks && seen.token == token)
        return;
    struct vmt_os_thread *thread = &vmt_this_thread;
    if (VMT_RECEIVE(letter.token) != token)
        return;
    if (seen.token != token) {
        seen.token = token;
        seen.ticks = 0;
        seen.tick_time = VMT_RECEIVE(letter.since);
        seen.last = (struct reading){0};
    }
    uint64_t first = seen.ticks + 1;
    seen.ticks = ticks;
    if (!thread->listed_meter || !(VMT_RECEIVE(letter.mode) & VMT_MODE_TICK))
        return;
    struct reading now = {.cpu = vmt_meter_cpu_time(&thread->meter)};
    now.time = vmt_now();
    if (!now.cpu)
        return;
    if (!note_kept(thread, first, now))
        note_forgotten(thread, now);
    if (ticks != first)
        note_kept(thread, ticks, now);
    seen.last = now;
    keep_place(thread->id, now.time);
}
