/* Writing pprof from sums that are kept elsewhere, for a profile that is scraped again and again.
 */
#ifndef VMT_OUTPUT_EXPORT_PPROF_H
#define VMT_OUTPUT_EXPORT_PPROF_H

#include "output/exporters.h"

enum { VMT_TAG_CONTEXT, VMT_TAG_TASK, VMT_TAG_KIND, VMT_TAGS };

struct vmt_pprof_sample {
    uint32_t node;
    uint32_t tags[VMT_TAGS]; /* labels; 0 for none */
    struct vmt_values values;
};

/* One sample for each node and set of tags. Empty when zeroed. */
struct vmt_pprof_sums {
    VMT_ARRAY(struct vmt_pprof_sample) samples;
    struct vmt_map tag_sets, numbers;
};

/* Finds or adds one, and returns its index. */
uint32_t vmt_pprof_sample(struct vmt_pprof_sums *sums, uint32_t node, uint32_t context,
                          uint32_t task, uint32_t kind);
void vmt_pprof_sums_clear(struct vmt_pprof_sums *sums);

/* `values` has bit `1 << value` for each to write. The job needs no source. */
void vmt_write_pprof(const struct vmt_export *job, const struct vmt_profile *profile,
                     const struct vmt_pprof_sums *sums, unsigned values);

#endif
