#include "attach/drive/lease.h"

#include "attach/process.h"
#include "base/clock.h"
#include "format/records.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>
#include <vmtap/word.h>

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
/* The watchdog's period, and the oldest that a look at the mailbox may be when a write is begun. */
#define FRESH (VMT_WRITE_WITHIN / 2)
#define RENEWAL (8 * MILLISECOND)

_Static_assert(offsetof(struct vmt_mail, reply) == offsetof(struct vmt_mailbox, reply), "a prefix");

bool vmt_mail_read(const struct vmt_space *space, uint64_t mailbox, struct vmt_mail *mail)
{
    return vmt_space_read(space, mail, mailbox, sizeof *mail) &&
           (uintptr_t)mail->anchor.self == mailbox && mail->anchor.version == VMT_MAILBOX_VERSION &&
           !strncmp(mail->anchor.magic, VMT_MAILBOX_MAGIC, VMT_MAGIC_BYTES);
}

static bool has_died(const struct vmt_letter *letter)
{
    struct vmt_relative holder;
    return letter->holder_namespace == vmt_own_pid_namespace() &&
           ((kill((pid_t)letter->holder_pid, 0) != 0 && errno == ESRCH) ||
            (letter->holder_uid == getuid() &&
             !vmt_process_identify((pid_t)letter->holder_pid, &holder)));
}

/* A letter that is being written has its holder's token, and nearly its time. */
bool vmt_mail_is_held(const struct vmt_mail *mail, uint64_t token, uint64_t now)
{
    const struct vmt_letter *letter = &mail->letter;
    return letter->serial && letter->token != token && letter->wish != VMT_WISH_GONE &&
           now < letter->time + VMT_LEASE && letter->time < now + VMT_LEASE && !has_died(letter);
}

uint64_t vmt_lease_now(const struct vmt_lease *lease)
{
    return vmt_nanoseconds(CLOCK_MONOTONIC) + lease->clock_offset;
}

/*
 * This process may be stopped, frozen or starved between a look at the clock and the write that it
 * allowed. A timer's signal then waits for the thread, and its handler empties the write before the
 * kernel reads it.
 */
static _Thread_local struct {
    volatile struct iovec piece;
    volatile uint64_t deadline;
} pending;

static void call_off_if_stale(int signal)
{
    (void)signal;
    if (vmt_nanoseconds(CLOCK_MONOTONIC) >= pending.deadline)
        pending.piece.iov_len = 0;
}

/* `looked_at` is when the mailbox last vouched for the address. */
static bool write_soon(const struct vmt_lease *lease, uint64_t looked_at, uint64_t to,
                       const void *from, size_t size)
{
    pending.deadline = looked_at - lease->clock_offset + FRESH;
    pending.piece.iov_base = (void *)(uintptr_t)from;
    pending.piece.iov_len = size;
    call_off_if_stale(0);
    return pwritev(vmt_space_writer(lease->space), (struct iovec *)(uintptr_t)&pending.piece, 1,
                   (off_t)to) == (ssize_t)size;
}

#ifdef VMT_LINUX

#include <sys/syscall.h>

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

static _Thread_local timer_t watchdog;

int vmt_leases_begin(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN};
    struct timespec period = {.tv_nsec = FRESH};
    sigset_t wanted;
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGRTMIN);
    sigaction(SIGRTMIN,
              &(struct sigaction){.sa_handler = call_off_if_stale, .sa_flags = SA_RESTART}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &wanted, NULL);
    if (timer_create(CLOCK_MONOTONIC, &event, &watchdog) != 0)
        return -errno;
    timer_settime(watchdog, 0, &(struct itimerspec){period, period}, NULL);
    return 0;
}

void vmt_leases_end(void)
{
    timer_delete(watchdog);
}

#else

int vmt_leases_begin(void)
{
    return -ENOTSUP;
}

void vmt_leases_end(void)
{
}

#endif

static uint64_t answer_of(const struct vmt_lease *lease)
{
    return lease->reply.token == lease->letter.token ? lease->reply.answer : 0;
}

/* Returns whether the lease still runs. */
static bool look(struct vmt_lease *lease)
{
    struct vmt_mail mail;
    lease->read_at = vmt_lease_now(lease);
    if (!vmt_mail_read(lease->space, lease->mailbox, &mail)) {
        lease->state = VMT_LEASE_GONE;
        return false;
    }
    lease->reply = mail.reply;
    uint64_t answer = answer_of(lease);
    if ((!answer || answer == VMT_ENDED) &&
        vmt_mail_is_held(&mail, lease->letter.token, lease->read_at))
        lease->state = VMT_LEASE_RIVALLED;
    return lease->state == VMT_LEASE_RUNS;
}

static bool write_letter(struct vmt_lease *lease, struct vmt_letter letter)
{
    letter.serial++;
    letter.seals = lease->seals;
    letter.generation = lease->reply.generation;
    letter.check = vmt_letter_check(&letter);
    if (!write_soon(lease, lease->read_at, lease->mailbox + offsetof(struct vmt_mailbox, letter),
                    &letter, sizeof letter))
        return false;
    lease->letter = letter;
    return true;
}

static void close_clock(struct vmt_leased_clock *clock)
{
    if (clock->os_thread && clock->fd >= 0)
        close(clock->fd);
    clock->os_thread = 0;
}

static uint64_t least_cpu(struct vmt_lease *lease, size_t place, uint64_t now)
{
    const struct vmt_metered_thread *wanted = &lease->reply.threads[place];
    struct vmt_leased_clock *clock = &lease->clocks[place];
    pid_t pid = vmt_space_pid(lease->space);
    if (!wanted->os_thread || now > wanted->used_at + SECOND)
        return 0;
    if (clock->os_thread != wanted->os_thread) {
        close_clock(clock);
        clock->os_thread = wanted->os_thread;
        clock->fd = vmt_thread_clock(pid, vmt_process_thread(pid, wanted->os_thread));
    }
    return vmt_thread_cpu_time(clock->fd);
}

/* Makes `letter` that of one more tick. */
static void count_tick(struct vmt_lease *lease, struct vmt_letter *letter, bool late)
{
    struct vmt_outside_tick tick = {.number = ++letter->ticks, .time = letter->time};
    tick.late_gap = late && letter->tick_time ? tick.time - letter->tick_time : 0;
    if (tick.late_gap > VMT_KEPT_TICKS / 2 * letter->interval) {
        letter->stop_from = letter->tick_time;
        letter->stop_until = tick.time;
    }
    letter->tick_time = tick.time;
    if (answer_of(lease) != VMT_GRANTED || !(letter->mode & VMT_MODE_TICK))
        return;
    for (size_t place = 0; place < VMT_METERED_THREADS; place++) {
        tick.threads[place].least_cpu = least_cpu(lease, place, tick.time);
        tick.threads[place].os_thread = lease->clocks[place].os_thread;
    }
    write_soon(lease, lease->read_at,
               lease->mailbox + offsetof(struct vmt_mailbox, ticks) +
                   tick.number % VMT_KEPT_TICKS * sizeof tick,
               &tick, sizeof tick);
}

/* The time is ours to write only while the command is the timer. */
static void tick_words(struct vmt_lease *lease)
{
    const struct vmt_letter *letter = &lease->letter;
    bool timed = answer_of(lease) == VMT_GRANTED && letter->wish < VMT_WISH_LEAVE;
    lease->tick = (uint16_t)(lease->tick % (UINT16_MAX - 1) + 1);
    for (size_t at = 0; at < VMT_MAX_WORDS; at++) {
        uint64_t word = lease->reply.words[at];
        if (word && timed)
            write_soon(lease, letter->time, word + offsetof(struct vmtap_word, tick_time),
                       &letter->tick_time, sizeof letter->tick_time);
        if (word)
            write_soon(lease, letter->time, word + offsetof(struct vmtap_word, bits.part.tick),
                       &lease->tick, sizeof lease->tick);
    }
}

static void publish(struct vmt_lease *lease)
{
    const struct vmt_letter *letter = &lease->letter;
    lease->stop_from = letter->stop_from;
    lease->stop_until = letter->stop_until;
    lease->tick_time = letter->tick_time;
    lease->ticks = answer_of(lease) == VMT_GRANTED_INSIDE || lease->reply.inside_ticks
                       ? lease->reply.inside_ticks
                       : letter->ticks;
    lease->since = letter->since;
}

void vmt_lease_renew(struct vmt_lease *lease, bool tick, bool late)
{
    struct vmt_letter letter = lease->letter;
    uint64_t now = vmt_lease_now(lease), wish = lease->wish, answer = answer_of(lease);
    if (lease->state == VMT_LEASE_RUNS && letter.time && now + FRESH >= letter.time + VMT_LEASE)
        lease->state = VMT_LEASE_EXPIRED;
    bool ours_to_tick = !answer || answer == VMT_GRANTED;
    tick = ours_to_tick && wish < VMT_WISH_LEAVE &&
           (!letter.ticks || wish != letter.wish || (tick && wish == VMT_WISH_RECORD));
    if (lease->state != VMT_LEASE_RUNS ||
        (!tick && wish == letter.wish && wish < VMT_WISH_LEAVE && now < letter.time + RENEWAL))
        return;
    if ((!answer || answer == VMT_ENDED || now > lease->read_at + FRESH / 2) && !look(lease))
        return;
    letter.wish = wish;
    letter.time = vmt_lease_now(lease);
    letter.since = letter.since ? letter.since : letter.time;
    if (tick)
        count_tick(lease, &letter, late);
    if (!write_letter(lease, letter) || !look(lease))
        return;
    if (tick || wish == VMT_WISH_LEAVE)
        tick_words(lease);
    publish(lease);
    letter = lease->letter;
    letter.wish = VMT_WISH_GONE;
    if (wish == VMT_WISH_LEAVE && write_letter(lease, letter))
        lease->state = VMT_LEASE_RETURNED;
}

void vmt_lease_clear(struct vmt_lease *lease)
{
    for (size_t place = 0; place < VMT_METERED_THREADS; place++)
        close_clock(&lease->clocks[place]);
}
