/*
 * Carries the blocks that are open over from one file of a recording to the next.
 *
 * A block's later records lean on its earlier ones, for labels, the time and the stack. Its stream
 * cannot be made to start afresh: it takes no lock, and may be in another process. So the next file
 * gets a shorter beginning for the block, which leaves a reader in the same state and repeats no
 * event. Every event is thus in exactly one file, and each file is an ordinary recording.
 */
#ifndef VMT_FORMAT_SEAM_H
#define VMT_FORMAT_SEAM_H

#include "format/spool.h"

/* For the thread that drains. The file of `fd` begins at `time`. Returns 0 or a negative errno. */
int vmt_seam_carry(struct vmt_spool *spool, int fd, uint64_t time);

#endif
