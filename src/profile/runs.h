/* How the numbers of repeated runs scatter, and whether two sets of runs differ. */
#ifndef VMT_PROFILE_RUNS_H
#define VMT_PROFILE_RUNS_H

#include "profile/change.h"

/* Set the first two members, and zero the rest. */
struct vmt_runs {
    unsigned values; /* bit `1 << value` for each to follow */
    bool by_total;
    unsigned count;
    VMT_ARRAY(struct vmt_moments) of[VMT_VALUES]; /* by label; label 0 stands for the total */
};

/* Takes what `profile` has gained since the last call as one run. */
void vmt_runs_add(void *runs, const struct vmt_profile *profile);
void vmt_runs_clear(struct vmt_runs *runs);

/*
 * The means of two sides of at least two runs, with 95% confidence intervals. A side that lacks the
 * function has the label VMT_NO_LABEL.
 */
#define VMT_NO_LABEL UINT32_MAX
struct vmt_change vmt_runs_change(const struct vmt_runs *const sides[2], enum vmt_value value,
                                  const uint32_t labels[2]);

#endif
