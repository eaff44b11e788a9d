#include "format/spool.h"

#include "format/encode.h"
#include "format/heap.h"

enum { SMALL_BLOCK = 1 << 10, LARGE_BLOCK = 1 << 20, BLOCKS_IN_BUDGET = 8, CROWD = 256 };
enum { CRASHED_MILLISECONDS = 100 };

struct vmt_lock vmt_spool_lock = VMT_LOCK(VMT_RANK_SPOOL);

struct vmt_spool *vmt_spool_new(size_t budget, bool flight)
{
    static _Atomic uint64_t serials;
    struct vmt_spool *spool = vmt_heap_zeroed(1, sizeof *spool);
    if (!spool)
        return NULL;
    spool->serial = ++serials;
    spool->budget = budget;
    spool->flight = flight;
    spool->largest_block = LARGE_BLOCK;
    while (spool->largest_block > SMALL_BLOCK && spool->largest_block * BLOCKS_IN_BUDGET > budget)
        spool->largest_block /= 2;
    spool->references = 1;
    return spool;
}

/* For a reader outside, which must see this before any change to the memory. */
static void disown(uint64_t *mark)
{
    __atomic_exchange_n(mark, 0, __ATOMIC_SEQ_CST);
}

static void free_blocks(struct vmt_block *block)
{
    while (block) {
        struct vmt_block *next = block->next;
        disown(&block->number);
        vmt_heap_free(block);
        block = next;
    }
}

void vmt_spool_release(struct vmt_spool *spool)
{
    if (!spool || atomic_fetch_sub(&spool->references, 1) != 1)
        return;
    disown(&spool->serial);
    free_blocks(spool->oldest);
    free_blocks(spool->spare);
    vmt_heap_free(spool);
}

uint32_t vmt_spool_join(struct vmt_spool *spool)
{
    atomic_fetch_add(&spool->references, 1);
    vmt_lock(&vmt_spool_lock);
    uint32_t stream = ++spool->streams;
    vmt_unlock(&vmt_spool_lock);
    return stream;
}

/*
 * Removes the block that was sealed first. Large blocks are kept for reuse, because a fresh one
 * costs its writer a fault for each page.
 */
static void retire_first_sealed(struct vmt_spool *spool)
{
    struct vmt_block *block = spool->first_sealed;
    disown(&block->number);
    spool->retired++;
    spool->first_sealed = block->next_sealed;
    if (!spool->first_sealed)
        spool->last_sealed = NULL;
    *(block->previous ? &block->previous->next : &spool->oldest) = block->next;
    *(block->next ? &block->next->previous : &spool->newest) = block->previous;
    if (block->size == spool->largest_block) {
        block->next = spool->spare;
        spool->spare = block;
    } else {
        spool->used -= block->size;
        vmt_heap_free(block);
    }
}

void vmt_spool_retire(struct vmt_spool *spool, uint64_t seals)
{
    vmt_lock(&vmt_spool_lock);
    while (spool->first_sealed && spool->retired < seals)
        retire_first_sealed(spool);
    vmt_unlock(&vmt_spool_lock);
}

void vmt_spool_abandon(struct vmt_spool *spool)
{
    vmt_lock(&vmt_spool_lock);
    while (spool->first_sealed)
        retire_first_sealed(spool);
    free_blocks(spool->spare);
    spool->spare = NULL;
    vmt_unlock(&vmt_spool_lock);
    vmt_spool_release(spool);
}

/* Discards the block that was sealed first, if it ended before `time`. */
static bool discard_one(struct vmt_spool *spool, uint64_t time)
{
    const struct vmt_block *block = spool->first_sealed;
    if (!block || spool->driven || block->sealed_at >= time ||
        (block->number >= spool->dump_first && block->number <= spool->dump_last))
        return false;
    if (spool->whole_since < block->sealed_at)
        spool->whole_since = block->sealed_at;
    spool->discarded_bytes += block->committed;
    retire_first_sealed(spool);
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
            block = vmt_heap_new(sizeof *block + size);
            spool->used += block ? size : 0;
            if (!block)
                spool->lacked_memory = true;
            return block;
        }
        if (block) {
            spool->spare = block->next;
            spool->used -= block->size;
            vmt_heap_free(block);
        } else if (!spool->flight || size > spool->budget || !discard_one(spool, UINT64_MAX)) {
            return NULL;
        }
    }
}

void vmt_spool_stock(struct vmt_spool *spool)
{
    enum { SMALLEST_PAGE = 4096 };
    size_t size = spool->largest_block;
    vmt_lock(&vmt_spool_lock);
    struct vmt_block *block =
        spool->used + size <= spool->budget ? vmt_heap_new(sizeof *block + size) : NULL;
    spool->used += block ? size : 0;
    vmt_unlock(&vmt_spool_lock);
    if (!block)
        return;
    for (size_t at = 0; at < size; at += SMALLEST_PAGE)
        block->bytes[at] = 0;
    vmt_lock(&vmt_spool_lock);
    *block = (struct vmt_block){.next = spool->spare, .size = (uint32_t)size};
    spool->spare = block;
    vmt_unlock(&vmt_spool_lock);
}

struct vmt_block *vmt_spool_take(struct vmt_spool *spool, uint32_t stream, size_t least,
                                 size_t wish)
{
    size_t size = wish < spool->largest_block ? wish : spool->largest_block;
    /* A stream may keep its block for long, so each gets no more than a share of the budget. */
    while (size > SMALL_BLOCK && size * 2 * spool->references > spool->budget)
        size /= 2;
    if (least < SMALL_BLOCK)
        least = SMALL_BLOCK;
    if (size < least)
        size = least;
    if (size > VMT_MAX_CHUNK)
        return NULL;
    vmt_lock(&vmt_spool_lock);
    struct vmt_block *block = find_room(spool, size);
    if (!block && size > least)
        block = find_room(spool, size = least);
    if (block) {
        *block = (struct vmt_block){.previous = spool->newest,
                                    .serial = spool->serial,
                                    .number = spool->blocks + 1,
                                    .stream = stream,
                                    .size = (uint32_t)size};
        /* A reader outside finds a block whole, and finds every block that has been counted. */
        __atomic_store_n(spool->newest ? &spool->newest->next : &spool->oldest, block,
                         __ATOMIC_RELEASE);
        __atomic_store_n(&spool->blocks, block->number, __ATOMIC_RELEASE);
        spool->newest = block;
        spool->open_blocks++;
        spool->open_bytes += size;
    }
    vmt_unlock(&vmt_spool_lock);
    return block;
}

void vmt_spool_seal(struct vmt_spool *spool, struct vmt_block *block, uint64_t time)
{
    vmt_lock(&vmt_spool_lock);
    block->sealed_at = time;
    __atomic_store_n(&block->sealed, 1, __ATOMIC_RELEASE);
    __atomic_store_n(&spool->seals, spool->seals + 1, __ATOMIC_RELEASE);
    *(spool->last_sealed ? &spool->last_sealed->next_sealed : &spool->first_sealed) = block;
    spool->last_sealed = block;
    spool->open_blocks--;
    spool->open_bytes -= block->size;
    vmt_unlock(&vmt_spool_lock);
}

bool vmt_spool_has_sealed(struct vmt_spool *spool)
{
    vmt_lock(&vmt_spool_lock);
    bool any = spool->first_sealed != NULL;
    vmt_unlock(&vmt_spool_lock);
    return any;
}

bool vmt_spool_is_crowded(struct vmt_spool *spool)
{
    vmt_lock(&vmt_spool_lock);
    bool crowded = spool->open_blocks > CROWD || spool->open_bytes > spool->budget / 2;
    vmt_unlock(&vmt_spool_lock);
    return crowded;
}

/* Releases the lock while it writes. */
static int write_news(struct vmt_block *block, int fd)
{
    uint32_t from = block->written;
    block->written = atomic_load_explicit(&block->committed, memory_order_acquire);
    if (block->written == from)
        return 0;
    vmt_unlock(&vmt_spool_lock);
    int error = vmt_write_chunk(fd, block->stream, from + block->shift, block->bytes + from,
                                block->written - from);
    vmt_lock(&vmt_spool_lock);
    return error;
}

/*
 * A stream seals a block before it takes the next. Stopping at the block that was newest at the
 * start therefore keeps each stream in order, as does the order of sealing.
 */
int vmt_spool_drain(struct vmt_spool *spool, int fd, bool all)
{
    int error = 0;
    vmt_lock(&vmt_spool_lock);
    const struct vmt_block *last = spool->newest;
    for (struct vmt_block *block = all ? spool->oldest : NULL; block && !error;
         block = block == last ? NULL : block->next)
        error = write_news(block, fd);
    last = spool->last_sealed;
    for (bool more = last != NULL; more && !error;) {
        more = spool->first_sealed != last;
        error = write_news(spool->first_sealed, fd);
        retire_first_sealed(spool);
    }
    vmt_unlock(&vmt_spool_lock);
    return error;
}

void vmt_spool_discard(struct vmt_spool *spool, uint64_t time)
{
    vmt_lock(&vmt_spool_lock);
    while (discard_one(spool, time))
        continue;
    vmt_unlock(&vmt_spool_lock);
}

/* A thread that crashed with the lock keeps every other from changing the lists. */
static bool lock_for_dump(bool crashing)
{
    if (crashing)
        return vmt_lock_within(&vmt_spool_lock, CRASHED_MILLISECONDS);
    vmt_lock(&vmt_spool_lock);
    return true;
}

/* Moves on from `block`, which may then be discarded. NULL after the last, or with `stop`. */
static struct vmt_block *next_to_dump(struct vmt_spool *spool, const struct vmt_block *block,
                                      bool stop)
{
    struct vmt_block *next = stop || block->number == spool->dump_last ? NULL : block->next;
    spool->dump_first = next ? next->number : UINT64_MAX;
    return next;
}

int vmt_spool_dump(struct vmt_spool *spool, int fd, const struct vmt_record *process,
                   struct vmt_record *status, bool crashing)
{
    struct vmt_record head = *process;
    bool locked = lock_for_dump(crashing);
    struct vmt_block *block = spool->oldest;
    spool->dump_first = 0;
    spool->dump_last = block ? spool->newest->number : 0;
    if (head.as.process.from < spool->whole_since)
        head.as.process.from = spool->whole_since;
    if (locked)
        vmt_unlock(&vmt_spool_lock);

    int error = vmt_write_file_header(fd);
    if (!error)
        error = vmt_write_record(fd, &head);
    while (block) {
        uint32_t size = atomic_load_explicit(&block->committed, memory_order_acquire);
        if (size && !error)
            error = vmt_write_chunk(fd, block->stream, 0, block->bytes, size);
        locked = locked && lock_for_dump(crashing);
        block = next_to_dump(spool, block, error != 0);
        if (locked)
            vmt_unlock(&vmt_spool_lock);
    }
    vmt_spool_losses(spool, status);
    return error ? error : vmt_write_record(fd, status);
}

void vmt_spool_losses(struct vmt_spool *spool, struct vmt_record *status)
{
    status->as.status.dropped_events = spool->dropped_events;
    status->as.status.dropped_samples = spool->dropped_samples;
    status->as.status.cut_stacks = spool->cut_stacks;
    status->as.status.discarded_bytes = spool->discarded_bytes;
}
