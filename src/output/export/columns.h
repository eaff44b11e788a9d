/*
 * JSON arrays that are filled side by side and written one after another. What does not fit in a
 * small buffer waits in one temporary file, so memory does not follow the number of elements.
 */
#ifndef VMT_OUTPUT_EXPORT_COLUMNS_H
#define VMT_OUTPUT_EXPORT_COLUMNS_H

#include "output/export/json.h"

#include <sys/types.h>

/* Both are empty when zeroed. Close `file`, if there is one. */
struct vmt_column_store {
    FILE *file;
    off_t size;
    int error; /* the first errno */
};

struct vmt_column {
    struct vmt_json recent;
    VMT_ARRAY(off_t) pages;
    uint64_t count;
};

/* Where to write one more element. */
struct vmt_json *vmt_column_next(struct vmt_column_store *store, struct vmt_column *column);
/* Writes `key:[...]`. Nothing may be added to any column of the store afterwards. */
void vmt_column_write(struct vmt_column_store *store, const struct vmt_column *column,
                      const char *key, struct vmt_json *json);
void vmt_column_clear(struct vmt_column *column);

/* Writes `key:[...]` with `count` times the same element. */
void vmt_column_repeat(struct vmt_json *json, const char *key, const char *element, uint64_t count);

#endif
