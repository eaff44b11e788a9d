/*
 * Copies the blocks of a spool in another process into one of ours, as format/spool.h says.
 *
 * Whatever the process holds, a pass is bounded in time and memory by the budget of our spool.
 */
#ifndef VMT_ATTACH_DRIVE_MIRROR_H
#define VMT_ATTACH_DRIVE_MIRROR_H

#include "attach/space.h"
#include "base/memory.h"
#include "format/spool.h"

/* The process's streams lie below this, and the command's own above. */
#define VMT_OWN_STREAMS (UINT32_C(1) << 31)

/* Set the first four members, and zero the rest. */
struct vmt_mirror {
    const struct vmt_space *space;
    uint64_t from, serial;
    struct vmt_spool *to;
    uint64_t seals;        /* so many of the first sealed blocks are here whole */
    uint64_t bytes;        /* copied so far */
    uint64_t newest;       /* the number of the newest block that was met */
    struct vmt_index open; /* our blocks that still grow, by the number of theirs */
};

enum vmt_copied {
    VMT_COPIED_ALL,
    VMT_COPIED_SOME, /* our spool is full, or the list kept changing */
    VMT_COPY_GONE,
};

/* Reads the members of a spool that are for a reader outside. False if it is not that one. */
bool vmt_mirror_head(const struct vmt_mirror *copy, struct vmt_spool *head);

/* Copies what is new, and the counts of what was lost. `now` is on the recording's clock. */
enum vmt_copied vmt_mirror_pass(struct vmt_mirror *copy, uint64_t now);

/* Seals our blocks. No pass may follow. */
void vmt_mirror_end(struct vmt_mirror *copy, uint64_t now);

#endif
