/* The values by which a profile is ranked: their names and units, and which of them it has. */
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

#endif
