#include "attach/drive/driver.h"

#include "attach/drive/mirror.h"
#include "attach/drive/stalls.h"
#include "attach/process.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"
#include "format/mode.h"
#include "format/stream.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#define MILLISECOND UINT64_C(1000000)
/* How long a busy process may take to answer a wish, by a site or by its timer thread. */
#define SITE_WAIT (20 * MILLISECOND)
#define THREAD_WAIT (250 * MILLISECOND)

enum { MOST_LIBRARIES = 8, MOST_COPYING = 5 /* copying takes at most this part of the time */ };
enum { MOST_LAST_PASSES = 64 };

struct driver {
    struct vmt_space *space;
    struct vmt_ticker *ticker;
    struct vmt_lease lease;
    struct vmt_reply reply; /* the last that was about this attach */
    struct vmt_about about;
    bool granted, inside;
    struct vmt_mirror copy;
    struct vmt_stalls stalls;
    uint64_t copy_at, stopped_at;
    unsigned last_passes;
};

void vmt_find_recorder(const struct vmt_space *space, struct vmt_found_recorder *found)
{
    uint64_t mailboxes[MOST_LIBRARIES];
    size_t count = vmt_space_find(space, VMT_MAILBOX_MAGIC, mailboxes, MOST_LIBRARIES);
    uint64_t now =
        vmt_nanoseconds(CLOCK_MONOTONIC) + vmt_process_clock_offset(vmt_space_pid(space));
    bool used = false;
    found->state = count ? VMT_RECORDER_FOREIGN : VMT_RECORDER_NONE;
    for (size_t at = 0; at < count && !used; at++) {
        struct vmt_mail mail;
        const struct vmt_reply *reply = &mail.reply;
        if (!vmt_mail_read(space, mailboxes[at], &mail) || reply->closed)
            continue;
        for (size_t word = 0; word < VMT_MAX_WORDS; word++)
            used |= reply->words[word] != 0;
        /* A recording that was driven stays until the next site, which may be ours to cause. */
        bool own = reply->about.spool && reply->about.serial != reply->serial;
        *found = (struct vmt_found_recorder){.state = own ? VMT_RECORDER_OWN
                                                      : vmt_mail_is_held(&mail, 0, now)
                                                          ? VMT_RECORDER_HELD
                                                      : used ? VMT_RECORDER_FREE
                                                             : VMT_RECORDER_UNUSED,
                                             .mailbox = mailboxes[at],
                                             .mail = mail};
    }
}

char *vmt_describe_holder(const struct vmt_mail *mail)
{
    const struct passwd *user = getpwuid((uid_t)mail->letter.holder_uid);
    return vmt_format("is being recorded by another vmtap, process %d of user %s",
                      (int)mail->letter.holder_pid,
                      user ? user->pw_name : vmt_id(mail->letter.holder_uid).text);
}

uint64_t vmt_about_now(const struct vmt_about *about, uint64_t monotonic)
{
#ifdef __x86_64__
    if (about->clock_scale)
        return about->clock_origin +
               (uint64_t)((unsigned __int128)__builtin_ia32_rdtsc() * about->clock_scale >> 32);
#endif
    (void)about;
    return monotonic;
}

/* The process may not open a file to learn this. */
static bool kernel_uses_cycles(void)
{
    char name[8] = "";
#if defined(__x86_64__) && defined(VMT_LINUX)
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    if (file) {
        (void)!fgets(name, sizeof name, file);
        fclose(file);
    }
#endif
    return !strcmp(name, "tsc\n");
}

static enum vmt_target_state after_ending(const struct vmt_target *target, uint64_t why)
{
    static const char *const reasons[] = {
        [VMT_END_CLOCK] = "its monotonic clock is not the kernel's",
        [VMT_END_FILTERED] =
            ("that takes a timer thread in the process, and its seccomp filter may "
             "kill it for starting one; if the filter allows threads, as a "
             "container's default does, add --allow-thread"),
        [VMT_END_NO_SIGNAL] = "it cannot be sampled by signal, as --lines and --native do",
        [VMT_END_NO_THREAD] = "that takes a timer thread in the process, and it cannot start one",
        [VMT_END_NO_MEMORY] = "it has run out of memory"};
    const struct driver *driver = target->part;
    if (why == VMT_END_ASKED && driver->stopped_at)
        return target->state;
    if (why == VMT_END_EXPIRED && !driver->granted && driver->lease.state == VMT_LEASE_RUNS)
        why = VMT_END_CLOCK;
    if (why == VMT_END_EXPIRED)
        return VMT_TARGET_LAPSED;
    if (why == VMT_END_HOST)
        return VMT_TARGET_TAKEN;
    if (why == VMT_END_UNLOAD)
        return VMT_TARGET_EXITED;
    vmt_error("cannot record process %d: %s", (int)target->pid,
              why < sizeof reasons / sizeof *reasons && reasons[why] ? reasons[why]
                                                                     : "its mailbox is damaged");
    return VMT_TARGET_FAILED;
}

static enum vmt_target_state after_loss(const struct vmt_target *target,
                                        const struct vmt_mail *mail)
{
    const struct driver *driver = target->part;
    if (driver->lease.state == VMT_LEASE_EXPIRED)
        return VMT_TARGET_LAPSED;
    if (driver->lease.state != VMT_LEASE_RIVALLED) {
        vmt_error("cannot record process %d: its mailbox takes no request", (int)target->pid);
        return VMT_TARGET_FAILED;
    }
    char *holder = vmt_describe_holder(mail);
    vmt_error("process %d %s", (int)target->pid, holder);
    free(holder);
    return VMT_TARGET_FAILED;
}

static void take_reply(struct driver *driver, const struct vmt_reply *reply)
{
    driver->reply = *reply;
    if (reply->about.spool && reply->about.serial == reply->serial)
        driver->about = reply->about;
    driver->inside |= reply->answer == VMT_GRANTED_INSIDE;
    if (!driver->granted && reply->answer && reply->spool) {
        driver->granted = true;
        driver->copy.from = reply->spool;
        driver->copy.serial = reply->serial;
    }
}

/* Reads the mailbox, and ends the target if that says so. */
static void look(struct vmt_target *target)
{
    struct driver *driver = target->part;
    struct vmt_mail mail;
    bool lost = driver->lease.state != VMT_LEASE_RUNS;
    bool there = vmt_mail_read(driver->space, driver->lease.mailbox, &mail);
    bool ours = there && mail.reply.token == driver->lease.token;
    if (ours)
        take_reply(driver, &mail.reply);
    if (target->state != VMT_TARGET_RUNS)
        return;
    if (ours && mail.reply.answer >= VMT_FINISHED)
        target->state = after_ending(target, mail.reply.ending);
    else if (!there || mail.reply.closed)
        target->state = VMT_TARGET_EXITED;
    else if (lost)
        target->state = after_loss(target, &mail);
}

static bool finds_stalls(const struct vmt_target *target)
{
    const struct driver *driver = target->part;
    uint64_t mode = target->process.as.process.mode;
    return !driver->granted ||
           (!driver->inside && (mode & VMT_MODE_TICK) && !(mode & VMT_MODES_WITH_CALLS));
}

static const struct vmt_reply *grant_of(const struct driver *driver)
{
    return driver->granted ? &driver->reply : NULL;
}

/* Returns whether it should be called again, once our spool has room. */
static bool copy(struct vmt_target *target, uint64_t now)
{
    struct driver *driver = target->part;
    uint64_t bytes = driver->copy.bytes;
    enum vmt_copied copied = driver->granted ? vmt_mirror_pass(&driver->copy, now) : VMT_COPIED_ALL;
    driver->lease.seals = driver->copy.seals;
    if (!finds_stalls(target))
        vmt_stalls_clear(&driver->stalls);
    if (driver->copy.bytes != bytes) {
        target->has_stack = true;
        vmt_stalls_confirm(&driver->stalls, &driver->reply);
    }
    if (copied == VMT_COPIED_ALL && now > target->now)
        target->now = now;
    target->ticks = driver->lease.ticks;
    target->is_idle = !driver->stalls.contexts.count;
    target->silence = target->is_idle ? "it has run no script, or forbids profiling"
                                      : "it is inside one long call";
    return copied == VMT_COPIED_SOME && driver->copy.bytes != bytes;
}

static bool read_news(struct vmt_target *target)
{
    struct driver *driver = target->part;
    uint64_t began = vmt_lease_now(&driver->lease);
    uint64_t now = vmt_about_now(&driver->about, began);
    look(target);
    if (target->state != VMT_TARGET_RUNS || began < driver->copy_at)
        return false;
    bool more = copy(target, now);
    if (!more && !(target->process.as.process.mode & VMT_MODES_WITH_CALLS))
        driver->copy_at = began + (vmt_lease_now(&driver->lease) - began) * MOST_COPYING;
    if (finds_stalls(target))
        vmt_stalls_look(&driver->stalls, grant_of(driver), false);
    return more;
}

static void stop(struct vmt_target *target)
{
    struct driver *driver = target->part;
    if (target->state == VMT_TARGET_RUNS)
        vmt_ticker_wish(driver->ticker, &driver->lease, VMT_WISH_FINISH);
    driver->stopped_at = vmt_lease_now(&driver->lease);
    look(target);
}

/* Until the process has given at least that answer, or has had its time since `from`. */
static void await_answer(struct vmt_target *target, enum vmt_answer answer, uint64_t from)
{
    struct driver *driver = target->part;
    for (look(target);
         target->state == VMT_TARGET_RUNS && driver->reply.answer < answer &&
         vmt_lease_now(&driver->lease) < from + (driver->inside ? THREAD_WAIT : SITE_WAIT);
         look(target))
        vmt_nap(MILLISECOND / 2);
}

static void explain_drops(struct vmt_target *target)
{
    static const char text[] = "dropped records: the process ran out of memory";
    const struct driver *driver = target->part;
    struct vmt_spool head;
    if (driver->inside || !vmt_mirror_head(&driver->copy, &head) ||
        !*(const volatile uint8_t *)&head.lacked_memory)
        return;
    struct vmt_stream *notes = vmt_must(vmt_stream_open(target->writer.spool, 0, NULL));
    vmt_stream_put(
        notes,
        &(struct vmt_record){VMT_NOTE, .time = target->now, .text = text, .count = sizeof text - 1},
        NULL);
    vmt_stream_close(notes);
}

/* The time up to which the process has recorded. One that is gone is known up to the last copy. */
static uint64_t end_of(const struct vmt_target *target)
{
    const struct driver *driver = target->part;
    uint64_t now = vmt_about_now(&driver->about, vmt_lease_now(&driver->lease));
    if (target->state == VMT_TARGET_LAPSED)
        return target->now;
    if (driver->reply.answer >= VMT_FINISHED && driver->reply.ending != VMT_END_ASKED)
        return driver->reply.finished_at < now ? driver->reply.finished_at : now;
    return target->state == VMT_TARGET_RUNS ? now : target->now;
}

/* The library cannot tell an exit from an unload, and an exec tells it nothing. */
static enum vmt_target_state way_of_leaving(const struct vmt_target *target)
{
    const struct driver *driver = target->part;
    for (uint64_t waited = 0; !vmt_space_is_gone(driver->space); waited += MILLISECOND) {
        if (waited > THREAD_WAIT)
            return VMT_TARGET_UNLOADED;
        vmt_nap(MILLISECOND);
    }
    struct vmt_space *next = vmt_space_of_process(target->pid, false);
    bool replaced = next || errno != ESRCH;
    vmt_space_free(next);
    return replaced ? VMT_TARGET_REPLACED : VMT_TARGET_EXITED;
}

static bool drain(struct vmt_target *target)
{
    struct driver *driver = target->part;
    if (!driver->last_passes)
        await_answer(target, VMT_FINISHED, driver->stopped_at);
    if (!driver->last_passes && finds_stalls(target) &&
        (target->state == VMT_TARGET_RUNS || target->state == VMT_TARGET_TAKEN)) {
        vmt_stalls_look(&driver->stalls, grant_of(driver), true);
        look(target);
    }
    if (copy(target, end_of(target)) && ++driver->last_passes < MOST_LAST_PASSES)
        return true;
    vmt_mirror_end(&driver->copy, target->now);
    uint64_t tick_time = driver->lease.tick_time;
    vmt_stalls_finish(&driver->stalls, tick_time < target->now ? tick_time : target->now);
    explain_drops(target);
    vmt_ticker_wish(driver->ticker, &driver->lease, VMT_WISH_LEAVE);
    if (target->state == VMT_TARGET_EXITED)
        target->state = way_of_leaving(target);
    return false;
}

static void detach(struct vmt_target *target)
{
    struct driver *driver = target->part;
    vmt_ticker_wish(driver->ticker, &driver->lease, VMT_WISH_LEAVE);
    vmt_stalls_clear(&driver->stalls);
    vmt_mirror_end(&driver->copy, target->now);
    vmt_lease_clear(&driver->lease);
    vmt_space_free(driver->space);
    free(driver);
}

static struct vmt_letter letter_for(const struct vmt_target *target,
                                    const struct vmt_attach_options *options, uint64_t token)
{
    const struct vmtap_options *asked = &options->recording;
    uint64_t mode = vmt_mode_of(asked);
    return (struct vmt_letter){
        /* So that no letter has the serial of an earlier command's last. */
        .serial = token >> 1,
        .token = token,
        .mode = mode,
        .interval = vmt_tick_interval_of(asked),
        .alloc_bytes = asked->alloc_bytes,
        .buffer_bytes = target->writer.spool->budget,
        .allows = (mode & VMT_MODE_TRACE && kernel_uses_cycles() ? VMT_ALLOW_CYCLES : 0) |
                  (options->allow_thread ? VMT_ALLOW_THREAD : 0),
        .holder_pid = (uint64_t)getpid(),
        .holder_uid = getuid(),
        .holder_namespace = vmt_own_pid_namespace()};
}

int vmt_drive_attach(struct vmt_target *target, struct vmt_space *space,
                     const struct vmt_found_recorder *found, struct vmt_ticker *ticker,
                     const struct vmt_attach_options *options)
{
    static const struct vmt_recorder recorder = {read_news, stop, drain, detach};
    struct driver *driver = target->part = vmt_allocate(1, sizeof *driver);
    struct vmt_lease *lease = &driver->lease;
    uint64_t token = (vmt_nanoseconds(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40) | 1;
    struct vmt_letter letter = letter_for(target, options, token);
    letter.replaces = found->mail.reply.token;
    target->recorder = &recorder;
    target->writer.spool->streams = VMT_OWN_STREAMS;
    driver->space = space;
    driver->ticker = ticker;
    driver->copy = (struct vmt_mirror){.space = space, .to = target->writer.spool};
    driver->stalls = (struct vmt_stalls){.target = target, .lease = lease};
    *lease = (struct vmt_lease){space, found->mailbox, vmt_process_clock_offset(target->pid),
                                token, letter,         .tick = (uint16_t)(token >> 8)};
    vmt_ticker_add(ticker, lease);
    uint64_t now = vmt_lease_now(lease), since = lease->since ? lease->since : now;
    vmt_target_describe(target, since, now - since, letter.mode,
                        letter.allows & VMT_ALLOW_CYCLES ? "tsc" : "monotonic");
    target->process.as.process.interval = letter.interval;
    target->process.as.process.alloc_bytes = letter.alloc_bytes;
    /* A refusal that comes at once spares an older file. */
    if (options->count == 1 && !options->children)
        await_answer(target, VMT_GRANTED, since);
    return target->state == VMT_TARGET_FAILED ? VMT_FAILURE : 0;
}
