/*
 * The command's end of format/mailbox.h: all that it ever writes into a process.
 *
 * Every write comes from one thread, the ticker's. Another may use the atomic members.
 */
#ifndef VMT_ATTACH_DRIVE_LEASE_H
#define VMT_ATTACH_DRIVE_LEASE_H

#include "attach/space.h"
#include "format/mailbox.h"

#include <stdatomic.h>

/* The part of a mailbox that the command reads. */
struct vmt_mail {
    struct vmt_anchor anchor;
    _Alignas(64) struct vmt_letter letter;
    _Alignas(64) struct vmt_reply reply;
};

/* False if the process or its libvmtap is gone. */
bool vmt_mail_read(const struct vmt_space *space, uint64_t mailbox, struct vmt_mail *mail);
/* Whether its letter is that of another command, whose lease runs. */
bool vmt_mail_is_held(const struct vmt_mail *mail, uint64_t token, uint64_t now);

/* After the first, nothing more is written. */
enum vmt_lease_state {
    VMT_LEASE_RUNS,
    VMT_LEASE_RETURNED,
    VMT_LEASE_EXPIRED,
    VMT_LEASE_RIVALLED,
    VMT_LEASE_GONE,
};

/* Set the first five members; in the letter, its token and the part that stays. */
struct vmt_lease {
    const struct vmt_space *space;
    uint64_t mailbox;
    uint64_t clock_offset;
    uint64_t token;
    struct vmt_letter letter;
    /* To the ticker. */
    _Atomic uint64_t wish, seals;
    /* From it. */
    _Atomic enum vmt_lease_state state;
    _Atomic uint64_t since, ticks, tick_time;
    _Atomic uint64_t stop_from, stop_until;
    /* Its own. */
    struct vmt_reply reply;
    uint64_t read_at;
    uint16_t tick;
    struct vmt_leased_clock {
        uint64_t os_thread;
        int fd; /* while `os_thread` is not 0 */
    } clocks[VMT_METERED_THREADS];
};

/* The monotonic clock of the process. */
uint64_t vmt_lease_now(const struct vmt_lease *lease);

/* On the ticker's thread, before and after its work. The first returns 0 or a negative errno. */
int vmt_leases_begin(void);
void vmt_leases_end(void);

/* Renews the lease and passes on the wish. With `tick`, which may be `late`, it also ticks. */
void vmt_lease_renew(struct vmt_lease *lease, bool tick, bool late);

void vmt_lease_clear(struct vmt_lease *lease);

#endif
