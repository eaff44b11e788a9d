/* The thread that renews leases and ticks their processes, so that no tick waits for output. */
#ifndef VMT_ATTACH_DRIVE_TICKER_H
#define VMT_ATTACH_DRIVE_TICKER_H

#include "attach/drive/lease.h"

struct vmt_ticker;

/* `interval` is 0 without a sampler. NULL after reporting. */
struct vmt_ticker *vmt_ticker_new(uint64_t interval);
/* It has no lease left. */
void vmt_ticker_free(struct vmt_ticker *ticker);

/* Returns once the first letter and tick are written, or the lease is over. */
void vmt_ticker_add(struct vmt_ticker *ticker, struct vmt_lease *lease);
/* Returns once the process has been told. After VMT_WISH_LEAVE the ticker forgets the lease. */
void vmt_ticker_wish(struct vmt_ticker *ticker, struct vmt_lease *lease, enum vmt_wish wish);

#endif
