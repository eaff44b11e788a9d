/* Summaries of any number of events in bounded memory. */
#ifndef VMT_PROFILE_STATISTICS_H
#define VMT_PROFILE_STATISTICS_H

#include "profile/tree.h"

/* A distribution of durations. Empty when zeroed. */
struct vmt_spread {
    uint64_t count, total, max;
    struct vmt_map numbers;
    VMT_ARRAY(struct vmt_bucket) buckets;
};

void vmt_spread_add(struct vmt_spread *spread, uint64_t value);
/* By nearest rank: a value that was added, at most 0.4% above the exact one. Add no more after. */
uint64_t vmt_spread_percentile(struct vmt_spread *spread, unsigned percent);
void vmt_spread_clear(struct vmt_spread *spread);

/* The most time that pauses take from any window of one length. Set `length`; zero the rest. */
struct vmt_window {
    uint64_t length;
    uint64_t worst, worst_end;
    uint64_t sum;
    size_t oldest;
    VMT_ARRAY(struct vmt_stretch) pauses;
};

/* Pauses come in order and do not overlap. Free `pauses.at` at the end. */
void vmt_window_add(struct vmt_window *window, uint64_t start, uint64_t end);

/* Keeps the first `limit` items in `order`. Set the first three members; free `items`. */
struct vmt_ranking {
    size_t limit, size;
    int (*order)(const void *left, const void *right);
    char *items;
    size_t count, room;
    uint64_t offered;
    bool full;
};

void vmt_ranking_offer(struct vmt_ranking *ranking, const void *item);
/* Sorts, and returns the `count` items that were kept. */
void *vmt_ranking_finish(struct vmt_ranking *ranking);

/* qsort(), which here may be given no array. */
void vmt_sort(void *items, size_t count, size_t size, int (*order)(const void *, const void *));

#endif
