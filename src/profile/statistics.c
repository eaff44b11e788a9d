#include "profile/statistics.h"

#include <stdlib.h>
#include <string.h>

struct vmt_bucket {
    uint64_t max, count;
};

struct vmt_stretch {
    uint64_t start, end;
};

void vmt_sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, order);
}

void vmt_spread_add(struct vmt_spread *spread, uint64_t value)
{
    enum { SIGNIFICANT_BITS = 9 };
    uint32_t shift = value >> SIGNIFICANT_BITS ? 64 - SIGNIFICANT_BITS - __builtin_clzll(value) : 0;
    uint32_t number = vmt_map_number(&spread->numbers, value >> shift, shift);
    VMT_EXTEND(spread->buckets, number + 1);
    struct vmt_bucket *bucket = &spread->buckets.at[number];
    bucket->max = value > bucket->max ? value : bucket->max;
    bucket->count++;
    spread->max = value > spread->max ? value : spread->max;
    spread->count++;
    vmt_add(&spread->total, value);
}

static int by_max(const void *left, const void *right)
{
    return vmt_compare(((const struct vmt_bucket *)left)->max,
                       ((const struct vmt_bucket *)right)->max);
}

uint64_t vmt_spread_percentile(struct vmt_spread *spread, unsigned percent)
{
    uint64_t rank = (spread->count * percent + 99) / 100;
    uint64_t passed = 0;
    vmt_sort(spread->buckets.at, spread->buckets.count, sizeof *spread->buckets.at, by_max);
    for (size_t at = 0; at < spread->buckets.count; at++) {
        passed += spread->buckets.at[at].count;
        if (passed >= rank)
            return spread->buckets.at[at].max;
    }
    return 0;
}

void vmt_spread_clear(struct vmt_spread *spread)
{
    free(spread->numbers.slots);
    free(spread->buckets.at);
}

/* Sliding a window until it ends with a pause never lessens its share, so only those are tried. */
void vmt_window_add(struct vmt_window *window, uint64_t start, uint64_t end)
{
    uint64_t edge = end > window->length ? end - window->length : 0;
    if (start == end)
        return;
    *VMT_APPEND(window->pauses) = (struct vmt_stretch){start, end};
    window->sum += end - start;
    struct vmt_stretch *oldest = &window->pauses.at[window->oldest];
    for (; oldest->end <= edge; oldest++, window->oldest++)
        window->sum -= oldest->end - oldest->start;
    uint64_t inside = window->sum - (oldest->start < edge ? edge - oldest->start : 0);
    if (inside > window->worst) {
        window->worst = inside;
        window->worst_end = end;
    }
    if (window->oldest > window->pauses.count / 2) {
        window->pauses.count -= window->oldest;
        memmove(window->pauses.at, oldest, window->pauses.count * sizeof *oldest);
        window->oldest = 0;
    }
}

void *vmt_ranking_finish(struct vmt_ranking *ranking)
{
    vmt_sort(ranking->items, ranking->count, ranking->size, ranking->order);
    if (ranking->count >= ranking->limit) {
        ranking->count = ranking->limit;
        ranking->full = true;
    }
    return ranking->items;
}

void vmt_ranking_offer(struct vmt_ranking *ranking, const void *item)
{
    size_t size = ranking->size;
    ranking->offered++;
    if (ranking->full && ranking->order(item, ranking->items + (ranking->limit - 1) * size) >= 0)
        return;
    ranking->items = vmt_reserve(ranking->items, &ranking->room, ranking->count + 1, size);
    memcpy(ranking->items + ranking->count++ * size, item, size);
    if (ranking->count / 2 >= ranking->limit)
        vmt_ranking_finish(ranking);
}
