/*
 * The mailbox through which the command drives libvmtap's recorder from outside the process.
 *
 * The command can read and write the process's memory, but takes no lock there and cannot compare
 * and swap. So each part below has one writer. The command writes a letter, and changes the word so
 * that the engine's next site reads it. The library answers in the reply. From then on the command
 * is the timer: it ticks the words, and copies the blocks of the spool. The library alone allocates
 * and frees.
 *
 *   lease    Each letter renews it. Once it is over, the next site ends the recording.
 *   rivals   A command writes no letter over a live one's whose lease runs. If two do so at once,
 *            the library grants the one that it reads, and the other then finds that one's letter.
 *   unload   The command reads the mailbox between writing a letter and writing the words, and it
 *            begins no write later than VMT_WRITE_WITHIN after that letter. So memory may be
 *            unmapped once a letter has acknowledged `generation`, or VMT_QUIET_AFTER has passed.
 *
 * All times are on the monotonic clock of the process.
 */
#ifndef VMT_FORMAT_MAILBOX_H
#define VMT_FORMAT_MAILBOX_H

#include "format/anchor.h"

#include <stdbool.h>
#include <stddef.h>

#define VMT_MAILBOX_MAGIC "vmtap mailbox"
#define VMT_LEASE UINT64_C(3000000000)
#define VMT_WRITE_WITHIN UINT64_C(200000000)
#define VMT_QUIET_AFTER UINT64_C(300000000)

enum {
    /* Of all that is here, and of the members of format/spool.h that are read from outside. */
    VMT_MAILBOX_VERSION = 1,
    VMT_MAX_WORDS = 16,
    VMT_KEPT_TICKS = 16,
    VMT_METERED_THREADS = 14,
};

/* A command's wishes follow each other in this order. */
enum vmt_wish {
    VMT_WISH_RECORD,
    VMT_WISH_FINISH, /* bring the recording up to the present */
    VMT_WISH_LEAVE,  /* it reads no more */
    VMT_WISH_GONE,   /* and writes no more */
};

/* Bits of vmt_letter.allows. */
enum { VMT_ALLOW_CYCLES = 1, VMT_ALLOW_THREAD = 2 };

struct vmt_letter {
    uint64_t serial; /* 0 until there has been a letter */
    uint64_t token;  /* of the attach */
    uint64_t time;
    uint64_t wish;
    uint64_t ticks, tick_time;
    uint64_t stop_from, stop_until; /* the latest long gap between two ticks */
    uint64_t seals;                 /* that many of the spool's first sealed blocks were copied */
    uint64_t generation;
    /* These stay as they are through an attach. */
    uint64_t since, mode, interval, alloc_bytes, buffer_bytes, allows;
    uint64_t holder_pid, holder_uid, holder_namespace;
    uint64_t replaces; /* the token of an attach whose command has left or died */
    uint64_t check;
};

/* A write from outside is not atomic, so a reader of the letter checks it. */
static inline uint64_t vmt_letter_check(const struct vmt_letter *letter)
{
    union {
        struct vmt_letter letter;
        uint64_t words[sizeof *letter / sizeof(uint64_t)];
    } copy = {*letter};
    uint64_t sum = 1;
    for (size_t at = 0; at < offsetof(struct vmt_letter, check) / sizeof sum; at++) {
        sum = (sum ^ copy.words[at]) * UINT64_C(0x9e3779b97f4a7c15);
        sum ^= sum >> 32;
    }
    return sum;
}

/* Only the kernel tells one process another's CPU time, and that of a running thread late. */
struct vmt_outside_tick {
    uint64_t number, time, late_gap, unused;
    struct {
        uint64_t os_thread, least_cpu;
    } threads[VMT_METERED_THREADS];
};

enum vmt_answer {
    VMT_GRANTED = 1,
    VMT_GRANTED_INSIDE, /* the process's own timer thread ticks */
    VMT_FINISHED,       /* the spool has it all, and waits to be copied */
    VMT_ENDED,          /* or never granted */
};

enum vmt_ending {
    VMT_END_ASKED,
    VMT_END_EXPIRED,
    VMT_END_HOST,   /* the process records itself */
    VMT_END_UNLOAD, /* or exit */
    VMT_END_CLOCK,  /* the letter came from the future */
    VMT_END_FILTERED,
    VMT_END_NO_SIGNAL,
    VMT_END_NO_THREAD,
    VMT_END_NO_MEMORY,
};

/* The recording that runs, driven or not. It does not hold while `spool` is 0. */
struct vmt_about {
    uint64_t spool, serial;
    uint64_t start, mode, interval, alloc_bytes, window;
    uint64_t clock_origin, clock_scale;
    uint64_t paused_since, paused_total;
};

struct vmt_reply {
    uint64_t token; /* that the next three lines are about */
    uint64_t answer, ending, finished_at;
    uint64_t spool, serial;
    uint64_t inside_ticks;
    uint64_t closed;     /* the library is about to go */
    uint64_t generation; /* counts the changes of `words` */
    uint64_t words[VMT_MAX_WORDS];
    struct vmt_metered_thread {
        uint64_t os_thread, used_at;
    } threads[VMT_METERED_THREADS];
    struct vmt_about about;
    /* Offsets in a context's state: whether it runs, its last sample's time, and its stream. */
    uint32_t running_at, sampled_at, stream_at;
    uint32_t number_at; /* in that stream */
};

struct vmt_mailbox {
    struct vmt_anchor anchor;
    _Alignas(64) struct vmt_letter letter;
    _Alignas(64) struct vmt_reply reply;
    /* The command's too. Tick number N lies at N % VMT_KEPT_TICKS. */
    _Alignas(64) struct vmt_outside_tick ticks[VMT_KEPT_TICKS];
};

#endif
