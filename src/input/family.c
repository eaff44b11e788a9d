#include "input/family.h"

#include "base/paths.h"
#include "base/text.h"
#include "format/parts.h"
#include "format/reader.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void vmt_paths_clear(vmt_paths *paths)
{
    while (paths->count)
        free(paths->at[--paths->count]);
    free(paths->at);
    *paths = (vmt_paths){0};
}

static FILE *open_regular(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
}

bool vmt_is_recording(const char *path)
{
    char magic[VMT_MAGIC_SIZE];
    FILE *file = open_regular(path);
    size_t got = file ? fread(magic, 1, sizeof magic, file) : 0;
    if (file)
        fclose(file);
    return got > 0 && memcmp(magic, VMT_MAGIC, got) == 0;
}

/* A user's own run.1 and run.2 are no children of run. */
static bool is_recording_of(const char *path, uint64_t pid)
{
    FILE *file = open_regular(path);
    if (!file)
        return false;
    struct vmt_reader *reader = vmt_must(vmt_reader_new(file));
    struct vmt_record first;
    enum vmt_read result = vmt_reader_next(reader, &first);
    vmt_reader_free(reader);
    fclose(file);
    return result == VMT_READ_CUT || (result == VMT_READ_RECORD && first.as.process.pid == pid);
}

static size_t without(const char *path, size_t length, const char *ending)
{
    size_t size = strlen(ending);
    return length > size && !memcmp(path + length - size, ending, size) ? length - size : length;
}

size_t vmt_part_of(const char *path)
{
    size_t unzipped = without(path, strlen(path), ".gz");
    size_t stem = vmt_part_stem(path, unzipped);
    return stem < unzipped ? stem : strlen(path);
}

size_t vmt_family_stem(const char *path, bool *old)
{
    size_t length = vmt_part_stem(path, without(path, strlen(path), ".gz"));
    for (size_t at = length; at > 1 && strchr(".0123456789", path[at - 1]); at--)
        if (path[at - 1] == '.')
            length = at - 1;
    *old = without(path, length, ".old") < length;
    return without(path, length, ".old");
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void vmt_listing_clear(struct vmt_listing *listing)
{
    vmt_paths_clear(&listing->names);
    free(listing->folder);
}

/* Returns the place of the first name that is not before `start`. */
static size_t look_up(struct vmt_listing *listing, const char *path, const char *start)
{
    char *wanted = vmt_folder_of(path);
    bool listed = listing->folder && !strcmp(listing->folder, wanted);
    free(listing->folder);
    listing->folder = wanted;
    if (!listed) {
        DIR *folder = opendir(wanted);
        vmt_paths_clear(&listing->names);
        for (const struct dirent *entry; folder && (entry = readdir(folder));)
            *VMT_APPEND(listing->names) = vmt_format("%s", entry->d_name);
        if (folder)
            closedir(folder);
        if (listing->names.count)
            qsort(listing->names.at, listing->names.count, sizeof(char *), by_name);
    }
    size_t low = 0;
    for (size_t high = listing->names.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(listing->names.at[middle], start) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static vmt_paths find_beside(struct vmt_listing *listing, const char *path, bool children)
{
    vmt_paths found = {0};
    const char *base = vmt_base_name(path);
    size_t length = without(base, strlen(base), ".gz");
    bool gzipped = base[length] != '\0';
    char *start = vmt_format("%.*s.", (int)length, base);
    for (size_t at = look_up(listing, path, start);
         at < listing->names.count && !strncmp(listing->names.at[at], start, length + 1); at++) {
        const char *whole = listing->names.at[at];
        size_t unzipped = without(whole, strlen(whole), ".gz");
        size_t stem = vmt_part_stem(whole, unzipped);
        const char *number = whole + length + 1;
        bool is_child = stem > length + 1 && strspn(number, ".0123456789") >= stem - length - 1;
        bool is_part = stem == length && stem < unzipped;
        if (!(children ? is_child : is_part) || gzipped != (whole[unzipped] != '\0'))
            continue;
        char *name = vmt_format("%.*s%s", (int)(base - path), path, whole);
        if (gzipped || (stem < unzipped ? vmt_is_recording(name)
                                        : is_recording_of(name, strtoull(number, NULL, 10))))
            *VMT_APPEND(found) = name;
        else
            free(name);
    }
    free(start);
    return found;
}

vmt_paths vmt_find_children(struct vmt_listing *listing, const char *path)
{
    return find_beside(listing, path, true);
}

vmt_paths vmt_find_parts(struct vmt_listing *listing, const char *path)
{
    return find_beside(listing, path, false);
}

void vmt_add_parts(vmt_paths *paths, const char *path)
{
    struct vmt_listing listing = {0};
    vmt_paths parts = vmt_find_parts(&listing, path);
    for (size_t at = 0; at < parts.count; at++)
        *VMT_APPEND(*paths) = parts.at[at];
    free(parts.at);
    vmt_listing_clear(&listing);
}

bool vmt_has_parts(const char *path)
{
    vmt_paths parts = {0};
    vmt_add_parts(&parts, path);
    bool any = parts.count > 0;
    vmt_paths_clear(&parts);
    return any;
}

vmt_paths vmt_find_family(const char *path)
{
    struct vmt_listing listing = {0};
    vmt_paths found = vmt_find_parts(&listing, path);
    vmt_paths children = vmt_find_children(&listing, path);
    vmt_listing_clear(&listing);
    if (vmt_is_recording(path))
        *VMT_APPEND(found) = vmt_format("%s", path);
    for (size_t at = 0; at < children.count; at++)
        *VMT_APPEND(found) = children.at[at];
    free(children.at);
    return found;
}
