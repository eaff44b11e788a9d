/*
 * Finds where the calls of two traces first differ, in each context.
 *
 * Contexts are paired by name and order of appearance. Calls that the collector makes are left
 * out, since its timing varies. Memory follows how far one reading is ahead of the other.
 */
#ifndef VMT_PROFILE_DIVERGENCE_H
#define VMT_PROFILE_DIVERGENCE_H

#include "profile/profile.h"

/* Node 0 stands for no call. */
struct vmt_step {
    uint32_t node;
    uint64_t time;
};

/* Each pair holds before, then after. */
struct vmt_course {
    bool present[2];
    uint32_t track[2];
    uint64_t alike; /* calls before the difference */
    bool diverged;
    struct vmt_step last_alike; /* after's */
    struct vmt_step first_unlike[2];
    int ahead;
    size_t next;
    VMT_ARRAY(struct vmt_step) waiting;
};

struct vmt_divergence {
    VMT_ARRAY(struct vmt_course) courses;
    struct vmt_divergence_side {
        struct vmt_divergence *both;
        const struct vmt_profile *profile;
        uint32_t *shared_nodes;
        uint32_t *courses; /* for each track */
        uint64_t waiting;
        bool ended;
    } sides[2];
};

/* The profiles come from an earlier, whole reading of one trace each, and must stay. */
void vmt_divergence_begin(struct vmt_divergence *divergence, const struct vmt_profile *before,
                          const struct vmt_profile *after);
/* For a second reading of one side. Set its `ended` when that is over. */
struct vmt_observer vmt_divergence_observer(struct vmt_divergence *divergence, int side);
/* The side to read on, or -1 when the courses are complete. */
int vmt_divergence_next(struct vmt_divergence *divergence);
void vmt_divergence_clear(struct vmt_divergence *divergence);

#endif
