/* Rows of figures, under the keys that the user will see. */
#ifndef VMT_SCRIPT_ROWS_H
#define VMT_SCRIPT_ROWS_H

#include "base/memory.h"
#include "script/catalog.h"

#include <stdio.h>

struct vmt_script_row {
    const char *key; /* already escaped; it may have several lines */
    int64_t values[VMT_SCRIPT_COLUMNS];
    int64_t bucket;
    const void *counted; /* the last entry that added to it */
};

/* Empty when zeroed. */
struct vmt_script_rows {
    VMT_ARRAY(struct vmt_script_row) all;
    struct vmt_interner keys;
    FILE *key;
    char *text;
    size_t length;
};

/* Write a key to the stream; then vmt_script_row() finds or adds its row, which may move. */
FILE *vmt_script_key(struct vmt_script_rows *rows);
struct vmt_script_row *vmt_script_row(struct vmt_script_rows *rows);

/* By bucket, then by the first value from the largest down, then by key. Add no row afterwards. */
void vmt_script_rows_sort(struct vmt_script_rows *rows, bool by_value);
void vmt_script_rows_clear(struct vmt_script_rows *rows);

#endif
