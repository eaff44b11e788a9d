#include "native/ranges.h"

void vmt_ranges_add(struct vmt_ranges *ranges, struct vmt_range range)
{
    if (!range.owner || range.end > range.start)
        *VMT_APPEND(*ranges) = range;
}

static int compare(const void *left, const void *right)
{
    const struct vmt_range *first = left, *second = right;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    if (first->from != second->from)
        return first->from < second->from ? -1 : 1;
    return (first->owner != NULL) - (second->owner != NULL);
}

void vmt_ranges_sort(struct vmt_ranges *ranges)
{
    if (ranges->count == 0)
        return;
    qsort(ranges->at, ranges->count, sizeof *ranges->at, compare);
    size_t kept = 0;
    for (size_t at = 0; at < ranges->count; at++) {
        struct vmt_range range = ranges->at[at];
        bool followed = at + 1 < ranges->count && ranges->at[at + 1].start == range.start;
        range.until = followed ? ranges->at[at + 1].from : UINT64_MAX;
        if (!range.owner || range.until == range.from)
            continue;
        if (range.end - range.start > ranges->longest)
            ranges->longest = range.end - range.start;
        ranges->at[kept++] = range;
    }
    ranges->count = kept;
}

static bool holds(const struct vmt_range *range, uint64_t address, uint64_t time)
{
    return range->start <= address && address < range->end && range->from <= time &&
           time < range->until;
}

/* How many of the first `count` ranges sort at or before (start, from). */
static size_t rank(const struct vmt_ranges *ranges, size_t count, uint64_t start, uint64_t from)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        const struct vmt_range *range = &ranges->at[middle];
        if (range->start < start || (range->start == start && range->from <= from))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

const struct vmt_range *vmt_ranges_find(struct vmt_ranges *ranges, uint64_t address, uint64_t time)
{
    if (ranges->count > 0 && holds(&ranges->at[ranges->recent], address, time))
        return &ranges->at[ranges->recent];
    for (size_t count = rank(ranges, ranges->count, address, UINT64_MAX); count > 0;) {
        uint64_t start = ranges->at[count - 1].start;
        if (address - start >= ranges->longest)
            break;
        size_t latest = rank(ranges, count, start, time);
        if (latest > 0 && holds(&ranges->at[latest - 1], address, time)) {
            ranges->recent = latest - 1;
            return &ranges->at[latest - 1];
        }
        count = start ? rank(ranges, count, start - 1, UINT64_MAX) : 0;
    }
    return NULL;
}
