#include "output/export/columns.h"

#include "base/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void spill(struct vmt_column_store *store, struct vmt_column *column)
{
    char *text = column->recent.text.at;
    if (!store->error && !store->file)
        store->file = vmt_temporary_file();
    if (!store->error && (!store->file || fwrite(text, VMT_JSON_PAGE, 1, store->file) != 1 ||
                          fflush(store->file) != 0))
        store->error = errno ? errno : EIO;
    *VMT_APPEND(column->pages) = store->size;
    store->size += VMT_JSON_PAGE;
    memmove(text, text + VMT_JSON_PAGE, column->recent.text.count -= VMT_JSON_PAGE);
}

struct vmt_json *vmt_column_next(struct vmt_column_store *store, struct vmt_column *column)
{
    while (column->recent.text.count >= VMT_JSON_PAGE)
        spill(store, column);
    column->count++;
    return &column->recent;
}

void vmt_column_write(struct vmt_column_store *store, const struct vmt_column *column,
                      const char *key, struct vmt_json *json)
{
    char page[VMT_JSON_PAGE];
    vmt_json(json, "%s:[", key);
    vmt_json_flush(json);
    for (size_t at = 0; at < column->pages.count && !store->error; at++) {
        ssize_t got = pread(fileno(store->file), page, sizeof page, column->pages.at[at]);
        if (got == VMT_JSON_PAGE)
            fwrite(page, sizeof page, 1, json->out);
        else
            store->error = got < 0 ? errno : EIO;
    }
    if (column->count > 0)
        fwrite(column->recent.text.at, 1, column->recent.text.count, json->out);
    vmt_json(json, "]\n");
}

void vmt_column_clear(struct vmt_column *column)
{
    free(column->recent.text.at);
    free(column->pages.at);
}

void vmt_column_repeat(struct vmt_json *json, const char *key, const char *element, uint64_t count)
{
    vmt_json(json, "%s:[", key);
    for (uint64_t at = 0; at < count; at++)
        vmt_json(json, "%s", element);
    vmt_json(json, "]\n");
}
