/* What the exports share: names, numbers, and what a reader of any of them should be told. */
#ifndef VMT_OUTPUT_EXPORT_COMMON_H
#define VMT_OUTPUT_EXPORT_COMMON_H

#include "output/exporters.h"
#include "output/text.h"

/* `nanoseconds` in a unit of 10^`places` of them, exactly, with no trailing zeros. */
struct vmt_figure vmt_export_decimal(uint64_t nanoseconds, unsigned places);

/* A sentence on what the recordings lost, or NULL if they lost nothing. Free it. */
char *vmt_export_losses(const struct vmt_profile *profile);

/* The name of a track, as the inside of a JSON string. */
void vmt_export_track_name(FILE *out, const struct vmt_profile *profile, uint32_t track);

/* Gives each file a process id of its own: the real one, unless an earlier file has that. */
struct vmt_export_pids {
    VMT_ARRAY(uint32_t) of;
    struct vmt_map taken;
};

uint32_t vmt_export_pid(struct vmt_export_pids *pids, const struct vmt_profile *profile,
                        uint32_t process);
void vmt_export_pids_clear(struct vmt_export_pids *pids);

/* The labels of a tree as JSON strings with their quotes, each escaped once. Empty when zeroed. */
struct vmt_export_names {
    VMT_ARRAY(char *) of;
};

const char *vmt_export_name(struct vmt_export_names *names, const struct vmt_tree *tree,
                            uint32_t label);
void vmt_export_names_clear(struct vmt_export_names *names);

/* `text` as a JSON string with its quotes. Free it. */
char *vmt_export_quoted(const char *text);

#endif
