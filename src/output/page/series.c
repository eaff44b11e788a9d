#include "output/page/series.h"

#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* `row` may lie in the series' own array, at or beyond its count. */
static void place(struct vmt_series *series, const struct vmt_row *row)
{
    if (row->length < vmt_series_step(series)) {
        uint64_t step = row->start >> series->shift;
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `slots` is not 0 */
        uint32_t *slot = &series->recent[(step + row->lane * UINT64_C(2654435761)) % series->slots];
        struct vmt_row *like = *slot ? vmt_series_at(series, *slot - 1) : NULL;
        if (like && like->lane == row->lane && like->start >> series->shift == step) {
            series->merge(like, row);
            return;
        }
        *slot = (uint32_t)series->count + 1;
    }
    memmove(vmt_series_at(series, series->count++), row, series->row_size);
}

static void make_room(struct vmt_series *series)
{
    free(series->recent);
    series->slots = 2 * series->budget;
    series->recent = vmt_allocate(series->slots, sizeof *series->recent);
    do {
        size_t count = series->count;
        bool widest = series->shift > 0 && series->latest >> series->shift == 0;
        if (widest) { /* there are that many lanes, or long rows */
            series->budget *= 2;
            return;
        }
        series->shift++;
        /* A step much shorter than the mean distance between rows would merge next to nothing. */
        if (series->shift == 1) {
            uint64_t earliest = series->latest;
            for (size_t at = 0; at < count; at++)
                if (vmt_series_at(series, at)->start < earliest)
                    earliest = vmt_series_at(series, at)->start;
            while ((series->latest - earliest) / (count + 1) >> series->shift > 0)
                series->shift++;
        }
        memset(series->recent, 0, series->slots * sizeof *series->recent);
        series->count = 0;
        for (size_t at = 0; at < count; at++)
            place(series, vmt_series_at(series, at));
    } while (series->count > series->budget / 4 * 3);
}

void vmt_series_add(struct vmt_series *series, const struct vmt_row *row)
{
    if (series->count >= series->budget)
        make_room(series);
    if (series->count >= series->room)
        series->rows =
            vmt_reserve(series->rows, &series->room, series->count + 1, series->row_size);
    if (row->start + row->length > series->latest)
        series->latest = row->start + row->length;
    place(series, row);
}

static int by_lane_and_start(const void *left, const void *right)
{
    const struct vmt_row *one = left, *other = right;
    if (one->lane != other->lane)
        return one->lane < other->lane ? -1 : 1;
    if (one->start != other->start)
        return one->start < other->start ? -1 : 1;
    return (one->length > other->length) - (one->length < other->length);
}

void vmt_series_sort(struct vmt_series *series)
{
    for (size_t at = 1; at < series->count; at++)
        if (by_lane_and_start(vmt_series_at(series, at - 1), vmt_series_at(series, at)) > 0) {
            qsort(series->rows, series->count, series->row_size, by_lane_and_start);
            return;
        }
}

void vmt_series_clear(struct vmt_series *series)
{
    free(series->rows);
    free(series->recent);
}
