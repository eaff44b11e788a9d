/* The values by which a profile is ranked: names, units, which it has, and what it lost. */
#ifndef VMT_PROFILE_VALUES_H
#define VMT_PROFILE_VALUES_H

#include "base/text.h"
#include "profile/profile.h"

extern const struct vmt_value_name {
    const char *option; /* as --value takes it */
    const char *key;    /* in JSON */
    const char *noun;
    const char *advice; /* how to record it */
} vmt_value_names[VMT_VALUES];

vmt_show *vmt_unit_of(const struct vmt_profile *profile, enum vmt_value value);

static inline struct vmt_figure vmt_amount(const struct vmt_profile *profile, enum vmt_value value,
                                           uint64_t amount)
{
    return vmt_unit_of(profile, value)(amount);
}

/* Whether all of its time is told apart into CPU and waiting. */
bool vmt_profile_tells_waits(const struct vmt_profile *profile);

/* Bit `1 << value` for each value that the profile can have. */
unsigned vmt_profile_values(const struct vmt_profile *profile);

/* Whether a recorder's note gives another cause for its drops than a full buffer. */
bool vmt_explains_drops(const char *note, size_t length);
/* Words that warn of time that no sample is evidence for, or NULL if it is little. Free them. */
char *vmt_not_sampled_warning(uint64_t not_sampled_time, uint64_t sampled_time);

#endif
