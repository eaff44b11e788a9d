/* What the page keeps of one profile, in bounded memory. A diff has two sides. */
#ifndef VMT_OUTPUT_PAGE_SIDE_H
#define VMT_OUTPUT_PAGE_SIDE_H

#include "output/page/series.h"
#include "profile/profile.h"

/* web/data.js has both of these lists too. */
enum vmt_amount {
    VMT_AMOUNT_TIME,
    VMT_AMOUNT_CALLS,
    VMT_AMOUNT_BYTES,
    VMT_AMOUNT_LIVE,
    VMT_AMOUNTS,
};

enum vmt_happened {
    VMT_HAPPENED_PAUSE,
    VMT_HAPPENED_TASK,
    VMT_HAPPENED_COMPILE,
    VMT_HAPPENED_MARK,
    VMT_HAPPENED_LOSS,
    VMT_HAPPENINGS,
};

/*
 * Only time has a length. Merged rows add up, and keep the stack of one of them, drawn in
 * proportion to its value: so a sum over a range is unbiased, and each stack really was there.
 */
struct vmt_amount_row {
    struct vmt_row row;
    uint32_t thread, node;
    uint64_t value, wait;
};

/* The longest of `count` that were merged. */
struct vmt_happening_row {
    struct vmt_row row;
    uint64_t count, total;
    uint32_t node, name;
    char *text; /* owned; may be NULL */
};

/* Its lane is a counter's number. `value` is the last of those that were merged. */
struct vmt_reading_row {
    struct vmt_row row;
    int64_t value, low, high;
};

struct vmt_side_thread {
    uint32_t lane;
    uint64_t os_thread;
    uint64_t id; /* UINT64_MAX for those that were too many to list */
};

struct vmt_side_counter {
    uint32_t lane, name;
};

/* A lane is a context, or the tracks of a process that have none and share an OS thread. */
struct vmt_side {
    struct vmt_profile *profile;
    bool timed; /* false for folded input */
    VMT_ARRAY(struct vmt_track) lanes;
    VMT_ARRAY(struct vmt_side_thread) threads;
    VMT_ARRAY(struct vmt_side_counter) counters;
    struct vmt_series amounts[VMT_AMOUNTS], happenings[VMT_HAPPENINGS], readings;
    /* Exact: a row without a time for each thread and node. They are never merged. */
    struct vmt_series totals[VMT_AMOUNTS];
    struct vmt_map total_numbers[VMT_AMOUNTS];
    struct vmt_map lane_numbers, thread_numbers, counter_numbers;
};

/* Reads into a zeroed side, and sorts its series. Clear the side whatever the result. */
bool vmt_side_read(struct vmt_side *side, struct vmt_source *source);
void vmt_side_clear(struct vmt_side *side);

#endif
