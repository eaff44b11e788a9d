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

/* Ends a file of JSON. */
void vmt_export_end_json(struct vmt_json *json);

/* Gives each file a process id of its own: the real one, unless an earlier file has that. */
struct vmt_export_pids {
    VMT_ARRAY(uint32_t) of;
    struct vmt_map taken;
};

uint32_t vmt_export_pid(struct vmt_export_pids *pids, const struct vmt_profile *profile,
                        uint32_t process);
void vmt_export_pids_clear(struct vmt_export_pids *pids);

#endif
