#include "profile/change.h"

#include "profile/sources.h"
#include "profile/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct entry {
    const char *text;
    struct vmt_place place;
    uint32_t label, source;
    bool after;
};

static int by_name_and_file(const struct entry *one, const struct entry *other)
{
    int order = vmt_compare(one->source, other->source);
    order = order ? order : vmt_compare(one->place.name_length, other->place.name_length);
    return order ? order : memcmp(one->text, other->text, one->place.name_length);
}

static int by_place(const void *left, const void *right)
{
    const struct entry *one = left;
    const struct entry *other = right;
    int order = by_name_and_file(one, other);
    order = order ? order : vmt_compare(one->after, other->after);
    order = order ? order : vmt_compare(one->place.line, other->place.line);
    order = order ? order : vmt_compare(one->place.column, other->place.column);
    return order ? order : vmt_compare(one->label, other->label);
}

static size_t count_on_line(const struct entry *entries, size_t count, uint32_t line)
{
    size_t found = 0;
    while (found < count && entries[found].place.line == line)
        found++;
    return found;
}

/*
 * Namesakes on one line, as in minified code. An edit moves their columns, so as many on each side
 * are paired in order, unless a column that stayed says that the sampler saw different ones.
 */
static size_t pair_line(uint32_t *pairs, const struct entry *old, size_t old_count,
                        const struct entry *new, size_t new_count)
{
    size_t paired = 0;
    bool in_order = old_count == new_count;
    for (size_t at = 0, other = 0; at < old_count && other < new_count;) {
        int order = vmt_compare(old[at].place.column, new[other].place.column);
        if (order == 0) {
            pairs[new[other].label] = old[at].label;
            in_order &= at == other;
            paired++;
        }
        at += order <= 0;
        other += order >= 0;
    }
    for (size_t at = 0; in_order && at < old_count; at++)
        pairs[new[at].label] = old[at].label;
    return in_order ? old_count : paired;
}

/* Both lists are one name's functions in one file, by line and column. */
static void pair_group(uint32_t *pairs, const struct entry *old, size_t old_count,
                       const struct entry *new, size_t new_count)
{
    size_t same_line = 0;
    for (size_t at = 0, other = 0; at < old_count && other < new_count;) {
        uint32_t line =
            old[at].place.line < new[other].place.line ? old[at].place.line : new[other].place.line;
        size_t olds = count_on_line(old + at, old_count - at, line);
        size_t news = count_on_line(new + other, new_count - other, line);
        same_line += pair_line(pairs, old + at, olds, new + other, news);
        at += olds;
        other += news;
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
    if (!shift ||
        (old_count == 1 && old->place.name_length == 11 && !memcmp(old->text, "<anonymous>", 11)))
        return;
    for (size_t at = 0; at < old_count; at++)
        pairs[new[at].label] = old[at].label;
}

uint32_t *vmt_pair_labels(const struct vmt_tree *before, const struct vmt_tree *after)
{
    uint32_t *pairs = vmt_allocate(after->labels.count, sizeof *pairs);
    struct entry *entries =
        vmt_allocate(before->labels.count + after->labels.count, sizeof *entries);
    uint32_t *sources[2];
    size_t count = 0;
    vmt_paths_to_pair(before, after, sources);
    for (int side = 0; side < 2; side++) {
        const struct vmt_tree *tree = side ? after : before;
        for (uint32_t label = 1; label < tree->labels.count; label++) {
            const char *text = vmt_tree_text(tree, label);
            if (tree->labels.at[label].kind != VMT_KIND_TEXT)
                entries[count++] = (struct entry){text, vmt_tree_place(tree, label), label,
                                                  sources[side][label], side};
        }
        free(sources[side]);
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
    if (grain->value >= VMT_CPU && grain->value <= VMT_COMPILED && amount > 0)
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
    return (struct vmt_change){values[0]->of[value], values[1]->of[value],
                               .noise = 3 * sqrt(variance)};
}
