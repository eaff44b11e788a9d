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
        add(&selection, paths[at], run);
        for (size_t child = 0; child < more.count; child++)
            if (!was_seen(&seen, more.at[child]))
                add(&selection, more.at[child], run);
        vmt_paths_clear(&more);
        run++;
    }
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
