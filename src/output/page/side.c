#include "output/page/side.h"

#include <stdlib.h>
#include <string.h>

/* These bound the page's size, and the work that it does for each step of a drag. */
enum {
    MAX_SPANS = 1000000,
    MAX_INSTANTS = 250000,
    MAX_HAPPENINGS = 40000,
    MAX_READINGS = 100000,
    MAX_THREADS = 500,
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
    into->thread = kept->thread;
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

static uint32_t lane_of(struct vmt_side *side, uint32_t track_number)
{
    struct vmt_track track = side->profile->tracks.at[track_number];
    uint32_t lane = track.context == VMT_NO_CONTEXT
                        ? vmt_map_number(&side->lane_numbers, track.os_thread, track.process + 1)
                        : vmt_map_number(&side->lane_numbers, track.context, 0);
    if (lane == side->lanes.count)
        *VMT_APPEND(side->lanes) = track;
    return lane;
}

static uint32_t thread_of(struct vmt_side *side, uint32_t track, uint64_t id)
{
    uint32_t known = vmt_map_get(&side->thread_numbers, id, track);
    if (known)
        return known - 1;
    /* Each generator is a thread, so there may be millions. */
    if (side->threads.count >= MAX_THREADS && id != UINT64_MAX)
        return thread_of(side, track, UINT64_MAX);
    uint32_t lane = lane_of(side, track);
    *VMT_APPEND(side->threads) =
        (struct vmt_side_thread){lane, side->profile->tracks.at[track].os_thread, id};
    vmt_map_set(&side->thread_numbers, id, track, (uint32_t)side->threads.count);
    return (uint32_t)side->threads.count - 1;
}

static struct vmt_amount_row amount_row(struct vmt_side *side, uint32_t track, uint64_t thread_id,
                                        uint32_t node, uint64_t start, uint64_t value)
{
    uint32_t thread = thread_of(side, track, thread_id);
    return (struct vmt_amount_row){
        {.start = start, .lane = side->threads.at[thread].lane}, thread, node, .value = value};
}

static void add_total(struct vmt_side *side, enum vmt_amount amount,
                      const struct vmt_amount_row *next)
{
    struct vmt_series *totals = &side->totals[amount];
    uint32_t number = vmt_map_number(&side->total_numbers[amount], next->thread, next->node);
    if (number == totals->count) {
        struct vmt_amount_row zero = {{.lane = next->row.lane}, next->thread, .node = next->node};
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
    if (span->weight == 0)
        return;
    struct vmt_amount_row next =
        amount_row(side, span->track, span->thread, span->node, span->start, span->weight);
    uint64_t length = span->end - span->start;
    next.row.length = length < span->weight ? length : span->weight;
    next.wait = span->wait;
    add_total(side, VMT_AMOUNT_TIME, &next);

    /* Joining a stack to itself loses nothing, if both parts wait alike. */
    struct vmt_amount_row *last =
        series->count ? (struct vmt_amount_row *)vmt_series_at(series, series->count - 1) : NULL;
    if (last && series->shift == 0 && last->thread == next.thread && last->node == next.node &&
        last->row.start + last->row.length == span->start &&
        ((last->wait == 0 && next.wait == 0) ||
         (last->wait == last->value && next.wait == next.value))) {
        last->row.length += next.row.length;
        add_amounts(last, &next);
    } else {
        vmt_series_add(series, &next.row);
    }
}

static void on_call(void *data, const struct vmt_call *call)
{
    add_instant(data, VMT_AMOUNT_CALLS,
                amount_row(data, call->track, call->thread, call->node, call->time, 1));
}

static void on_allocation(void *data, const struct vmt_allocation *made)
{
    add_instant(data, VMT_AMOUNT_BYTES,
                amount_row(data, made->track, made->thread, made->node, made->time, made->bytes));
}

static void on_live(void *data, const struct vmt_allocation *made)
{
    add_instant(data, VMT_AMOUNT_LIVE,
                amount_row(data, made->track, made->thread, made->node, made->time, made->bytes));
}

static void add_happening(struct vmt_side *side, enum vmt_happened kind, uint32_t track,
                          uint64_t start, uint64_t end, struct vmt_happening_row next)
{
    next.row = (struct vmt_row){start, end - start, .lane = lane_of(side, track)};
    next.count = 1;
    next.total = end - start;
    vmt_series_add(&side->happenings[kind], &next.row);
}

static void on_pause(void *data, const struct vmt_pause *pause)
{
    add_happening(data, VMT_HAPPENED_PAUSE, pause->track, pause->start, pause->end,
                  (struct vmt_happening_row){.node = pause->node, .name = pause->reason});
}

static void on_task(void *data, const struct vmt_task *task)
{
    uint32_t scheduler = task->cause_count ? task->causes[0].node : 0;
    add_happening(data, VMT_HAPPENED_TASK, task->track, task->start, task->end,
                  (struct vmt_happening_row){.node = scheduler, .name = task->name});
}

static void on_compile(void *data, const struct vmt_compile *compile)
{
    add_happening(data, VMT_HAPPENED_COMPILE, compile->track, compile->start, compile->end,
                  (struct vmt_happening_row){.name = compile->source});
}

static void on_mark(void *data, const struct vmt_mark *mark)
{
    size_t length = strlen(mark->text);
    char *text = vmt_copy_text(mark->text, length < MAX_MARK_TEXT ? length : MAX_MARK_TEXT);
    if (length > MAX_MARK_TEXT) {
        size_t cut = MAX_MARK_TEXT - sizeof "…";
        while (cut > 0 && (text[cut] & 0xc0) == 0x80)
            cut--;
        memcpy(text + cut, "…", sizeof "…");
    }
    add_happening(data, VMT_HAPPENED_MARK, mark->track, mark->time, mark->time,
                  (struct vmt_happening_row){.node = mark->node, .name = mark->name, .text = text});
}

static void on_loss(void *data, const struct vmt_loss *loss)
{
    add_happening(data, VMT_HAPPENED_LOSS, loss->track, loss->start, loss->end,
                  (struct vmt_happening_row){0});
}

static void on_counter(void *data, const struct vmt_counter *counter)
{
    struct vmt_side *side = data;
    uint32_t lane = lane_of(side, counter->track);
    uint32_t number = vmt_map_number(&side->counter_numbers, lane, counter->name);
    if (number == side->counters.count)
        *VMT_APPEND(side->counters) = (struct vmt_side_counter){lane, counter->name};
    struct vmt_reading_row next = {
        {.start = counter->time, .lane = number}, counter->value, counter->value, counter->value};
    vmt_series_add(&side->readings, &next.row);
}

static void init_amounts(struct vmt_side *side)
{
    for (int amount = 0; amount < VMT_AMOUNTS; amount++) {
        size_t budget = amount == VMT_AMOUNT_TIME ? MAX_SPANS : MAX_INSTANTS;
        side->amounts[amount] =
            (struct vmt_series){sizeof(struct vmt_amount_row), budget, .merge = merge_amounts};
        side->totals[amount] =
            (struct vmt_series){sizeof(struct vmt_amount_row), .budget = SIZE_MAX};
    }
}

static void clear_amounts(struct vmt_side *side)
{
    for (int amount = 0; amount < VMT_AMOUNTS; amount++) {
        vmt_series_clear(&side->amounts[amount]);
        vmt_series_clear(&side->totals[amount]);
    }
}

/* Folded stacks have no times, so the tree says all there is, as one lane. */
static void take_tree(struct vmt_side *side)
{
    static const enum vmt_value values[VMT_AMOUNTS] = {VMT_TIME, VMT_CALLS, VMT_BYTES,
                                                       VMT_LIVE_BYTES};
    const struct vmt_tree *tree = &side->profile->tree;
    clear_amounts(side);
    init_amounts(side);
    VMT_EXTEND(side->lanes, 1);
    side->lanes.at[0] = (struct vmt_track){.context = VMT_NO_CONTEXT};
    VMT_EXTEND(side->threads, 1);
    side->threads.count = 1;
    side->threads.at[0] = (struct vmt_side_thread){0};
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        for (int amount = 0; amount < VMT_AMOUNTS; amount++) {
            const uint64_t *self = tree->nodes.at[node].self.of;
            struct vmt_amount_row next = {.node = node, .value = self[values[amount]]};
            next.wait = amount == VMT_AMOUNT_TIME ? self[VMT_WAIT] : 0;
            /* Folded stacks hold one value, which may be a part of the time. */
            if (amount == VMT_AMOUNT_TIME && next.value < self[VMT_CPU] + next.wait)
                next.value = self[VMT_CPU] + next.wait;
            if (next.value > 0)
                vmt_series_add(&side->totals[amount], &next.row);
        }
}

bool vmt_side_read(struct vmt_side *side, struct vmt_source *source)
{
    const struct vmt_observer observer = {
        .data = side,
        .span = on_span,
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
    init_amounts(side);
    for (int kind = 0; kind < VMT_HAPPENINGS; kind++)
        side->happenings[kind] = (struct vmt_series){sizeof(struct vmt_happening_row),
                                                     MAX_HAPPENINGS, .merge = merge_happenings};
    side->readings =
        (struct vmt_series){sizeof(struct vmt_reading_row), MAX_READINGS, .merge = merge_readings};
    side->profile = vmt_profile_new();
    if (!source->read(source, side->profile, &observer))
        return false;

    side->timed = true;
    for (size_t at = 0; at < side->profile->processes.count; at++)
        side->timed &= !side->profile->processes.at[at].folded;
    if (!side->timed)
        take_tree(side);
    for (int amount = 0; amount < VMT_AMOUNTS; amount++) {
        vmt_series_sort(&side->amounts[amount]);
        vmt_series_sort(&side->totals[amount]);
    }
    vmt_series_sort(&side->readings);
    return true;
}

void vmt_side_clear(struct vmt_side *side)
{
    clear_amounts(side);
    for (int amount = 0; amount < VMT_AMOUNTS; amount++)
        free(side->total_numbers[amount].slots);
    for (int kind = 0; kind < VMT_HAPPENINGS; kind++) {
        struct vmt_series *series = &side->happenings[kind];
        for (size_t at = 0; at < series->count; at++)
            free(((struct vmt_happening_row *)vmt_series_at(series, at))->text);
        vmt_series_clear(series);
    }
    vmt_series_clear(&side->readings);
    free(side->lanes.at);
    free(side->threads.at);
    free(side->counters.at);
    free(side->lane_numbers.slots);
    free(side->thread_numbers.slots);
    free(side->counter_numbers.slots);
    if (side->profile)
        vmt_profile_free(side->profile);
}
