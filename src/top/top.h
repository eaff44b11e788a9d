/* A live view of a process's hottest functions, its GC share and its counters. */
#ifndef VMT_TOP_TOP_H
#define VMT_TOP_TOP_H

#include "attach/target.h"
#include "top/table.h"

struct vmt_top {
    struct vmt_attach_options attach;
    uint64_t delay, count;
    struct vmt_top_view view;
};

/* Returns an exit status. */
int vmt_top(struct vmt_top *top);

#endif
