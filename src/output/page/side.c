#include "output/page/side.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* These bound the page's size, and the work that it does for each step of a drag. */
enum {
    MAX_SPANS = 1000000,
    MAX_INSTANTS = 250000,
    MAX_HAPPENINGS = 40000,
    MAX_READINGS = 100000,
    MAX_MARK_TEXT = 300,
};

static void add_amounts(struct vmt_amount_row *into, const struct vmt_amount_row *from)
{
    vmt_add(&into->value, from->value);
    vmt_add(&into->wait, from->wait);
}

/* From 0 to below 1. A hash, so that one recording always gives the same page. */
static double draw(uint64_t seed)
{
    seed = (seed ^ seed >> 31) * 0x9e3779b97f4a7c15U;
    seed = (seed ^ seed >> 29) * 0xd6e8feb86659fd93U;
    seed = (seed ^ seed >> 32) * 0x9e3779b97f4a7c15U;
    return (double)(seed >> 11) * 0x1p-53;
}

static void merge_amounts(struct vmt_row *into_row, const struct vmt_row *from_row)
{
    struct vmt_amount_row *into = (struct vmt_amount_row *)into_row;
    const struct vmt_amount_row *from = (const struct vmt_amount_row *)from_row;
    uint64_t value = into->value;
    vmt_add(&value, from->value);
    double lot = draw(from_row->start ^ value << 40 ^ value) * (double)value;
    const struct vmt_amount_row *kept = lot < (double)from->value ? from : into;
    double wait = kept->wait ? (double)kept->wait / (double)kept->value * (double)value : 0;
    into->wait = wait < (double)value ? (uint64_t)wait : value;
    into->strand = kept->strand;
    into->node = kept->node;
    into->value = value;
    if (from_row->start < into_row->start)
        into_row->start = from_row->start;
    vmt_add(&into_row->length, from_row->length);
}

static void merge_happenings(struct vmt_row *into_row, const struct vmt_row *from_row)
{
    struct vmt_happening_row *into = (struct vmt_happening_row *)into_row;
    struct vmt_happening_row lesser = *(const struct vmt_happening_row *)from_row;
    if (from_row->length > into_row->length) {
        lesser = *into;
        *into = *(const struct vmt_happening_row *)from_row;
    }
    into->count += lesser.count;
    vmt_add(&into->total, lesser.total);
    free(lesser.text);
}

static void merge_readings(struct vmt_row *into_row, const struct vmt_row *from_row)
{
    struct vmt_reading_row *into = (struct vmt_reading_row *)into_row;
    const struct vmt_reading_row *from = (const struct vmt_reading_row *)from_row;
    if (from_row->start >= into_row->start) {
        into_row->start = from_row->start;
        into->value = from->value;
    }
    into->low = from->low < into->low ? from->low : into->low;
    into->high = from->high > into->high ? from->high : into->high;
}

static bool is_folded(const struct vmt_side *side, uint32_t track)
{
    const struct vmt_profile *profile = side->profile;
    return profile->processes.at[profile->tracks.at[track].process].folded;
}

static struct vmt_amount_row amount_row(const struct vmt_side *side, uint32_t strand, uint32_t node,
                                        uint64_t start, uint64_t value)
{
    return (struct vmt_amount_row){
        {.start = start, .lane = side->strands.all.at[strand].lane}, strand, node, .value = value};
}

static void add_total(struct vmt_side *side, enum vmt_amount amount,
                      const struct vmt_amount_row *next)
{
    struct vmt_series *totals = &side->totals[amount];
    uint32_t number = vmt_map_number(&side->total_numbers[amount], next->strand, next->node);
    if (number == totals->count) {
        struct vmt_amount_row zero = {{.lane = next->row.lane}, next->strand, .node = next->node};
        vmt_series_add(totals, &zero.row);
    }
    add_amounts((struct vmt_amount_row *)vmt_series_at(totals, number), next);
}

static void add_instant(struct vmt_side *side, enum vmt_amount amount, struct vmt_amount_row next)
{
    add_total(side, amount, &next);
    vmt_series_add(&side->amounts[amount], &next.row);
}

static void on_span(void *data, const struct vmt_span *span)
{
    struct vmt_side *side = data;
    struct vmt_series *series = &side->amounts[VMT_AMOUNT_TIME];
    if (span->weight == 0 || is_folded(side, span->track))
        return;
    uint32_t strand =
        vmt_strand_of(&side->strands, span->track, span->thread, span->task.nest, span->weight);
    struct vmt_amount_row next = amount_row(side, strand, span->node, span->start, span->weight);
    uint64_t length = span->end - span->start;
    next.row.length = length < span->weight ? length : span->weight;
    next.wait = span->wait;
    add_total(side, VMT_AMOUNT_TIME, &next);

    /* Joining a stack to itself loses nothing, if both parts wait alike. */
    struct vmt_amount_row *last =
        series->count ? (struct vmt_amount_row *)vmt_series_at(series, series->count - 1) : NULL;
    if (last && series->shift == 0 && last->strand == next.strand && last->node == next.node &&
        last->row.start + last->row.length == span->start &&
        ((last->wait == 0 && next.wait == 0) ||
         (last->wait == last->value && next.wait == next.value))) {
        last->row.length += next.row.length;
        add_amounts(last, &next);
    } else {
        vmt_series_add(series, &next.row);
    }
}

static void on_lines(void *data, const struct vmt_lines *lines)
{
    struct vmt_side *side = data;
    const struct vmt_span *span = &lines->span;
    uint32_t strand = vmt_strand_of(&side->strands, span->track, span->thread, span->task.nest, 0);
    struct vmt_amount_row next =
        amount_row(side, strand, vmt_line_tree_node(&side->lines, lines), span->end, span->weight);
    next.wait = span->wait;
    add_instant(side, VMT_AMOUNT_LINES, next);
}

static void on_source(void *data, uint32_t label, const char *path)
{
    vmt_line_tree_source(&((struct vmt_side *)data)->lines, label, path);
}

static void on_call(void *data, const struct vmt_call *call)
{
    struct vmt_side *side = data;
    uint32_t strand = vmt_strand_of(&side->strands, call->track, call->thread, call->task.nest, 0);
    add_instant(side, VMT_AMOUNT_CALLS, amount_row(side, strand, call->node, call->time, 1));
}

static void add_bytes(struct vmt_side *side, enum vmt_amount amount,
                      const struct vmt_allocation *made)
{
    if (is_folded(side, made->track))
        return;
    uint32_t strand = vmt_strand_of(&side->strands, made->track, made->thread, made->task.nest, 0);
    add_instant(side, amount, amount_row(side, strand, made->node, made->time, made->bytes));
}

static void on_allocation(void *data, const struct vmt_allocation *made)
{
    add_bytes(data, VMT_AMOUNT_BYTES, made);
}

static void on_live(void *data, const struct vmt_allocation *made)
{
    add_bytes(data, VMT_AMOUNT_LIVE, made);
}

/* Where and when something happened. */
struct occasion {
    uint32_t track, nest;
    uint64_t thread, start, end;
};

static void add_happening(struct vmt_side *side, enum vmt_happened kind, struct occasion at,
                          struct vmt_happening_row next)
{
    uint32_t strand = vmt_strand_of(&side->strands, at.track, at.thread, at.nest, 0);
    next.row = (struct vmt_row){at.start, at.end - at.start, .lane = strand};
    next.count = 1;
    next.total = next.row.length;
    vmt_series_add(&side->happenings[kind], &next.row);
}

static void on_pause(void *data, const struct vmt_pause *it)
{
    add_happening(data, VMT_HAPPENED_PAUSE,
                  (struct occasion){it->track, it->task.nest, it->thread, it->start, it->end},
                  (struct vmt_happening_row){.node = it->node, .name = it->reason});
}

static void on_task(void *data, const struct vmt_task *it)
{
    const struct vmt_side *side = data;
    struct vmt_cause cause = it->cause_count ? it->causes[0] : (struct vmt_cause){0};
    char *text = vmt_format("%s", vmt_tree_text(&side->profile->tree, cause.name));
    add_happening(data, VMT_HAPPENED_TASK,
                  (struct occasion){it->track, it->nest, it->thread, it->start, it->end},
                  (struct vmt_happening_row){.node = cause.node, .name = it->name, .text = text});
}

static void on_compile(void *data, const struct vmt_compile *it)
{
    add_happening(data, VMT_HAPPENED_COMPILE,
                  (struct occasion){it->track, it->task.nest, it->thread, it->start, it->end},
                  (struct vmt_happening_row){.name = it->source});
}

static void on_mark(void *data, const struct vmt_mark *it)
{
    size_t length = strlen(it->text);
    char *text = vmt_copy_text(it->text, length < MAX_MARK_TEXT ? length : MAX_MARK_TEXT);
    if (length > MAX_MARK_TEXT) {
        size_t cut = MAX_MARK_TEXT - sizeof "…";
        while (cut > 0 && (text[cut] & 0xc0) == 0x80)
            cut--;
        memcpy(text + cut, "…", sizeof "…");
    }
    add_happening(data, VMT_HAPPENED_MARK,
                  (struct occasion){it->track, it->task.nest, it->thread, it->time, it->time},
                  (struct vmt_happening_row){.node = it->node, .name = it->name, .text = text});
}

static void on_loss(void *data, const struct vmt_loss *it)
{
    add_happening(data, VMT_HAPPENED_LOSS, (struct occasion){it->track, 0, 0, it->start, it->end},
                  (struct vmt_happening_row){0});
}

static void on_counter(void *data, const struct vmt_counter *counter)
{
    struct vmt_side *side = data;
    uint32_t lane = vmt_lane_of(&side->strands, counter->track);
    uint32_t number = vmt_map_number(&side->counter_numbers, lane, counter->name);
    if (number == side->counters.count)
        *VMT_APPEND(side->counters) = (struct vmt_side_counter){lane, counter->name};
    struct vmt_reading_row next = {
        {.start = counter->time, .lane = number}, counter->value, counter->value, counter->value};
    vmt_series_add(&side->readings, &next.row);
}

/* What the tree has beyond the totals is that of folded stacks. They become one strand. */
static void add_folded(struct vmt_side *side, uint32_t track, enum vmt_amount amount)
{
    static const enum vmt_value values[] = {VMT_TIME, VMT_CALLS, VMT_BYTES, VMT_LIVE_BYTES};
    const struct vmt_tree *tree = &side->profile->tree;
    struct vmt_amount_row *timed = vmt_allocate(tree->nodes.count, sizeof *timed);
    uint32_t strand = vmt_strand_of(&side->strands, track, 0, 0, 0);
    for (size_t at = 0; at < side->totals[amount].count; at++) {
        const struct vmt_amount_row *row = (void *)vmt_series_at(&side->totals[amount], at);
        add_amounts(&timed[row->node], row);
    }
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        const uint64_t *self = tree->nodes.at[node].self.of;
        struct vmt_amount_row next = amount_row(side, strand, node, 0, self[values[amount]]);
        if (amount == VMT_AMOUNT_TIME) {
            next.wait = self[VMT_WAIT] - timed[node].wait;
            /* Folded stacks hold one value, which may be a part of the time. */
            if (next.value < self[VMT_CPU] + self[VMT_WAIT])
                next.value = self[VMT_CPU] + self[VMT_WAIT];
        }
        next.value -= timed[node].value;
        if (next.value > 0)
            add_total(side, amount, &next);
    }
    free(timed);
}

static bool read_once(struct vmt_side *side, struct vmt_source *source)
{
    const struct vmt_observer observer = {
        .data = side,
        .span = on_span,
        .lines = on_lines,
        .source = on_source,
        .call = on_call,
        .pause = on_pause,
        .compile = on_compile,
        .task = on_task,
        .mark = on_mark,
        .counter = on_counter,
        .allocation = on_allocation,
        .live = on_live,
        .loss = on_loss,
    };
    for (int amount = 0; amount < VMT_AMOUNTS; amount++) {
        size_t budget = amount == VMT_AMOUNT_TIME ? MAX_SPANS : MAX_INSTANTS;
        side->amounts[amount] =
            (struct vmt_series){sizeof(struct vmt_amount_row), budget, .merge = merge_amounts};
        side->totals[amount] =
            (struct vmt_series){sizeof(struct vmt_amount_row), .budget = SIZE_MAX};
    }
    for (int kind = 0; kind < VMT_HAPPENINGS; kind++)
        side->happenings[kind] = (struct vmt_series){sizeof(struct vmt_happening_row),
                                                     MAX_HAPPENINGS, .merge = merge_happenings};
    side->readings =
        (struct vmt_series){sizeof(struct vmt_reading_row), MAX_READINGS, .merge = merge_readings};
    side->profile = vmt_profile_new();
    side->strands = (struct vmt_strands){side->profile, .lists = &side->lists};
    return source->read(source, side->profile, &observer);
}

/* Leaves only the lists. */
static void forget_reading(struct vmt_side *side)
{
    for (int amount = 0; amount < VMT_AMOUNTS; amount++) {
        vmt_series_clear(&side->amounts[amount]);
        vmt_series_clear(&side->totals[amount]);
        free(side->total_numbers[amount].slots);
    }
    for (int kind = 0; kind < VMT_HAPPENINGS; kind++) {
        struct vmt_series *series = &side->happenings[kind];
        for (size_t at = 0; at < series->count; at++)
            free(((struct vmt_happening_row *)vmt_series_at(series, at))->text);
        vmt_series_clear(series);
    }
    vmt_series_clear(&side->readings);
    vmt_strands_clear(&side->strands);
    vmt_line_tree_clear(&side->lines);
    free(side->counters.at);
    free(side->counter_numbers.slots);
    vmt_profile_free(side->profile);
    *side = (struct vmt_side){.lists = side->lists};
}

bool vmt_side_read(struct vmt_side *side, struct vmt_source *source)
{
    bool read = read_once(side, source);
    if (read && vmt_strands_choose(&side->strands)) {
        forget_reading(side);
        read = read_once(side, source);
    }
    if (!read)
        return false;
    uint32_t track = 0;
    while (track < side->profile->tracks.count && !is_folded(side, track))
        track++;
    for (int amount = 0; amount < VMT_AMOUNTS; amount++) {
        if (track < side->profile->tracks.count && amount != VMT_AMOUNT_LINES)
            add_folded(side, track, amount);
        vmt_series_sort(&side->amounts[amount]);
        vmt_series_sort(&side->totals[amount]);
    }
    vmt_series_sort(&side->readings);
    return true;
}

void vmt_side_clear(struct vmt_side *side)
{
    forget_reading(side);
    vmt_shortlist_clear(&side->lists.threads);
    vmt_shortlist_clear(&side->lists.tasks);
}
