#include "runtime/control/drive.h"

#include "format/heap.h"
#include "runtime/context/broadcast.h"
#include "runtime/context/interrupt.h"
#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/control/chores.h"
#include "runtime/control/outside.h"
#include "runtime/control/recording.h"
#include "runtime/control/signaller.h"
#include "runtime/sample/rest.h"

#define CHORE_PERIOD (10 * VMT_MILLISECOND)
#define UNSETTLED UINT64_MAX

_Atomic uint64_t vmt_drive_settled;

static struct {
    /* Changed under both the session's lock and the registry's, so that a fork finds them whole. */
    struct vmt_spool *spool;
    struct vmt_recording *inside; /* if the timer runs in the process; it has no writer thread */
    bool inherited;
    /* Under the session's lock. */
    struct vmt_record_settings settings;
    uint64_t allows;
    uint64_t generation; /* of the words, when their engines were last looked at */
    /* Sites read these with no lock, and the timer thread renews them too. */
    _Atomic uint64_t token; /* 0 while none runs */
    _Atomic uint64_t lease_end, chores_at;
    _Atomic uint64_t wish;
    atomic_bool ticked_outside;
} drive;

/* It may lag by some milliseconds, and costs a site less. */
static uint64_t rough_now(void)
{
#ifdef CLOCK_MONOTONIC_COARSE
    return vmt_read_clock(CLOCK_MONOTONIC_COARSE);
#else
    return vmt_now();
#endif
}

static void give_answer(enum vmt_answer answer, enum vmt_ending why)
{
    VMT_REPLY(ending, why);
    VMT_REPLY(finished_at, vmt_clock_now(&drive.settings.clock));
    VMT_REPLY(answer, answer);
}

/* Acts on the holder's latest letter. Returns whether the lease still runs. */
static bool renew(struct vmt_spool *spool)
{
    struct vmt_letter letter;
    uint64_t now = vmt_now();
    bool whole = vmt_mailbox_read(&letter);
    if (whole && letter.replaces == drive.token)
        drive.lease_end = 0;
    if (whole && letter.token == drive.token) {
        drive.lease_end = letter.time + VMT_LEASE;
        drive.wish = letter.wish;
        vmt_spool_retire(spool, letter.seals);
    }
    return now < drive.lease_end;
}

/* The timer thread's question. */
static bool goes_on(void)
{
    VMT_REPLY(inside_ticks, drive.inside->output.totals.ticks);
    if (!renew(drive.spool)) {
        give_answer(VMT_FINISHED, VMT_END_EXPIRED);
        return false;
    }
    if (drive.wish == VMT_WISH_FINISH) {
        vmt_chores_complete(true, false);
        give_answer(VMT_FINISHED, VMT_END_ASKED);
    }
    return drive.wish == VMT_WISH_RECORD;
}

static bool needs_thread(uint64_t mode)
{
    vmt_registry_lock();
    bool needs = (mode & VMT_MODE_SIGNAL) || vmt_interrupt_is_needed();
    drive.generation = VMT_RECEIVE(reply.generation);
    vmt_registry_unlock();
    return needs;
}

/* Frees all, and lets the words return to 0. The timer thread has ended, or is the parent's. */
static void release(void)
{
    vmt_registry_lock();
    struct vmt_spool *spool = drive.spool;
    struct vmt_recording *inside = drive.inside;
    drive.token = 0;
    drive.ticked_outside = drive.inherited = false;
    drive.spool = NULL;
    drive.inside = NULL;
    if (vmt_registry_settings()->spool)
        vmt_broadcast_settings(&(struct vmt_record_settings){0});
    vmt_broadcast_ticker_gone(VMT_DRIVER);
    vmt_registry_unlock();
    if (inside)
        vmt_signaller_end();
    vmt_heap_free(inside);
    vmt_spool_abandon(spool);
    vmt_heap_collect();
}

/* These three return why they cannot, or VMT_END_ASKED. */
static enum vmt_ending start_timer(void)
{
    if (!(drive.allows & VMT_ALLOW_THREAD) && vmt_thread_is_filtered())
        return VMT_END_FILTERED;
    struct vmt_recording *inside = vmt_heap_zeroed(1, sizeof *inside);
    if (!inside)
        return VMT_END_NO_MEMORY;
    inside->output.writer.spool = drive.spool;
    inside->output.clock = drive.settings.clock;
    inside->timer.settings = drive.settings;
    inside->timer.output = &inside->output;
    inside->timer.goes_on = goes_on;
    /* Whoever starts our thread must be listed, or its end would leave that running. */
    vmt_os_thread_self();
    vmt_registry_lock();
    drive.inside = inside;
    drive.ticked_outside = false;
    vmt_registry_unlock();
    give_answer(VMT_GRANTED_INSIDE, VMT_END_ASKED);
    if ((drive.settings.mode & VMT_MODE_SIGNAL) && vmt_signaller_begin() != 0)
        return VMT_END_NO_SIGNAL;
    return vmt_timer_start(&inside->timer) ? VMT_END_NO_THREAD : VMT_END_ASKED;
}

/*
 * No engine has passed a site since the command's first tick, or it would have come here. So the
 * recording begins then.
 */
static enum vmt_ending start_without_timer(const struct vmt_letter *letter)
{
    vmt_registry_lock();
    /* A parent's timer may have been at rest. */
    vmt_rest_forget();
    vmt_broadcast_settings(&drive.settings);
    vmt_words_set_time(letter->tick_time);
    drive.ticked_outside = true;
    give_answer(VMT_GRANTED, VMT_END_ASKED);
    vmt_registry_unlock();
    return VMT_END_ASKED;
}

static enum vmt_ending grant(const struct vmt_letter *letter)
{
    struct vmt_spool *spool = vmt_spool_new(letter->buffer_bytes, letter->mode & VMT_MODE_FLIGHT);
    if (!spool)
        return VMT_END_NO_MEMORY;
    spool->driven = true;
    drive.allows = letter->allows;
    drive.settings = (struct vmt_record_settings){
        .spool = spool,
        .mode = letter->mode,
        .interval = letter->interval,
        .alloc_bytes = letter->alloc_bytes,
        .clock = letter->allows & VMT_ALLOW_CYCLES ? vmt_cycle_clock() : (struct vmt_clock){0},
        .since = letter->since};
    vmt_registry_lock();
    drive.spool = spool;
    drive.lease_end = letter->time + VMT_LEASE;
    drive.wish = VMT_WISH_RECORD;
    drive.token = letter->token;
    vmt_words_set_ticker(VMT_DRIVER, true);
    vmt_registry_unlock();
    VMT_REPLY(spool, (uintptr_t)spool);
    VMT_REPLY(serial, spool->serial);
    return needs_thread(letter->mode) ? start_timer() : start_without_timer(letter);
}

static void consider(const struct vmt_letter *letter, bool taken, uint64_t now)
{
    VMT_REPLY(token, 0);
    VMT_REPLY(answer, 0);
    VMT_REPLY(spool, 0);
    VMT_REPLY(inside_ticks, 0);
    VMT_REPLY(token, letter->token);
    enum vmt_ending why = taken                             ? VMT_END_HOST
                          : vmt_mailbox.reply.closed        ? VMT_END_UNLOAD
                          : now >= letter->time + VMT_LEASE ? VMT_END_EXPIRED
                          : letter->time > now + VMT_LEASE  ? VMT_END_CLOCK
                                                            : grant(letter);
    if (why == VMT_END_ASKED)
        return;
    give_answer(VMT_ENDED, why);
    if (drive.spool)
        release();
}

void vmt_drive_end(enum vmt_ending why)
{
    if (drive.spool && !drive.inherited) {
        if (drive.inside)
            vmt_timer_stop(&drive.inside->timer);
        if (why == VMT_END_HOST || why == VMT_END_UNLOAD) {
            vmt_drive_catch_up();
            give_answer(VMT_FINISHED, why);
            vmt_mailbox_await(VMT_WISH_LEAVE);
        }
        give_answer(VMT_ENDED, why);
    }
    if (drive.spool)
        release();
}

static void do_chores(void)
{
    bool finishes = drive.wish == VMT_WISH_FINISH;
    vmt_chores_tidy(vmt_now(), finishes);
    if (finishes) {
        give_answer(VMT_FINISHED, VMT_END_ASKED);
    } else if (drive.generation != VMT_RECEIVE(reply.generation) && needs_thread(0)) {
        enum vmt_ending why = start_timer();
        if (why != VMT_END_ASKED) {
            give_answer(VMT_ENDED, why);
            release();
        }
    }
}

static void go_on(void)
{
    drive.chores_at = rough_now() + CHORE_PERIOD;
    if (drive.inherited || !renew(drive.spool))
        vmt_drive_end(VMT_END_EXPIRED);
    else if (drive.wish >= VMT_WISH_LEAVE)
        vmt_drive_end(VMT_END_ASKED);
    else if (drive.ticked_outside)
        do_chores();
}

void vmt_drive_serve(bool taken)
{
    struct vmt_letter letter;
    vmt_drive_settled = UNSETTLED;
    if (drive.spool)
        go_on();
    if (drive.spool)
        return;
    uint64_t serial = VMT_RECEIVE(letter.serial);
    bool whole = vmt_mailbox_read(&letter);
    uint64_t now = vmt_now();
    if (whole && letter.wish < VMT_WISH_LEAVE && letter.token != vmt_mailbox.reply.token)
        consider(&letter, taken, now);
    if (drive.spool)
        return;
    /* A tick that nobody asked for may yet follow a letter, unless that is the last or is old. */
    vmt_registry_lock();
    vmt_words_rest();
    vmt_registry_unlock();
    if (!whole || letter.wish == VMT_WISH_GONE || now > letter.time + VMT_QUIET_AFTER)
        vmt_drive_settled = whole ? letter.serial : serial;
}

bool vmt_drive_follow(void)
{
    uint64_t token = atomic_load_explicit(&drive.token, memory_order_relaxed);
    if (!token)
        return false;
    if (atomic_load_explicit(&drive.ticked_outside, memory_order_relaxed))
        vmt_outside_meter(token);
    return VMT_RECEIVE(letter.token) == token &&
           VMT_RECEIVE(letter.wish) == atomic_load_explicit(&drive.wish, memory_order_relaxed) &&
           rough_now() < atomic_load_explicit(&drive.chores_at, memory_order_relaxed);
}

bool vmt_drive_catch_up(void)
{
    if (!drive.ticked_outside)
        return false;
    vmt_chores_tidy(vmt_now(), true);
    return true;
}

void vmt_drive_close(void)
{
    vmt_drive_end(VMT_END_UNLOAD);
    VMT_REPLY(closed, 1);
    vmt_mailbox_await(VMT_WISH_GONE);
}

bool vmt_drive_has_thread(void)
{
    return drive.inside && !drive.inherited;
}

bool vmt_drive_after_fork(void)
{
    bool asked = VMT_RECEIVE(letter.serial) != vmt_drive_settled;
    vmt_mailbox_forget();
    if (!asked && !drive.spool) {
        if (vmt_drive_settled)
            vmt_drive_settled = 0;
        return false;
    }
    drive.token = 0;
    drive.ticked_outside = false;
    drive.inherited = drive.spool != NULL;
    vmt_drive_settled = UNSETTLED;
    vmt_words_tick();
    return drive.inherited;
}
