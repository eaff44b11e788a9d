/*
 * The time of contexts that answer no tick, because they are blocked or inside one long call.
 *
 * A context that reaches a site in the end gives all that time to its stack itself. So a file needs
 * these samples only when the recording ends first, and whoever watches must not count them twice.
 */
#ifndef VMT_ATTACH_DRIVE_STALLS_H
#define VMT_ATTACH_DRIVE_STALLS_H

#include "attach/drive/lease.h"
#include "attach/target.h"
#include "base/memory.h"

/* Set the first two members, and zero the rest. */
struct vmt_stalls {
    struct vmt_target *target;
    const struct vmt_lease *lease;
    struct vmt_index contexts;
    uint64_t looks;
    uint64_t look_at;
    bool explained;
};

/*
 * Now and then looks for such contexts, and for a live target writes their samples. `reply` is NULL
 * until the process has taken up the request. `last`: it looks now, and reads every stack.
 */
void vmt_stalls_look(struct vmt_stalls *stalls, const struct vmt_reply *reply, bool last);

/* After records were copied: forgets the stalls that those may have answered for. */
void vmt_stalls_confirm(struct vmt_stalls *stalls, const struct vmt_reply *reply);

/* Writes the samples up to `time` that the last look found missing. The copy has ended. */
void vmt_stalls_finish(struct vmt_stalls *stalls, uint64_t time);

void vmt_stalls_clear(struct vmt_stalls *stalls);

#endif
