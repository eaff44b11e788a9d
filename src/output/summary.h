/* What a reader must know before trusting a profile's numbers: its clock, rate and losses. */
#ifndef VMT_OUTPUT_SUMMARY_H
#define VMT_OUTPUT_SUMMARY_H

#include "output/text.h"
#include "profile/profile.h"

extern const struct vmt_value_name {
    const char *option; /* as --value takes it */
    const char *key;    /* in JSON */
    const char *noun;
    const char *advice; /* how to record it */
} vmt_value_names[VMT_VALUES];

/* An amount of `value`, in its unit. */
struct vmt_figure vmt_amount(const struct vmt_profile *profile, enum vmt_value value,
                             uint64_t amount);

/* A few lines for a terminal, each a word and a description. */
void vmt_write_summary(FILE *out, const struct vmt_profile *profile);

/* The members of a JSON object, without braces: files, start_ns, end_ns, unitless and total. */
void vmt_write_summary_json(FILE *out, const struct vmt_profile *profile);

/* Whether all of its time is told apart into CPU and waiting. */
bool vmt_profile_tells_waits(const struct vmt_profile *profile);

/* Bit `1 << value` for each value that the profile can have. */
unsigned vmt_profile_values(const struct vmt_profile *profile);

/* A JSON object with the `chosen` values. */
void vmt_write_values_json(FILE *out, unsigned chosen, const struct vmt_values *values);

#endif
