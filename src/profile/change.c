#include "profile/change.h"

#include "profile/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    const char *text;
    struct vmt_place place;
    uint32_t label;
    bool after;
};

static int compare_parts(const char *one, size_t length, const char *other, size_t other_length)
{
    return length != other_length ? vmt_compare(length, other_length)
           : length               ? memcmp(one, other, length)
                                  : 0;
}

static int by_name_and_file(const struct entry *one, const struct entry *other)
{
    int order =
        compare_parts(one->text, one->place.name_length, other->text, other->place.name_length);
    return order ? order
                 : compare_parts(one->place.file, one->place.file_length, other->place.file,
                                 other->place.file_length);
}

static int by_place(const void *left, const void *right)
{
    const struct entry *one = left;
    const struct entry *other = right;
    int order = by_name_and_file(one, other);
    order = order ? order : vmt_compare(one->after, other->after);
    order = order ? order : vmt_compare(one->place.line, other->place.line);
    return order ? order : vmt_compare(one->label, other->label);
}

/* Both lists are one name's functions in one file, by line. */
static void pair_group(uint32_t *pairs, const struct entry *old, size_t old_count,
                       const struct entry *new, size_t new_count)
{
    size_t same_line = 0;
    for (size_t at = 0, other = 0; at < old_count && other < new_count;) {
        int order = vmt_compare(old[at].place.line, new[other].place.line);
        if (order == 0)
            pairs[new[other].label] = old[at].label, same_line++;
        at += order <= 0;
        other += order >= 0;
    }
    if (old_count != new_count || same_line == old_count)
        return;
    /* Of several alike, a sampler may have seen different ones: an edit shifts them all as one. */
    uint32_t shift = 0;
    for (size_t at = 0; at < old_count; at++) {
        uint32_t moved = new[at].place.line - old[at].place.line;
        if (shift ? moved != shift : moved && at + 1 == old_count && at > 0)
            return;
        shift = moved;
    }
    if (old_count == 1 && old->place.name_length == 11 && !memcmp(old->text, "<anonymous>", 11))
        return;
    for (size_t at = 0; at < old_count; at++)
        pairs[new[at].label] = old[at].label;
}

uint32_t *vmt_pair_labels(const struct vmt_tree *before, const struct vmt_tree *after)
{
    uint32_t *pairs = vmt_allocate(after->labels.count, sizeof *pairs);
    struct entry *entries =
        vmt_allocate(before->labels.count + after->labels.count, sizeof *entries);
    size_t count = 0;
    for (int side = 0; side < 2; side++) {
        const struct vmt_tree *tree = side ? after : before;
        for (uint32_t label = 1; label < tree->labels.count; label++) {
            const char *text = vmt_tree_text(tree, label);
            if (tree->labels.at[label].kind != VMT_KIND_TEXT)
                entries[count++] = (struct entry){text, vmt_label_place(text), label, side};
        }
    }
    vmt_sort(entries, count, sizeof *entries, by_place);
    for (size_t first = 0, end; first < count; first = end) {
        size_t old_count = 0;
        for (end = first; end < count && !by_name_and_file(&entries[first], &entries[end]); end++)
            old_count += !entries[end].after;
        pair_group(pairs, entries + first, old_count, entries + first + old_count,
                   end - first - old_count);
    }
    free(entries);
    return pairs;
}

/* A sample's weight is uncertain by about one tick, however long the call that it covers. */
static double tick_of(const struct vmt_process *process)
{
    double achieved = process->ticks     ? (double)process->active / (double)process->ticks
                      : process->samples ? (double)process->sampled_time / (double)process->samples
                                         : 0;
    return fmax(achieved, (double)process->interval);
}

struct vmt_grain vmt_grain_of(const struct vmt_profile *profile, enum vmt_value value)
{
    struct vmt_grain grain = {.value = value};
    for (size_t at = 0; at < profile->processes.count; at++) {
        const struct vmt_process *process = &profile->processes.at[at];
        if (!vmt_process_has(process, value) || value == VMT_CALLS)
            continue;
        if (value >= VMT_BYTES && process->alloc_bytes > 1)
            grain.per_unit = fmax(grain.per_unit, (double)process->alloc_bytes);
        else if (value <= VMT_SAMPLES && process->folded)
            grain.per_unit = fmax(grain.per_unit, (double)process->interval);
        else if (value <= VMT_SAMPLES && !(process->mode & VMT_MODE_TRACE))
            grain.per_sample =
                fmax(grain.per_sample, value == VMT_SAMPLES ? 1 : pow(tick_of(process), 2));
    }
    return grain;
}

static double variance_of(const struct vmt_grain *grain, const struct vmt_values *values)
{
    double amount = (double)values->of[grain->value];
    double samples = (double)values->of[VMT_SAMPLES];
    if (grain->value == VMT_WAIT && amount > 0)
        samples *= amount / fmax(amount, (double)values->of[VMT_TIME]);
    double variance = amount > 0 ? grain->per_sample * samples : 0;
    if (grain->value != VMT_OBJECTS && grain->value != VMT_LIVE_OBJECTS)
        return variance + grain->per_unit * amount;
    /* Objects are as uncertain, in proportion, as their bytes. */
    return grain->per_unit * amount * amount / fmax(1, (double)values->of[grain->value - 1]);
}

struct vmt_change vmt_change_of(const struct vmt_grain grains[2],
                                const struct vmt_values *const values[2])
{
    enum vmt_value value = grains[0].value;
    /* A side that saw nothing is still uncertain by one sample. */
    double variance = 0;
    for (int side = 0; side < 2; side++) {
        double own = variance_of(&grains[side], values[side]);
        double unit = sqrt(grains[side].per_sample) + grains[side].per_unit;
        bool unseen =
            values[side]->of[value] == 0 && value != VMT_OBJECTS && value != VMT_LIVE_OBJECTS;
        variance += unseen ? unit * unit : own;
    }
    return (struct vmt_change){values[0]->of[value], values[1]->of[value], 3 * sqrt(variance)};
}
