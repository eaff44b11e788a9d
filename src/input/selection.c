#include "input/selection.h"

#include "base/message.h"
#include "base/text.h"
#include "format/options.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Puts a file into the set, and returns whether it was there. */
static bool was_seen(struct vmt_map *seen, const char *path)
{
    struct stat status;
    size_t before = seen->count;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return false;
    vmt_map_set(seen, status.st_ino, (uint32_t)(status.st_dev ^ (uint64_t)status.st_dev >> 32), 1);
    return seen->count == before;
}

static void mention_children(struct vmt_listing *listing, struct vmt_map *seen, int count,
                             char *const *paths)
{
    size_t left_out = 0;
    for (int at = 0; at < count && !left_out; at++) {
        vmt_paths children = vmt_find_children(listing, paths[at]);
        for (size_t child = 0; child < children.count; child++)
            left_out += !was_seen(seen, children.at[child]);
        if (left_out)
            vmt_note("%s has %zu %s beside it; --children adds %s", paths[at], left_out,
                     left_out == 1 ? "file of a child process" : "files of child processes",
                     left_out == 1 ? "it" : "them");
        vmt_paths_clear(&children);
    }
}

static void add(struct vmt_selection *selection, const char *path, size_t run)
{
    *VMT_APPEND(selection->files) = vmt_format("%s", path);
    *VMT_APPEND(selection->runs) = run;
}

/* The name of a recording that has rotated, and is over, stands for its parts. */
static void add_named(struct vmt_selection *selection, struct vmt_listing *listing,
                      struct vmt_map *seen, const char *path, size_t run)
{
    bool exists = strcmp(path, "-") == 0 || access(path, F_OK) == 0;
    vmt_paths parts = exists ? (vmt_paths){0} : vmt_find_parts(listing, path);
    if (!parts.count)
        add(selection, path, run);
    for (size_t at = 0; at < parts.count; at++)
        if (!was_seen(seen, parts.at[at]))
            add(selection, parts.at[at], run);
    vmt_paths_clear(&parts);
}

struct chosen {
    char *path;
    size_t run;
    uint32_t recording; /* numbered as they first appear */
    const char *time;   /* of a part; the file that is still being written comes last */
};

static int by_recording_and_time(const void *left, const void *right)
{
    const struct chosen *one = left, *other = right;
    if (one->recording != other->recording)
        return one->recording < other->recording ? -1 : 1;
    return strcmp(one->time, other->time);
}

/* Puts the parts of each recording together and in order, as one run. */
static void gather_parts(struct vmt_selection *selection)
{
    size_t count = selection->files.count;
    struct vmt_interner recordings = {0};
    struct chosen *all = vmt_allocate(count + 1, sizeof *all);
    size_t *first_runs = vmt_allocate(count + 1, sizeof *first_runs);
    for (size_t index = 0, known = 0; index < count; index++) {
        char *path = selection->files.at[index];
        size_t stem = vmt_part_of(path);
        uint32_t recording = vmt_intern(&recordings, path, stem);
        if (recording == known)
            first_runs[known++] = selection->runs.at[index];
        all[index] =
            (struct chosen){path, first_runs[recording], recording, path[stem] ? path + stem : "~"};
    }
    qsort(all, count, sizeof *all, by_recording_and_time);
    for (size_t at = 0, run = 0; at < count; at++) {
        run += at > 0 && all[at].run != all[at - 1].run;
        selection->files.at[at] = all[at].path;
        selection->runs.at[at] = run;
    }
    vmt_interner_clear(&recordings);
    free(first_runs);
    free(all);
}

static void mention_parts(struct vmt_listing *listing, struct vmt_map *seen, const char *path)
{
    size_t left_out = 0;
    vmt_paths parts = vmt_find_parts(listing, path);
    for (size_t at = 0; at < parts.count; at++)
        left_out += !was_seen(seen, parts.at[at]);
    if (left_out)
        vmt_note("%s has %zu earlier %s of a rotation beside it, such as %s; name %s too to add %s",
                 path, left_out, left_out == 1 ? "file" : "files", parts.at[0],
                 left_out == 1 ? "it" : "them", left_out == 1 ? "it" : "them");
    vmt_paths_clear(&parts);
}

struct vmt_selection vmt_select_files(int count, char *const *paths, bool children)
{
    static char *const usual[] = {VMT_DEFAULT_PATH};
    struct vmt_selection selection = {0};
    struct vmt_map seen = {0};
    struct vmt_listing listing = {0};
    size_t run = 0;
    paths = count ? paths : usual;
    count = count ? count : 1;
    for (int at = 0; at < count; at++) {
        if (was_seen(&seen, paths[at])) {
            if (!children)
                vmt_note("%s is named twice, and counts once", paths[at]);
            continue;
        }
        vmt_paths more = children ? vmt_find_children(&listing, paths[at]) : (vmt_paths){0};
        add_named(&selection, &listing, &seen, paths[at], run);
        for (size_t child = 0; child < more.count; child++)
            if (!was_seen(&seen, more.at[child]))
                add(&selection, more.at[child], run);
        vmt_paths_clear(&more);
        run++;
    }
    gather_parts(&selection);
    for (int at = 0; at < count; at++)
        mention_parts(&listing, &seen, paths[at]);
    if (!children)
        mention_children(&listing, &seen, count, paths);
    vmt_listing_clear(&listing);
    free(seen.slots);
    return selection;
}

void vmt_selection_clear(struct vmt_selection *selection)
{
    vmt_paths_clear(&selection->files);
    free(selection->runs.at);
}
