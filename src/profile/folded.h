/* Adds folded stacks to a profile: lines of `outer;inner COUNT`. */
#ifndef VMT_PROFILE_FOLDED_H
#define VMT_PROFILE_FOLDED_H

#include "profile/profile.h"

struct vmt_folded {
    struct vmt_profile *profile;
    enum vmt_value value;
    uint64_t unit;
    uint64_t stacks, with_two_counts;
    double exact, error;        /* the sum of the counts, and at the end what rounding changed */
    VMT_ARRAY(double) leftover; /* for each node, what rounding has not yet counted */
};

/* Each count is multiplied by `unit` and added to `value`. */
void vmt_folded_begin(struct vmt_folded *folded, struct vmt_profile *profile, const char *path,
                      enum vmt_value value, uint64_t unit);
/* Overwrites the line, which has a NUL after it. Returns NULL, or what is wrong with the line. */
const char *vmt_folded_add(struct vmt_folded *folded, char *line, size_t length);
void vmt_folded_end(struct vmt_folded *folded);

#endif
