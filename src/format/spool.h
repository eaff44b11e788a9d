/*
 * The blocks of a recording on their way to a file, within a bound on memory.
 *
 * Each block has one writer, its stream. One thread at a time drains or dumps, and never makes a
 * writer wait for I/O.
 *
 * The command also reads a spool from outside its process, with no lock. It follows the blocks from
 * the oldest, and believes what it has copied if the block's number is still there afterwards. A
 * block, and the first members of a spool, change only with VMT_MAILBOX_VERSION.
 */
#ifndef VMT_FORMAT_SPOOL_H
#define VMT_FORMAT_SPOOL_H

#include "format/lock.h"
#include "format/records.h"

#include <stdatomic.h>

struct vmt_block {
    struct vmt_block *next, *previous; /* in the order of taking */
    uint64_t serial;                   /* the spool's */
    uint64_t number;                   /* 0 once it is retired */
    uint32_t stream;
    uint32_t size;
    uint64_t sealed_at;
    struct vmt_block *next_sealed;
    uint32_t sealed;
    uint32_t written;
    uint32_t
        shift; /* from a place in the block to that in the file's, which a seam has shortened */
    /* The stream releases whole records here; the drain and the dump acquire them. */
    _Atomic uint32_t committed;
    uint8_t bytes[];
};

struct vmt_spool {
    uint64_t serial; /* tells it from those that had its address before; 0 once it is freed */
    uint64_t seals;  /* how many blocks were sealed so far */
    uint64_t blocks; /* and how many taken */
    struct vmt_block *oldest;
    uint64_t whole_since; /* no record after this time was discarded */
    _Atomic uint64_t dropped_events, dropped_samples, cut_stacks, discarded_bytes;
    size_t budget;
    atomic_bool lacked_memory, lacked_queue; /* causes of drops that no larger budget would mend */
    /* The rest is not read from outside. */
    struct vmt_block *newest, *spare;
    struct vmt_block *first_sealed, *last_sealed;
    size_t used;
    size_t open_blocks, open_bytes;
    size_t largest_block;
    bool flight;
    bool driven;                    /* blocks go only once the command has copied them */
    uint64_t retired;               /* of the sealed blocks */
    uint64_t dump_first, dump_last; /* the numbers of those that a dump has yet to write */
    uint32_t streams;
    _Atomic unsigned references;
};

/* One lock guards the lists of every spool, so that a fork can hold them all. */
extern struct vmt_lock vmt_spool_lock;

/* A flight spool makes room by discarding its oldest blocks; any other refuses. NULL: no memory. */
struct vmt_spool *vmt_spool_new(size_t budget, bool flight);
/* The creator holds one reference and each open stream another; the last one frees the spool. */
void vmt_spool_release(struct vmt_spool *spool);
/* Releases it, and frees what it can at once: the stream of an idle trace may stay open long. */
void vmt_spool_abandon(struct vmt_spool *spool);

/* Makes a large block ready, so that the stream which takes it meets no page faults. */
void vmt_spool_stock(struct vmt_spool *spool);

/* Takes a reference and returns a new stream number. */
uint32_t vmt_spool_join(struct vmt_spool *spool);
/* A block of at least `least` bytes, and `wish` if there is room. NULL if there is none. */
struct vmt_block *vmt_spool_take(struct vmt_spool *spool, uint32_t stream, size_t least,
                                 size_t wish);
void vmt_spool_seal(struct vmt_spool *spool, struct vmt_block *block, uint64_t time);

bool vmt_spool_has_sealed(struct vmt_spool *spool);
/* Whether so many blocks are open that idle streams should give theirs back. */
bool vmt_spool_is_crowded(struct vmt_spool *spool);

/* Writes what is new and frees the sealed blocks. Unless `all`, it leaves the open ones. */
int vmt_spool_drain(struct vmt_spool *spool, int fd, bool all);

/* Frees the first `seals` blocks that were sealed, as far as they are left. */
void vmt_spool_retire(struct vmt_spool *spool, uint64_t seals);

/* Discards the sealed blocks that ended before `time`. */
void vmt_spool_discard(struct vmt_spool *spool, uint64_t time);

/*
 * Writes a whole file from a flight spool and keeps the blocks. It moves `process.from` past what
 * was discarded. With `crashing`, it does not wait long for the lock.
 */
int vmt_spool_dump(struct vmt_spool *spool, int fd, const struct vmt_record *process,
                   struct vmt_record *status, bool crashing);

/* Counts an event that was lost for want of memory. */
static inline void vmt_spool_no_memory(struct vmt_spool *spool)
{
    spool->lacked_memory = true;
    spool->dropped_events++;
}

/* Fills in the losses of a VMT_STATUS record. */
void vmt_spool_losses(struct vmt_spool *spool, struct vmt_record *status);

#endif
