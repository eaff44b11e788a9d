/* Which keys of a program's maps are stacks or functions. */
#ifndef VMT_SCRIPT_KEYS_H
#define VMT_SCRIPT_KEYS_H

#include "script/tokens.h"

/* How two entries become one row, when their keys have the same names. */
enum vmt_merge { VMT_MERGE_NEVER, VMT_MERGE_SUM, VMT_MERGE_MAX, VMT_MERGE_MIN };

struct vmt_named_map {
    const char *name; /* without its @ */
    /* A letter for each key: `n` a node; `c` a context, followed by `r` and `o`; `.` any other. */
    char *keys;
    enum vmt_merge merge;
};

typedef VMT_ARRAY(struct vmt_named_map) vmt_named_maps;

/*
 * Lists the maps that have such keys. A node may get there through variables and other maps. To
 * printf() one is an error. Returns an exit status, after reporting.
 */
int vmt_find_named_maps(struct vmt_tokens program, vmt_named_maps *maps);
const struct vmt_named_map *vmt_named_map(const vmt_named_maps *maps, const char *name,
                                          size_t length);
void vmt_named_maps_clear(vmt_named_maps *maps);

#endif
