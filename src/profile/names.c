#include "profile/names.h"

#include "base/text.h"
#include "format/label.h"

#include <fnmatch.h>
#include <inttypes.h>

/* Takes `:NUMBER` off the end of the place's file. */
static bool take_number(struct vmt_place *place, uint32_t *number)
{
    const char *end = place->file + place->file_length;
    const char *digits = end;
    while (digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    if (digits == end || end - digits >= 10 || digits[-1] != ':')
        return false;
    *number = (uint32_t)strtoul(digits, NULL, 10);
    place->file_length = (size_t)(digits - 1 - place->file);
    return true;
}

/* An engine's own text has no column. */
static struct vmt_place parse(const char *text)
{
    size_t length = strlen(text);
    const char *open = strstr(text, " (");
    if (!open || text[length - 1] != ')')
        return (struct vmt_place){.name_length = length};
    struct vmt_place place = {.name_length = (size_t)(open - text), .file = open + 2};
    place.file_length = length - place.name_length - 3;
    take_number(&place, &place.line);
    return place;
}

struct vmt_place vmt_label_place(const char *text)
{
    struct vmt_place place = parse(text);
    uint32_t last = place.line;
    if (last && take_number(&place, &place.line))
        place.column = last;
    return place;
}

static struct vmt_place recorded_place(const struct vmt_text *label)
{
    size_t length = strlen(label->key);
    const char *colon = length < label->key_length ? strchr(label->key + length + 1, ':') : NULL;
    if (!colon)
        return vmt_label_place(label->key);
    struct vmt_place place = parse(label->key);
    place.column = (uint32_t)strtoul(label->key + length + 1, NULL, 10);
    place.file = colon + 1;
    place.file_length = strlen(place.file);
    return place;
}

struct vmt_place vmt_text_place(const struct vmt_text *label)
{
    /* The path of a built-in only tells it from its namesakes. */
    struct vmt_place shown = parse(label->key);
    return shown.file ? recorded_place(label) : shown;
}

/* The label with `length` bytes of `file` for its own, and a column unless that is 0. Free it. */
static char *spell(const struct vmt_text *label, const char *file, size_t length, uint32_t column)
{
    struct vmt_place place = parse(label->key);
    char numbers[sizeof ":4294967295:4294967295"] = "";
    if (column)
        snprintf(numbers, sizeof numbers, ":%" PRIu32 ":%" PRIu32, place.line, column);
    else if (place.line)
        snprintf(numbers, sizeof numbers, ":%" PRIu32, place.line);
    return vmt_format("%.*s (%.*s%s)", (int)place.name_length, label->key, (int)length, file,
                      numbers);
}

/* Only `*` and `?` make a pattern, so that `[gc]` does not stand for `g` and `c`. */
static bool part_matches(const char *text, size_t length, const char *pattern)
{
    if (strlen(pattern) == length && memcmp(text, pattern, length) == 0)
        return true;
    if (!strpbrk(pattern, "*?"))
        return false;
    char *part = vmt_copy_text(text, length);
    char *literal = vmt_allocate(2 * strlen(pattern) + 1, 1);
    for (char *to = literal; *pattern; *to++ = *pattern++)
        if (*pattern == '[' || *pattern == '\\')
            *to++ = '\\';
    bool matches = fnmatch(literal, part, 0) == 0;
    free(literal);
    free(part);
    return matches;
}

bool vmt_label_matches(const char *text, const char *pattern)
{
    struct vmt_place place = vmt_label_place(text);
    if (part_matches(text, strlen(text), pattern))
        return true;
    return place.file && (part_matches(text, place.name_length, pattern) ||
                          part_matches(place.file, strlen(place.file) - 1, pattern));
}

static bool spelling_matches(const struct vmt_text *label, const char *file, size_t length,
                             uint32_t column, const char *pattern)
{
    char *text = spell(label, file, length, column);
    bool matches = vmt_label_matches(text, pattern);
    free(text);
    return matches;
}

bool vmt_text_matches(const struct vmt_text *label, const char *pattern)
{
    if (vmt_label_matches(label->key, pattern))
        return true;
    /* A pattern such as `*test*` is about the name, not about the folders above the source. */
    if (!strpbrk(pattern, "/#") && strchr(pattern, ':') == strrchr(pattern, ':'))
        return false;
    struct vmt_place shown = parse(label->key);
    struct vmt_place place = recorded_place(label);
    if (shown.file && spelling_matches(label, shown.file, shown.file_length, place.column, pattern))
        return true;
    for (size_t at = 0; at < place.file_length; at++) {
        const char *file = place.file + at;
        if ((at == 0 || file[-1] == '/') &&
            (spelling_matches(label, file, place.file_length - at, 0, pattern) ||
             spelling_matches(label, file, place.file_length - at, place.column, pattern)))
            return true;
    }
    return false;
}

struct namesake {
    struct vmt_text *label;
    struct vmt_place place;
};

/* How many bytes end both paths. */
static size_t shared_end(const struct vmt_place *one, const struct vmt_place *other)
{
    size_t shared = 0;
    while (shared < one->file_length && shared < other->file_length &&
           one->file[one->file_length - 1 - shared] == other->file[other->file_length - 1 - shared])
        shared++;
    return shared;
}

/* The byte `back` before the path's last, or 0. A slash sorts first, to keep a folder together. */
static int from_end(const struct vmt_place *place, size_t back)
{
    if (back >= place->file_length)
        return 0;
    unsigned char byte = (unsigned char)place->file[place->file_length - 1 - back];
    return byte == '/' ? 1 : byte + 2;
}

static int by_end_of_path(const void *left, const void *right)
{
    const struct vmt_place *one = &((const struct namesake *)left)->place;
    const struct vmt_place *other = &((const struct namesake *)right)->place;
    size_t shared = shared_end(one, other);
    return from_end(one, shared) - from_end(other, shared);
}

/* How many of the last bytes of `place`'s path, in whole folders, tell it from `other`'s. */
static size_t telling_end(const struct vmt_place *place, const struct vmt_place *other)
{
    size_t length = shared_end(place, other);
    if (length < place->file_length &&
        (from_end(place, length) > 1 || from_end(other, length) <= 1))
        length++;
    while (from_end(place, length) > 1)
        length++;
    return length;
}

static void rename_label(struct vmt_namesakes *namesakes, const struct namesake *namesake,
                         size_t length, bool with_column)
{
    const struct vmt_place *place = &namesake->place;
    struct vmt_place shown = parse(namesake->label->key);
    if (length) {
        /* It shows no less than the engine's text did. */
        while (length < place->file_length &&
               (length < shown.file_length || from_end(place, length) > 1))
            length++;
        shown.file = place->file + place->file_length - length;
        shown.file_length = length;
    }
    char *text = spell(namesake->label, shown.file ? shown.file : "", shown.file_length,
                       with_column ? place->column : 0);
    uint32_t kept = vmt_intern(&namesakes->texts, text, strlen(text));
    namesake->label->text = namesakes->texts.texts.at[kept].text;
    namesake->label->length = (uint32_t)strlen(text);
    free(text);
}

/* The group is sorted, so the paths that end most like one are its neighbours. */
static void rename_group(struct vmt_namesakes *namesakes, struct namesake *group, size_t count)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_end_of_path(&group[first], &group[end]) == 0)
            end++;
        const struct vmt_place *place = &group[first].place;
        size_t before = first ? telling_end(place, &group[first - 1].place) : 0;
        size_t after = end < count ? telling_end(place, &group[end].place) : 0;
        for (size_t at = first; at < end; at++)
            if (group[at].label->key_length > strlen(group[at].label->key))
                rename_label(namesakes, &group[at], before > after ? before : after,
                             end - first > 1);
    }
}

static int by_text(const struct namesake *one, const struct namesake *other)
{
    return strcmp(one->label->key, other->label->key);
}

static int by_text_and_path(const void *left, const void *right)
{
    int order = by_text(left, right);
    return order ? order : by_end_of_path(left, right);
}

static void rename_bucket(struct vmt_namesakes *namesakes, struct vmt_text *labels, uint32_t newest)
{
    VMT_ARRAY(struct namesake) all = {0};
    uint32_t label = newest;
    do
        *VMT_APPEND(all) = (struct namesake){&labels[label], recorded_place(&labels[label])};
    while ((label = namesakes->older.at[label]) != 0);
    qsort(all.at, all.count, sizeof *all.at, by_text_and_path);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && by_text(&all.at[first], &all.at[end]) == 0)
            end++;
        if (end - first > 1)
            rename_group(namesakes, &all.at[first], end - first);
    }
    free(all.at);
}

static uint32_t *bucket_of(const struct vmt_namesakes *namesakes, const struct vmt_text *label)
{
    return &namesakes
                ->newest[vmtap_label_hash_(label->key, strlen(label->key)) % namesakes->buckets];
}

void vmt_tell_apart(struct vmt_namesakes *namesakes, struct vmt_text *labels, size_t count)
{
    uint32_t first = (uint32_t)namesakes->older.count;
    if (count > namesakes->buckets) {
        free(namesakes->newest);
        namesakes->buckets = 2 * count;
        namesakes->newest = vmt_allocate(namesakes->buckets, sizeof *namesakes->newest);
        first = 0;
    }
    VMT_EXTEND(namesakes->older, count);
    for (uint32_t label = first; label < count; label++) {
        if (labels[label].kind == VMT_KIND_FUNCTION) {
            uint32_t *bucket = bucket_of(namesakes, &labels[label]);
            namesakes->older.at[label] = *bucket;
            *bucket = label;
        }
    }
    for (uint32_t label = first; label < count; label++)
        if (namesakes->older.at[label] && *bucket_of(namesakes, &labels[label]) == label)
            rename_bucket(namesakes, labels, label);
}

void vmt_namesakes_clear(struct vmt_namesakes *namesakes)
{
    free(namesakes->newest);
    free(namesakes->older.at);
    vmt_interner_clear(&namesakes->texts);
}
