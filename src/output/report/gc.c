/* Pauses, phases, and what the collector leaves to the program. */
#include "output/report/report.h"

enum { WINDOWS = 2 };
static const uint64_t window_lengths[WINDOWS] = {10000000, 100000000};

struct phase_row {
    struct vmt_phase phase;
    uint64_t count, total, max;
};

/* Contexts pause apart, so each has windows of its own. */
struct context_windows {
    struct vmt_window of[WINDOWS];
    uint32_t track;
};

struct collector {
    struct vmt_report *report;
    struct vmt_spread pauses;
    struct vmt_ranking worst;
    VMT_ARRAY(struct context_windows) contexts;
    VMT_ARRAY(struct phase_row) phases;
    struct vmt_map phase_numbers;
};

static int by_length(const void *left, const void *right)
{
    const struct vmt_pause *one = left;
    const struct vmt_pause *other = right;
    int order = vmt_compare(other->end - other->start, one->end - one->start);
    return order ? order : vmt_compare(one->start, other->start);
}

static int by_zone_and_total(const void *left, const void *right)
{
    const struct phase_row *one = left;
    const struct phase_row *other = right;
    int order = vmt_compare(one->phase.zone, other->phase.zone);
    order = order ? order : vmt_compare(other->total, one->total);
    return order ? order : vmt_compare(one->phase.start, other->phase.start);
}

static void see_pause(void *data, const struct vmt_pause *pause)
{
    struct collector *collector = data;
    uint32_t context = collector->report->profile->tracks.at[pause->track].context;
    vmt_spread_add(&collector->pauses, pause->end - pause->start);
    vmt_ranking_offer(&collector->worst, pause);
    VMT_EXTEND(collector->contexts, context + 1);
    struct context_windows *windows = &collector->contexts.at[context];
    windows->track = pause->track;
    for (int at = 0; at < WINDOWS; at++) {
        windows->of[at].length = window_lengths[at];
        vmt_window_add(&windows->of[at], pause->start, pause->end);
    }
}

static void see_phase(void *data, const struct vmt_phase *phase)
{
    struct collector *collector = data;
    uint64_t length = phase->end - phase->start;
    uint32_t number =
        vmt_map_number(&collector->phase_numbers, phase->zone, phase->name * 2 + phase->background);
    if (number == collector->phases.count)
        VMT_APPEND(collector->phases)->phase = *phase;
    struct phase_row *row = &collector->phases.at[number];
    row->count++;
    row->max = length > row->max ? length : row->max;
    vmt_add(&row->total, length);
}

/* A window must fit into the recording. */
static void put_window(const struct collector *collector, int which)
{
    const struct vmt_report *report = collector->report;
    const struct context_windows *worst = NULL;
    uint64_t length = window_lengths[which];
    for (size_t at = 0; at < collector->contexts.count; at++)
        if (collector->contexts.at[at].of[which].worst > (worst ? worst->of[which].worst : 0))
            worst = &collector->contexts.at[at];
    if (!worst || report->profile->end - report->profile->start < length)
        return;
    const struct vmt_window *window = &worst->of[which];
    uint64_t left = window->worst < length ? length - window->worst : 0;
    uint64_t start = window->worst_end > length ? window->worst_end - length : 0;
    struct vmt_sheet *sheet = report->sheet;
    vmt_begin_row(sheet);
    vmt_put_member(sheet, "length_ns", length);
    vmt_put_words(sheet, "In the worst %" PRIu64 " ms", length / 1000000);
    vmt_put_number(sheet, "start_ns", ", from ", VMT_PROSE, vmt_moment, start);
    vmt_put_real(sheet, "program_share", (double)left / (double)length, 6);
    vmt_put_words(sheet, ", the program had %s of the time",
                  vmt_percent((double)left, (double)length).text);
    vmt_put_context(report, worst->track, true);
    vmt_put_words(sheet, ".");
    vmt_end(sheet);
}

static void put_pauses(const struct vmt_report *report, struct vmt_spread *pauses)
{
    struct vmt_sheet *sheet = report->sheet;
    uint64_t running = vmt_tree_sum(&report->profile->tree).of[VMT_TIME];
    vmt_begin_group(sheet, "pauses");
    vmt_put_number(sheet, "count", "", VMT_PROSE, vmt_count, pauses->count);
    vmt_put_number(sheet, "total_ns", pauses->count == 1 ? " pause took " : " pauses took ",
                   VMT_PROSE, vmt_duration, pauses->total);
    if (running >= pauses->total)
        vmt_put_words(sheet, " (%s)", vmt_percent((double)pauses->total, (double)running).text);
    vmt_put_number(sheet, "p50_ns", ": p50 ", VMT_PROSE, vmt_duration,
                   vmt_spread_percentile(pauses, 50));
    vmt_put_number(sheet, "p99_ns", ", p99 ", VMT_PROSE, vmt_duration,
                   vmt_spread_percentile(pauses, 99));
    vmt_put_number(sheet, "max_ns", ", max ", VMT_PROSE, vmt_duration, pauses->max);
    vmt_put_words(sheet, ".\n");
    vmt_end(sheet);
}

static struct vmt_figure show_zone(uint64_t zone)
{
    return zone ? vmt_id(zone) : (struct vmt_figure){"all"};
}

static void put_phases(const struct collector *collector)
{
    struct vmt_report *report = collector->report;
    struct vmt_sheet *sheet = report->sheet;
    size_t limit = report->json ? SIZE_MAX : vmt_report_limit(report, 40);
    if (collector->phases.count)
        vmt_put_words(sheet, "\n");
    vmt_begin_table(sheet, "phases");
    for (size_t at = 0; at < collector->phases.count && at < limit; at++) {
        const struct phase_row *row = &collector->phases.at[at];
        vmt_begin_row(sheet);
        vmt_put_number(sheet, "total_ns", "total", 10, vmt_duration, row->total);
        vmt_put_number(sheet, "count", "count", 10, vmt_count, row->count);
        vmt_put_number(sheet, "max_ns", "max", 10, vmt_duration, row->max);
        vmt_put_number(sheet, "zone", "zone", 6, show_zone, row->phase.zone);
        vmt_put_label(report, "name", "phase", VMT_REST, row->phase.name);
        vmt_put_flag(sheet, "background", " (background)", row->phase.background);
        vmt_end(sheet);
    }
    vmt_report_end_table(report, limit, collector->phases.count, NULL);
}

static void put_pause(const struct vmt_report *report, const struct vmt_pause *pause)
{
    struct vmt_sheet *sheet = report->sheet;
    vmt_begin_row(sheet);
    vmt_put_number(sheet, "duration_ns", "pause", 10, vmt_duration, pause->end - pause->start);
    vmt_put_number(sheet, "start_ns", "at", 12, vmt_moment, pause->start);
    vmt_put_number(sheet, "heap_before", "heap", 10, vmt_size, pause->heap_before);
    vmt_put_number(sheet, "heap_after", "after", 10, vmt_size, pause->heap_after);
    vmt_put_member(sheet, "zone", pause->zone);
    vmt_put_label(report, "reason", "reason, and the stack that triggered it", VMT_REST,
                  pause->reason);
    if (pause->task.number)
        vmt_put_label(report, "task", ", in task ", VMT_PROSE, pause->task.name);
    vmt_put_context(report, pause->track, true);
    vmt_put_stack(report, "stack", "\n             ", pause->node);
    vmt_end(sheet);
}

static void write_all(struct collector *collector)
{
    struct vmt_report *report = collector->report;
    struct vmt_sheet *sheet = vmt_report_begin(report);
    const struct vmt_pause *worst = vmt_ranking_finish(&collector->worst);
    if (collector->pauses.count || report->json)
        put_pauses(report, &collector->pauses);
    else
        vmt_put_words(sheet, "No pause was recorded.\n");
    vmt_begin_table(sheet, "windows");
    for (int at = 0; at < WINDOWS; at++)
        put_window(collector, at);
    vmt_end(sheet);
    put_phases(collector);
    if (collector->worst.count)
        vmt_put_words(sheet, "\n");
    vmt_begin_table(sheet, "worst");
    for (size_t at = 0; at < collector->worst.count; at++)
        put_pause(report, &worst[at]);
    vmt_report_end_table(report, SIZE_MAX, collector->worst.count, NULL);
    vmt_sheet_close(sheet);
}

bool vmt_report_gc(struct vmt_report *report)
{
    struct collector collector = {.report = report,
                                  .worst = {.limit = report->limit ? report->limit : 5,
                                            .size = sizeof(struct vmt_pause),
                                            .order = by_length}};
    bool read = vmt_report_read(
        report, &(struct vmt_observer){.data = &collector, .pause = see_pause, .phase = see_phase});
    if (read) {
        vmt_sort(collector.phases.at, collector.phases.count, sizeof *collector.phases.at,
                 by_zone_and_total);
        write_all(&collector);
    }
    for (size_t context = 0; context < collector.contexts.count; context++)
        for (int at = 0; at < WINDOWS; at++)
            free(collector.contexts.at[context].of[at].pauses.at);
    free(collector.contexts.at);
    free(collector.phases.at);
    free(collector.phase_numbers.slots);
    free(collector.worst.items);
    vmt_spread_clear(&collector.pauses);
    return read;
}
