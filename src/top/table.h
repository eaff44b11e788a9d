/* The table of `vmtap top`: what the samples since the last refresh add up to. */
#ifndef VMT_VMT_TOP_H
#define VMT_VMT_TOP_H

#include "attach/target.h"
#include "base/memory.h"

enum vmt_top_order { VMT_TOP_CPU, VMT_TOP_WAIT, VMT_TOP_TOTAL };

/* Starts zeroed. */
struct vmt_top_table {
    VMT_ARRAY(struct vmt_top_function) functions;
    struct vmt_map numbers; /* of the functions, by the address of their label */
    VMT_ARRAY(struct vmt_top_counter) counters;
    uint64_t samples, cpu, wait, gc;
};

struct vmt_top_view {
    enum vmt_top_order order;
    bool screen; /* it fills a terminal, and is drawn over the last */
    size_t lines;
    uint64_t window; /* the time that the table covers */
};

/* A vmt_watcher for a table. */
void vmt_top_watch(void *table, uint64_t context, const struct vmt_record *record,
                   const struct vmt_stack *stack);
void vmt_top_print(struct vmt_top_table *table, const struct vmt_target *target,
                   const struct vmt_top_view *view);
/* Starts the next window. Counters stay. */
void vmt_top_restart(struct vmt_top_table *table);
void vmt_top_clear(struct vmt_top_table *table);

#endif
