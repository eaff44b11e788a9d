/* A live view of a process's hottest functions, its GC share and its counters. */
#ifndef VMT_TOP_TOP_H
#define VMT_TOP_TOP_H

#include "top/table.h"

struct vmt_top {
    pid_t pid;
    uint64_t delay, interval, count;
    struct vmt_top_view view;
};

/* Returns an exit status. */
int vmt_top(struct vmt_top *top);

#endif
