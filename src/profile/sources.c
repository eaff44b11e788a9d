/*
 * The folder that all of a side's paths share is often the root, since a program also runs the
 * system's libraries. So the paths that only one side has vote: two that end alike name the pair of
 * folders in which they differ, and the pair with the most votes holds the two projects.
 */
#include "profile/sources.h"

#include "base/text.h"
#include "format/label.h"

#include <stdlib.h>
#include <string.h>

enum { BEFORE = 1, AFTER = 2, BOTH = 3 };
#define SEVERAL UINT32_MAX

struct sources {
    struct vmt_interner paths; /* number 0 is "" */
    VMT_ARRAY(unsigned) sides;
    /* Each ending, in whole folders, of a path that only `before` has; and that path. */
    struct vmt_interner endings;
    VMT_ARRAY(uint32_t) owners;
};

/* The first `length` bytes of a path. */
struct folder {
    const char *text;
    size_t length;
};

static bool has_places(const struct vmt_tree *tree)
{
    for (size_t label = 0; label < tree->labels.count; label++)
        if (strlen(tree->labels.at[label].key) < tree->labels.at[label].key_length)
            return true;
    return false;
}

/* An edit changes the hash of code that has no file, so it counts only where a name shows it. */
static bool is_hashed(const struct vmt_text *label)
{
    size_t text = strlen(label->key);
    return memchr(label->key + text, '#', label->key_length - text);
}

static uint32_t *number_paths(struct sources *sources, const struct vmt_tree *tree, unsigned side,
                              bool whole)
{
    uint32_t *numbers = vmt_allocate(tree->labels.count, sizeof *numbers);
    for (uint32_t label = 0; label < tree->labels.count; label++) {
        struct vmt_place place = vmt_tree_place(tree, label);
        if (!whole || is_hashed(&tree->labels.at[label]))
            place = vmt_label_place(vmt_tree_text(tree, label));
        if (!place.file || tree->labels.at[label].kind == VMT_KIND_TEXT)
            continue;
        numbers[label] = vmt_intern(&sources->paths, place.file, place.file_length);
        VMT_EXTEND(sources->sides, numbers[label] + 1);
        sources->sides.at[numbers[label]] |= side;
    }
    return numbers;
}

static const char *next_ending(const char *ending)
{
    const char *slash = strchr(ending, '/');
    return slash ? slash + 1 : NULL;
}

static uint32_t *owner_of(struct sources *sources, const char *ending)
{
    uint32_t number = vmt_intern(&sources->endings, ending, strlen(ending));
    VMT_EXTEND(sources->owners, number + 1);
    return &sources->owners.at[number];
}

/* False unless just one path of `before` ends most like `path`. */
static bool find_folders(struct sources *sources, const char *path, struct folder folders[2])
{
    for (const char *ending = path; ending; ending = next_ending(ending)) {
        uint32_t owner = *owner_of(sources, ending);
        if (owner == SEVERAL)
            return false;
        if (owner) {
            const struct vmt_interned *other = &sources->paths.texts.at[owner];
            folders[0] = (struct folder){other->text, other->length - strlen(ending)};
            folders[1] = (struct folder){path, (size_t)(ending - path)};
            return true;
        }
    }
    return false;
}

/* Returns the votes of the pair that has most. */
static uint32_t elect(struct sources *sources, struct folder elected[2])
{
    struct vmt_interner names = {0};
    struct vmt_map votes = {0};
    uint32_t most = 0;
    for (uint32_t path = 1; path < sources->sides.count; path++) {
        const char *ending = sources->paths.texts.at[path].text;
        for (; ending && sources->sides.at[path] == BEFORE; ending = next_ending(ending)) {
            uint32_t *owner = owner_of(sources, ending);
            *owner = *owner ? SEVERAL : path;
        }
    }
    for (uint32_t path = 1; path < sources->sides.count; path++) {
        struct folder folders[2];
        if (sources->sides.at[path] != AFTER ||
            !find_folders(sources, sources->paths.texts.at[path].text, folders))
            continue;
        uint32_t one = vmt_intern(&names, folders[0].text, folders[0].length);
        uint32_t other = vmt_intern(&names, folders[1].text, folders[1].length);
        uint32_t count = vmt_map_get(&votes, one, other) + 1;
        vmt_map_set(&votes, one, other, count);
        if (count > most) {
            most = count;
            memcpy(elected, folders, sizeof folders);
        }
    }
    free(votes.slots);
    vmt_interner_clear(&names);
    return most;
}

/* Whether both sides ran a file from the folder above the two, as with db/ and http/ of one
 * project. */
static bool share_a_parent(const struct sources *sources, const struct folder folders[2])
{
    size_t parent = 0;
    for (size_t at = 0; at < folders[0].length && folders[0].text[at] == folders[1].text[at]; at++)
        if (folders[0].text[at] == '/')
            parent = at + 1;
    bool absolute = *folders[0].text == '/' || *folders[1].text == '/';
    for (uint32_t number = 1; number < sources->sides.count; number++) {
        const char *path = sources->paths.texts.at[number].text;
        if (sources->sides.at[number] == BOTH && (*path == '/') == absolute &&
            (parent > 1 || !absolute) && !strncmp(path, folders[0].text, parent))
            return true;
    }
    return false;
}

/* The number of the path of `before` that is `after`'s `path` in the other folder, or `path`. */
static uint32_t counterpart(struct sources *sources, const struct folder folders[2], uint32_t path)
{
    const char *text = sources->paths.texts.at[path].text;
    if (sources->sides.at[path] != AFTER || strncmp(text, folders[1].text, folders[1].length) != 0)
        return path;
    char *moved =
        vmt_format("%.*s%s", (int)folders[0].length, folders[0].text, text + folders[1].length);
    uint32_t other = vmt_intern(&sources->paths, moved, strlen(moved));
    free(moved);
    return other < sources->sides.count && sources->sides.at[other] == BEFORE ? other : path;
}

/* Equal hashes are one source, although only one side may have had to show it. */
static void pair_hashes(const struct vmt_tree *before, const struct vmt_tree *after, uint32_t spare,
                        uint32_t *numbers[2])
{
    struct vmt_map labels = {0};
    for (int side = 0; side < 2; side++) {
        const struct vmt_tree *tree = side ? after : before;
        for (uint32_t label = 0; label < tree->labels.count; label++) {
            const struct vmt_text *text = &tree->labels.at[label];
            if (!is_hashed(text))
                continue;
            uint64_t hash = vmt_label_hash(text->kind, text->key, text->key_length);
            uint32_t twin = vmt_map_get(&labels, hash, 0);
            if (side == 0)
                vmt_map_set(&labels, hash, 0, label);
            else if (twin)
                numbers[0][twin] = numbers[1][label] = spare++;
        }
    }
    free(labels.slots);
}

void vmt_paths_to_pair(const struct vmt_tree *before, const struct vmt_tree *after,
                       uint32_t *numbers[2])
{
    struct sources sources = {0};
    struct folder folders[2] = {{"", 0}, {"", 0}};
    /* Folded stacks and older recordings know a file only as their labels show it. */
    bool whole = has_places(before) && has_places(after);
    vmt_intern(&sources.paths, "", 0);
    numbers[0] = number_paths(&sources, before, BEFORE, whole);
    numbers[1] = number_paths(&sources, after, AFTER, whole);
    uint32_t votes = elect(&sources, folders);
    if (votes > 1 || (votes == 1 && !share_a_parent(&sources, folders)))
        for (size_t label = 0; label < after->labels.count; label++)
            numbers[1][label] = counterpart(&sources, folders, numbers[1][label]);
    pair_hashes(before, after, (uint32_t)sources.paths.texts.count, numbers);
    vmt_interner_clear(&sources.paths);
    vmt_interner_clear(&sources.endings);
    free(sources.sides.at);
    free(sources.owners.at);
}
