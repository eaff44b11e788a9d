/* The table of `vmtap top`: what the samples since the last refresh add up to. */
#ifndef VMT_VMT_TOP_H
#define VMT_VMT_TOP_H

#include "format/reader.h"

#include <sys/types.h>

enum vmt_top_order { VMT_TOP_CPU, VMT_TOP_WAIT, VMT_TOP_TOTAL };

/* Starts zeroed. */
struct vmt_top_table {
    VMT_ARRAY(struct vmt_top_function) functions;
    struct vmt_interner labels; /* of the functions, in the same order */
    VMT_ARRAY(struct vmt_top_counter) counters;
    uint64_t samples, cpu, wait, gc;
    /* Of the whole run. */
    pid_t pid; /* the first process */
    char command[1024];
    size_t processes; /* that are attached now */
    uint64_t dropped;
};

struct vmt_top_view {
    enum vmt_top_order order;
    bool screen;    /* it fills a terminal, and is drawn over the last */
    bool has_stack; /* some engine has shown one */
    size_t lines;
    uint64_t window; /* the time that the table covers */
};

/* `labels` are those of `reader`, outermost first. */
void vmt_top_add_sample(struct vmt_top_table *table, const struct vmt_reader *reader,
                        const uint32_t *labels, size_t depth, uint64_t cpu, uint64_t wait);
void vmt_top_set_counter(struct vmt_top_table *table, pid_t pid, uint64_t context, const char *name,
                         int64_t value);
/* With a `context` of 0, all those of the process. */
void vmt_top_remove_counters(struct vmt_top_table *table, pid_t pid, uint64_t context);

void vmt_top_print(struct vmt_top_table *table, const struct vmt_top_view *view);
/* Starts the next window. Counters stay. */
void vmt_top_restart(struct vmt_top_table *table);
void vmt_top_clear(struct vmt_top_table *table);

#endif
