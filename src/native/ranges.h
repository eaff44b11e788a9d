/* What lay at an address at a time: a module, or generated code. */
#ifndef VMT_NATIVE_RANGES_H
#define VMT_NATIVE_RANGES_H

#include "base/memory.h"

#include <stdbool.h>

struct vmt_range {
    uint64_t start, end;
    uint64_t from, until;
    uint64_t bias;
    void *owner; /* NULL for the end of an earlier range, which has only `start` and `from` */
};

/* Empty when zeroed. Free `at`. */
struct vmt_ranges {
    struct vmt_range *at;
    size_t count, room;
    uint64_t longest;
    size_t recent;
};

/* In any order. A range lasts until its end, or the next with its start. */
void vmt_ranges_add(struct vmt_ranges *ranges, struct vmt_range range);
/* Once, before the first search. */
void vmt_ranges_sort(struct vmt_ranges *ranges);
/* NULL if there is none. */
const struct vmt_range *vmt_ranges_find(struct vmt_ranges *ranges, uint64_t address, uint64_t time);

#endif
