#include "script/rows.h"

#include <stdlib.h>
#include <string.h>

FILE *vmt_script_key(struct vmt_script_rows *rows)
{
    rows->key = vmt_must(open_memstream(&rows->text, &rows->length));
    return rows->key;
}

struct vmt_script_row *vmt_script_row(struct vmt_script_rows *rows)
{
    if (fclose(rows->key) != 0)
        vmt_out_of_memory();
    uint32_t at = vmt_intern(&rows->keys, rows->text, rows->length);
    free(rows->text);
    VMT_EXTEND(rows->all, at + 1);
    rows->all.at[at].key = rows->keys.texts.at[at].text;
    return &rows->all.at[at];
}

static int compare_keys(const void *one, const void *other)
{
    return strcmp(((const struct vmt_script_row *)one)->key,
                  ((const struct vmt_script_row *)other)->key);
}

static int compare_values(const void *left, const void *right)
{
    const struct vmt_script_row *one = left;
    const struct vmt_script_row *other = right;
    if (one->bucket != other->bucket)
        return one->bucket < other->bucket ? -1 : 1;
    if (one->values[0] != other->values[0])
        return one->values[0] > other->values[0] ? -1 : 1;
    return compare_keys(one, other);
}

void vmt_script_rows_sort(struct vmt_script_rows *rows, bool by_value)
{
    if (rows->all.count > 0)
        qsort(rows->all.at, rows->all.count, sizeof *rows->all.at,
              by_value ? compare_values : compare_keys);
}

void vmt_script_rows_clear(struct vmt_script_rows *rows)
{
    free(rows->all.at);
    vmt_interner_clear(&rows->keys);
    *rows = (struct vmt_script_rows){0};
}
