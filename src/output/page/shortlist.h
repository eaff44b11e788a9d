/*
 * Chooses which of very many threads, or names of tasks, a page lists one by one.
 *
 * A first reading lists those that come first, and weighs all. If some were left out, a second
 * reading lists the heaviest.
 */
#ifndef VMT_OUTPUT_PAGE_SHORTLIST_H
#define VMT_OUTPUT_PAGE_SHORTLIST_H

#include "base/memory.h"

#include <stdbool.h>

enum { VMT_SHORTLISTED = 2000 };

struct vmt_candidate {
    uint64_t key, weight;
    uint32_t subkey;
};

/* Empty when zeroed. */
struct vmt_shortlist {
    VMT_ARRAY(struct vmt_candidate) candidates;
    struct vmt_map numbers;
    size_t left_out; /* 0 until it is closed */
};

/* Adds to the pair's weight, and returns whether it is listed. */
bool vmt_shortlist_weigh(struct vmt_shortlist *list, uint64_t key, uint32_t subkey,
                         uint64_t weight);
/* After the first reading. Returns whether a second is needed. */
bool vmt_shortlist_close(struct vmt_shortlist *list);
void vmt_shortlist_clear(struct vmt_shortlist *list);

#endif
