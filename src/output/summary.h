/* What a reader must know before trusting a profile's numbers: its clock, rate and losses. */
#ifndef VMT_OUTPUT_SUMMARY_H
#define VMT_OUTPUT_SUMMARY_H

#include "profile/values.h"

/* A few lines for a terminal, each a word and a description. */
void vmt_write_summary(FILE *out, const struct vmt_profile *profile);

/* For an export: the clocks that the files had, in words. Free it. NULL for folded stacks. */
char *vmt_describe_clocks(const struct vmt_profile *profile);

/* folded, trace, coarse, kernel, signal or tick. */
const char *vmt_process_method(const struct vmt_process *process);
/* The samples a second that were achieved. */
double vmt_process_rate(const struct vmt_process *process);

#endif
