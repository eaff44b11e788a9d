/* The output of `vmtap diff`. Both reports hold a profile that was read: before, then after. */
#ifndef VMT_OUTPUT_REPORT_DIFF_H
#define VMT_OUTPUT_REPORT_DIFF_H

#include "output/report/report.h"
#include "profile/change.h"
#include "profile/divergence.h"

/* `values` has bit `1 << value` for each to rank. */
void vmt_write_diff(struct vmt_report sides[2], unsigned values);
void vmt_write_divergence(struct vmt_report sides[2], const struct vmt_divergence *found);

struct vmt_change vmt_total_change(const struct vmt_report sides[2], enum vmt_value value);
/* +12.5%, or `new`. */
struct vmt_figure vmt_change_percent(const struct vmt_change *change);

#endif
