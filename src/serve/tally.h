/* One profile that is being added up from the records of several processes. */
#ifndef VMT_SERVE_TALLY_H
#define VMT_SERVE_TALLY_H

#include "output/export/pprof.h"

/* Past this many stacks, frames or labels, whatever is new counts as [cut]. */
enum { VMT_TALLY_LIMIT = 1 << 18 };

/* A stack as a recording has it: numbers of the reader's labels, outermost first. */
struct vmt_tallied_stack {
    const struct vmt_reader *reader;
    uint64_t recording; /* tells this reader's numbers from every other's */
    const uint32_t *labels;
    size_t depth;
    uint32_t context, kind; /* labels too, or 0 */
};

struct vmt_tally {
    struct vmt_profile *profile; /* its one process has the interval and the losses */
    struct vmt_pprof_sums sums;
    struct vmt_map labels; /* by recording and label */
};

void vmt_tally_init(struct vmt_tally *tally, uint64_t interval);
void vmt_tally_clear(struct vmt_tally *tally);

/* The index in `sums.samples` of what to add to. */
uint32_t vmt_tally_find(struct vmt_tally *tally, const struct vmt_tallied_stack *stack);

#endif
