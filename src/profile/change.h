/* What changed between two profiles, and whether sampling alone could explain it. */
#ifndef VMT_PROFILE_CHANGE_H
#define VMT_PROFILE_CHANGE_H

#include "profile/profile.h"

/*
 * For each label of `after`, the label of the same function in `before`, or 0. A function that an
 * edit moved to another line is found by its name and its path in the project. Free the array.
 */
uint32_t *vmt_pair_labels(const struct vmt_tree *before, const struct vmt_tree *after);

struct vmt_change {
    uint64_t before, after;
    /* How far chance could move the difference; 0 for exact numbers. */
    double noise;
    double intervals[2]; /* the same for each side's mean, if it has several runs */
    bool thin;           /* it rests on too few samples, whatever its noise */
};

/* The variance of one profile's numbers, for each unit of them. Sampling is taken as Poisson. */
struct vmt_grain {
    enum vmt_value value;
    double per_sample, per_unit;
};

struct vmt_grain vmt_grain_of(const struct vmt_profile *profile, enum vmt_value value);

/* Both arrays hold before, then after. The noise is three standard deviations of the sampling. */
struct vmt_change vmt_change_of(const struct vmt_grain grains[2],
                                const struct vmt_values *const values[2]);

static inline uint64_t vmt_change_size(const struct vmt_change *change)
{
    return change->after > change->before ? change->after - change->before
                                          : change->before - change->after;
}

static inline bool vmt_change_is_noise(const struct vmt_change *change)
{
    return change->thin || (change->noise > 0 && (double)vmt_change_size(change) <= change->noise);
}

#endif
