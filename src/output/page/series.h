/*
 * Rows in time, of which there are never many more than a budget.
 *
 * Every row is kept until the budget is reached. From then on, rows of one lane that start in the
 * same step of time are merged, and the step doubles whenever the rows outgrow the budget again.
 * A row that is longer than a step stays whole. Rows may come in any order.
 */
#ifndef VMT_OUTPUT_PAGE_SERIES_H
#define VMT_OUTPUT_PAGE_SERIES_H

#include <stddef.h>
#include <stdint.h>

/* The first member of every kind of row. */
struct vmt_row {
    uint64_t start, length;
    uint32_t lane;
};

/* Set the first three members, and zero the rest. */
struct vmt_series {
    size_t row_size, budget;
    /* Also takes over whatever `from` owns. */
    void (*merge)(struct vmt_row *into, const struct vmt_row *from);
    unsigned shift; /* the step is 2^shift ns, or there is none */
    char *rows;
    size_t count, room;
    uint32_t *recent; /* a cache from the hash of a lane and a step to a row's number, plus 1 */
    size_t slots;
    uint64_t latest;
};

void vmt_series_add(struct vmt_series *series, const struct vmt_row *row);
/* By lane, then by start. Nothing may be added afterwards. */
void vmt_series_sort(struct vmt_series *series);
void vmt_series_clear(struct vmt_series *series);

static inline struct vmt_row *vmt_series_at(const struct vmt_series *series, size_t index)
{
    return (struct vmt_row *)(void *)(series->rows + index * series->row_size);
}

/* 0 while every row is as it came. */
static inline uint64_t vmt_series_step(const struct vmt_series *series)
{
    return series->shift ? UINT64_C(1) << series->shift : 0;
}

#endif
