/* The table of `vmtap top`: what the samples since the last refresh add up to. */
#ifndef VMT_CLI_TOP_H
#define VMT_CLI_TOP_H

#include "cli/record_attach.h"

enum cli_top_order { CLI_TOP_CPU, CLI_TOP_WAIT, CLI_TOP_TOTAL };

/* Starts zeroed. */
struct cli_top_table {
    struct cli_top_function *functions;
    struct cli_top_counter *counters;
    uint64_t samples, cpu, wait, gc;
};

struct cli_top_view {
    enum cli_top_order order;
    bool screen; /* it fills a terminal, and is drawn over the last */
    size_t lines;
    uint64_t window; /* the time that the table covers */
};

/* A vmt_watcher for a table. */
void cli_top_watch(void *table, uint64_t context, const struct vmt_record *record,
                   const struct vmt_stack *stack);
void cli_top_print(struct cli_top_table *table, const struct cli_target *target,
                   const struct cli_top_view *view);
/* Starts the next window. Counters stay. */
void cli_top_restart(struct cli_top_table *table);
void cli_top_clear(struct cli_top_table *table);

#endif
