#include "attach/drive/mirror.h"

#include <string.h>

enum { SMALLEST_BLOCK = 1 << 10, MOST_RESTARTS = 64 };

struct open_block {
    struct vmt_block *block;
};

enum step { NEXT, STALE, FULL };

bool vmt_mirror_head(const struct vmt_mirror *copy, struct vmt_spool *head)
{
    return vmt_space_read(copy->space, head, copy->from, offsetof(struct vmt_spool, newest)) &&
           head->serial == copy->serial;
}

static bool read_block(const struct vmt_mirror *copy, uint64_t address, struct vmt_block *block)
{
    return vmt_space_read(copy->space, block, address, sizeof *block) &&
           block->serial == copy->serial && block->number && block->stream &&
           block->stream < VMT_OWN_STREAMS && block->size <= VMT_MAX_CHUNK &&
           block->committed <= block->size;
}

static struct vmt_block *our_block(struct vmt_mirror *copy, const struct vmt_block *theirs)
{
    struct vmt_block *block = vmt_spool_take(copy->to, theirs->stream, theirs->size, theirs->size);
    if (block) {
        struct open_block *open = vmt_index_add(&copy->open, theirs->number, sizeof *open);
        open->block = block;
        copy->newest = theirs->number;
    }
    return block;
}

static enum step copy_block(struct vmt_mirror *copy, uint64_t address,
                            const struct vmt_block *theirs, uint64_t now, size_t *bytes)
{
    struct vmt_block after;
    const struct open_block *open = vmt_index_get(&copy->open, theirs->number);
    if (!open && theirs->number <= copy->newest)
        return NEXT;
    struct vmt_block *ours = open ? open->block : our_block(copy, theirs);
    if (!ours)
        return FULL;
    uint32_t had = ours->committed, has = theirs->committed;
    if (has == had && !theirs->sealed)
        return NEXT;
    if (has < had || has > ours->size ||
        !vmt_space_read(copy->space, ours->bytes + had,
                        address + offsetof(struct vmt_block, bytes) + had, has - had) ||
        !read_block(copy, address, &after) || after.number != theirs->number)
        return STALE;
    ours->committed = has;
    *bytes += has - had;
    copy->bytes += has - had;
    if (theirs->sealed && after.committed == has) {
        vmt_spool_seal(copy->to, ours, after.sealed_at < now ? after.sealed_at : now);
        vmt_index_remove(&copy->open, theirs->number);
    }
    return NEXT;
}

/* A stream seals a block before it takes the next, so stopping at `last` keeps each in order. */
static enum step walk(struct vmt_mirror *copy, uint64_t address, uint64_t last, uint64_t now,
                      size_t *bytes)
{
    struct vmt_block theirs;
    for (uint64_t previous = 0, number = 0; address;) {
        /* Each block counts for something, so that a list of empty ones ends too. */
        *bytes += SMALLEST_BLOCK / 8;
        if (*bytes / 2 > copy->to->budget)
            return FULL;
        if (!read_block(copy, address, &theirs) || theirs.number <= number ||
            (uintptr_t)theirs.previous != previous)
            return STALE;
        enum step step =
            theirs.number > last ? NEXT : copy_block(copy, address, &theirs, now, bytes);
        if (step != NEXT || theirs.number >= last)
            return step;
        previous = address;
        number = theirs.number;
        address = (uintptr_t)theirs.next;
    }
    return NEXT;
}

static void copy_losses(struct vmt_spool *ours, const struct vmt_spool *theirs)
{
    ours->dropped_events = theirs->dropped_events;
    ours->dropped_samples = theirs->dropped_samples;
    ours->cut_stacks = theirs->cut_stacks;
}

enum vmt_copied vmt_mirror_pass(struct vmt_mirror *copy, uint64_t now)
{
    struct vmt_spool head;
    size_t bytes = 0;
    if (!vmt_mirror_head(copy, &head))
        return VMT_COPY_GONE;
    /* Read apart from the rest and before it, so that every block that it counts is in the walk. */
    uint64_t seals = head.seals;
    if (!vmt_mirror_head(copy, &head))
        return VMT_COPY_GONE;
    uint64_t last = head.blocks;
    enum step step = STALE;
    for (int tries = 0; step == STALE && tries < MOST_RESTARTS; tries++) {
        if (!vmt_mirror_head(copy, &head))
            return VMT_COPY_GONE;
        step = walk(copy, (uintptr_t)head.oldest, last, now, &bytes);
    }
    copy_losses(copy->to, &head);
    if (step != NEXT)
        return VMT_COPIED_SOME;
    copy->seals = seals;
    return VMT_COPIED_ALL;
}

static int by_key(const void *one, const void *other)
{
    const struct vmt_entry *left = one, *right = other;
    return (left->key > right->key) - (left->key < right->key);
}

void vmt_mirror_end(struct vmt_mirror *copy, uint64_t now)
{
    /* The order of sealing is the order of writing. */
    if (copy->open.count)
        qsort(copy->open.at, copy->open.count, sizeof *copy->open.at, by_key);
    for (size_t at = 0; at < copy->open.count; at++)
        vmt_spool_seal(copy->to, ((struct open_block *)copy->open.at[at].item)->block, now);
    vmt_index_clear(&copy->open);
    copy->open = (struct vmt_index){0};
}
