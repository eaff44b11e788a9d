#include "format/spool.h"

#include "format/encode.h"

#include <poll.h>
#include <stdlib.h>

enum { SMALL_BLOCK = 1 << 10, LARGE_BLOCK = 1 << 20, BLOCKS_IN_BUDGET = 8 };

struct vmt_spool *vmt_spool_new(size_t budget, bool flight)
{
    struct vmt_spool *spool = calloc(1, sizeof *spool);
    if (!spool)
        return NULL;
    pthread_mutex_init(&spool->lock, NULL);
    spool->budget = budget;
    spool->flight = flight;
    spool->largest_block = LARGE_BLOCK;
    while (spool->largest_block > SMALL_BLOCK && spool->largest_block * BLOCKS_IN_BUDGET > budget)
        spool->largest_block /= 2;
    spool->references = 1;
    return spool;
}

static void free_blocks(struct vmt_block *block)
{
    while (block) {
        struct vmt_block *next = block->next;
        free(block);
        block = next;
    }
}

void vmt_spool_release(struct vmt_spool *spool)
{
    if (!spool || atomic_fetch_sub(&spool->references, 1) != 1)
        return;
    free_blocks(spool->oldest);
    free_blocks(spool->spare);
    pthread_mutex_destroy(&spool->lock);
    free(spool);
}

uint32_t vmt_spool_join(struct vmt_spool *spool)
{
    atomic_fetch_add(&spool->references, 1);
    pthread_mutex_lock(&spool->lock);
    uint32_t stream = ++spool->streams;
    pthread_mutex_unlock(&spool->lock);
    return stream;
}

/* Large blocks are kept for reuse, because a fresh one costs its writer a fault for each page. */
static void retire(struct vmt_spool *spool, struct vmt_block *before, struct vmt_block *block)
{
    *(before ? &before->next : &spool->oldest) = block->next;
    if (spool->newest == block)
        spool->newest = before;
    if (block->size == spool->largest_block) {
        block->next = spool->spare;
        spool->spare = block;
    } else {
        spool->used -= block->size;
        free(block);
    }
}

/* Discards the block that was sealed first, if that was before `time`. */
static bool discard_one(struct vmt_spool *spool, uint64_t time)
{
    struct vmt_block *first = NULL;
    struct vmt_block *before_first = NULL;
    struct vmt_block *before = NULL;
    for (struct vmt_block *block = spool->oldest; block; before = block, block = block->next) {
        if (block->sealed && block->sealed_at < time) {
            first = block;
            before_first = before;
            time = block->sealed_at;
        }
    }
    if (!first || spool->dumping)
        return false;
    if (spool->whole_since < time)
        spool->whole_since = time;
    spool->discarded_bytes += first->committed;
    retire(spool, before_first, first);
    return true;
}

static struct vmt_block *find_room(struct vmt_spool *spool, size_t size)
{
    for (;;) {
        struct vmt_block *block = spool->spare;
        if (block && block->size == size) {
            spool->spare = block->next;
            return block;
        }
        if (spool->used + size <= spool->budget) {
            block = malloc(sizeof *block + size);
            spool->used += block ? size : 0;
            return block;
        }
        if (block) {
            spool->spare = block->next;
            spool->used -= block->size;
            free(block);
        } else if (!spool->flight || size > spool->budget || !discard_one(spool, UINT64_MAX)) {
            return NULL;
        }
    }
}

static bool has_sealed_block(const struct vmt_spool *spool)
{
    const struct vmt_block *block = spool->oldest;
    while (block && !block->sealed)
        block = block->next;
    return block != NULL;
}

struct vmt_block *vmt_spool_take(struct vmt_spool *spool, uint32_t stream, size_t least,
                                 size_t wish)
{
    size_t size = wish < spool->largest_block ? wish : spool->largest_block;
    /* An idle stream keeps its block, so each gets no more than a share of the budget. */
    while (size > SMALL_BLOCK && size * 2 * spool->references > spool->budget)
        size /= 2;
    if (least < SMALL_BLOCK)
        least = SMALL_BLOCK;
    if (size < least)
        size = least;
    if (size > VMT_MAX_CHUNK)
        return NULL;
    pthread_mutex_lock(&spool->lock);
    struct vmt_block *block = find_room(spool, size);
    while (!block && spool->patient && has_sealed_block(spool)) {
        pthread_mutex_unlock(&spool->lock);
        poll(NULL, 0, 1);
        pthread_mutex_lock(&spool->lock);
        block = find_room(spool, size);
    }
    if (!block && size > least)
        block = find_room(spool, size = least);
    if (block) {
        *block = (struct vmt_block){.stream = stream, .size = (uint32_t)size};
        *(spool->newest ? &spool->newest->next : &spool->oldest) = block;
        spool->newest = block;
    }
    pthread_mutex_unlock(&spool->lock);
    return block;
}

void vmt_spool_seal(struct vmt_spool *spool, struct vmt_block *block, uint64_t time)
{
    pthread_mutex_lock(&spool->lock);
    block->sealed = true;
    block->sealed_at = time;
    pthread_mutex_unlock(&spool->lock);
}

static int write_from(int fd, struct vmt_block *block, uint32_t from, uint32_t *reached)
{
    *reached = atomic_load_explicit(&block->committed, memory_order_acquire);
    if (*reached == from)
        return 0;
    return vmt_write_chunk(fd, block->stream, from, block->bytes + from, *reached - from);
}

/*
 * A stream seals a block before it takes the next. Stopping at the block that was newest at the
 * start therefore keeps each stream in order.
 */
int vmt_spool_drain(struct vmt_spool *spool, int fd, bool all)
{
    int error = 0;
    pthread_mutex_lock(&spool->lock);
    struct vmt_block *last = spool->newest;
    struct vmt_block *before = NULL;
    for (struct vmt_block *block = spool->oldest; block && !error;) {
        bool sealed = block->sealed;
        if (sealed || all) {
            pthread_mutex_unlock(&spool->lock);
            error = write_from(fd, block, block->written, &block->written);
            pthread_mutex_lock(&spool->lock);
        }
        struct vmt_block *next = block == last ? NULL : block->next;
        if (sealed)
            retire(spool, before, block);
        else
            before = block;
        block = next;
    }
    pthread_mutex_unlock(&spool->lock);
    return error;
}

void vmt_spool_discard(struct vmt_spool *spool, uint64_t time)
{
    pthread_mutex_lock(&spool->lock);
    while (discard_one(spool, time))
        continue;
    pthread_mutex_unlock(&spool->lock);
}

/* The thread that crashed may hold the lock itself, and will never release it. */
static bool lock_for_dump(struct vmt_spool *spool, bool crashing)
{
    if (!crashing)
        return pthread_mutex_lock(&spool->lock) == 0;
    for (int milliseconds = 0; milliseconds < 100; milliseconds++) {
        if (pthread_mutex_trylock(&spool->lock) == 0)
            return true;
        poll(NULL, 0, 1);
    }
    return false;
}

int vmt_spool_dump(struct vmt_spool *spool, int fd, const struct vmt_record *process,
                   struct vmt_record *status, bool crashing)
{
    struct vmt_record head = *process;
    bool locked = lock_for_dump(spool, crashing);
    bool nested = spool->dumping;
    spool->dumping = true;
    struct vmt_block *block = spool->oldest;
    struct vmt_block *last = spool->newest;
    if (head.as.process.from < spool->whole_since)
        head.as.process.from = spool->whole_since;
    if (locked)
        pthread_mutex_unlock(&spool->lock);

    int error = vmt_write_file_header(fd);
    if (!error)
        error = vmt_write_record(fd, &head);
    for (uint32_t reached; block && !error; block = block == last ? NULL : block->next)
        error = write_from(fd, block, 0, &reached);
    vmt_spool_losses(spool, status);
    if (!error)
        error = vmt_write_record(fd, status);

    locked = locked && lock_for_dump(spool, crashing);
    spool->dumping = nested;
    if (locked)
        pthread_mutex_unlock(&spool->lock);
    return error;
}

void vmt_spool_losses(struct vmt_spool *spool, struct vmt_record *status)
{
    status->as.status.dropped_events = spool->dropped_events;
    status->as.status.dropped_samples = spool->dropped_samples;
    status->as.status.cut_stacks = spool->cut_stacks;
    status->as.status.discarded_bytes = spool->discarded_bytes;
}
