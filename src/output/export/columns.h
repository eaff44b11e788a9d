/*
 * JSON arrays that are filled side by side and written one after another. What does not fit in a
 * small buffer waits in one temporary file, so memory does not follow the number of elements.
 */
#ifndef VMT_OUTPUT_EXPORT_COLUMNS_H
#define VMT_OUTPUT_EXPORT_COLUMNS_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* Both are empty when zeroed. */
struct vmt_column_store {
    FILE *file;
    off_t size;
    int error; /* the first errno */
};

struct vmt_column {
    VMT_ARRAY(char) recent;
    VMT_ARRAY(off_t) pages;
    uint64_t count;
};

void vmt_column_add(struct vmt_column_store *store, struct vmt_column *column, const char *json);
/* Lengthens the last element. */
void vmt_column_continue(struct vmt_column_store *store, struct vmt_column *column,
                         const char *json);
/* Writes `"key":[...],`. Nothing may be added to any column of the store afterwards. */
void vmt_column_write(struct vmt_column_store *store, const struct vmt_column *column,
                      const char *key, FILE *out);
void vmt_column_clear(struct vmt_column *column);

/* Writes `"key":[...],` with `count` times the same element. */
void vmt_column_repeat(const char *key, const char *json, uint64_t count, FILE *out);

/* Returns false, having said why, if the temporary file failed at any time. */
bool vmt_column_store_close(struct vmt_column_store *store);

#endif
