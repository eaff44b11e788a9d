/* Follows the records of each attached process into the table. */
#ifndef VMT_TOP_FEED_H
#define VMT_TOP_FEED_H

#include "attach/listen.h"
#include "top/table.h"

struct vmt_listener vmt_top_listener(struct vmt_top_table *table);

#endif
