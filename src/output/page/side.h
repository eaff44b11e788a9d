/* What the page keeps of one profile, in bounded memory. A diff has two sides. */
#ifndef VMT_OUTPUT_PAGE_SIDE_H
#define VMT_OUTPUT_PAGE_SIDE_H

#include "output/page/lines.h"
#include "output/page/series.h"
#include "output/page/strands.h"

/* web/data.js has both of these lists too. */
enum vmt_amount {
    VMT_AMOUNT_TIME,
    VMT_AMOUNT_CALLS,
    VMT_AMOUNT_BYTES,
    VMT_AMOUNT_LIVE,
    VMT_AMOUNT_LINES, /* time again, as instants whose nodes are those of `lines` */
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
    uint32_t strand, node;
    uint64_t value, wait;
};

/* The longest of `count` that were merged. Its lane is a strand, so that filters stay exact. */
struct vmt_happening_row {
    struct vmt_row row;
    uint64_t count, total;
    uint32_t node, name;
    char *text; /* a mark's own, or the name of a task's cause; owned; may be NULL */
};

/* Its lane is a counter's number. `value` is the last of those that were merged. */
struct vmt_reading_row {
    struct vmt_row row;
    int64_t value, low, high;
};

struct vmt_side_counter {
    uint32_t lane, name;
};

struct vmt_side {
    struct vmt_profile *profile;
    struct vmt_strand_lists lists;
    struct vmt_strands strands;
    VMT_ARRAY(struct vmt_side_counter) counters;
    struct vmt_line_tree lines;
    /* Folded stacks have no times, and so are in none of these. */
    struct vmt_series amounts[VMT_AMOUNTS], happenings[VMT_HAPPENINGS], readings;
    /* Exact: a row without a time for each strand and node. They are never merged. */
    struct vmt_series totals[VMT_AMOUNTS];
    struct vmt_map total_numbers[VMT_AMOUNTS], counter_numbers;
};

/* Reads into a zeroed side, and sorts its series. Clear the side whatever the result. */
bool vmt_side_read(struct vmt_side *side, struct vmt_source *source);
void vmt_side_clear(struct vmt_side *side);

#endif
