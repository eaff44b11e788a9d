#include "output/export/columns.h"

#include "output/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PAGE_BYTES = 32768 };

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

static FILE *open_temporary(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/vmtap.XXXXXX", temporary_folder());
    int fd = mkstemp(path);
    if (fd < 0)
        return NULL;
    unlink(path);
    FILE *file = fdopen(fd, "w+");
    if (!file)
        vmt_out_of_memory();
    setvbuf(file, NULL, _IONBF, 0);
    return file;
}

static void spill(struct vmt_column_store *store, struct vmt_column *column)
{
    column->recent.count = 0;
    if (store->error)
        return;
    if (!store->file)
        store->file = open_temporary();
    if (!store->file || fwrite(column->recent.at, PAGE_BYTES, 1, store->file) != 1) {
        store->error = errno ? errno : EIO;
        return;
    }
    *VMT_APPEND(column->pages) = store->size;
    store->size += PAGE_BYTES;
}

void vmt_column_continue(struct vmt_column_store *store, struct vmt_column *column,
                         const char *json)
{
    for (size_t left = strlen(json); left > 0;) {
        size_t used = column->recent.count;
        size_t part = left < PAGE_BYTES - used ? left : PAGE_BYTES - used;
        VMT_EXTEND(column->recent, used + part);
        memcpy(column->recent.at + used, json, part);
        json += part;
        left -= part;
        if (column->recent.count == PAGE_BYTES)
            spill(store, column);
    }
}

void vmt_column_add(struct vmt_column_store *store, struct vmt_column *column, const char *json)
{
    if (column->count++ > 0)
        vmt_column_continue(store, column, ",");
    vmt_column_continue(store, column, json);
}

void vmt_column_write(struct vmt_column_store *store, const struct vmt_column *column,
                      const char *key, FILE *out)
{
    char page[PAGE_BYTES];
    fprintf(out, "\"%s\":[", key);
    for (size_t at = 0; at < column->pages.count && !store->error; at++) {
        ssize_t got = pread(fileno(store->file), page, sizeof page, column->pages.at[at]);
        if (got == PAGE_BYTES)
            fwrite(page, sizeof page, 1, out);
        else
            store->error = got < 0 ? errno : EIO;
    }
    if (column->recent.count > 0)
        fwrite(column->recent.at, column->recent.count, 1, out);
    fputs("],\n", out);
}

void vmt_column_clear(struct vmt_column *column)
{
    free(column->recent.at);
    free(column->pages.at);
}

void vmt_column_repeat(const char *key, const char *json, uint64_t count, FILE *out)
{
    fprintf(out, "\"%s\":[", key);
    for (uint64_t at = 0; at < count; at++) {
        if (at > 0)
            putc(',', out);
        fputs(json, out);
    }
    fputs("],\n", out);
}

bool vmt_column_store_close(struct vmt_column_store *store)
{
    if (store->file)
        fclose(store->file);
    if (!store->error)
        return true;
    fputs("vmtap: cannot keep a temporary file in ", stderr);
    vmt_write_text(stderr, VMT_AS_TERMINAL, temporary_folder());
    fprintf(stderr, ": %s; set TMPDIR to another folder\n", strerror(store->error));
    return false;
}
