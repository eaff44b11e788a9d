/* What the exports share: names, numbers, and what a reader of any of them should be told. */
#ifndef VMT_OUTPUT_EXPORT_COMMON_H
#define VMT_OUTPUT_EXPORT_COMMON_H

#include "output/export/json.h"
#include "output/exporters.h"

/* A sentence on what the recordings lost, or NULL if they lost nothing. Free it. */
char *vmt_export_losses(const struct vmt_profile *profile);

/* Free it. */
char *vmt_export_track_name(const struct vmt_profile *profile, uint32_t track);

/* A file's command, or else its path. */
const char *vmt_export_process_name(const struct vmt_profile *profile, uint32_t process);

/* For each file, a process id of its own: the real one, unless an earlier file has that. Free it.
 */
uint32_t *vmt_export_pids(const struct vmt_profile *profile);

#endif
