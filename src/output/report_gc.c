/* Pauses, phases, and what the collector leaves to the program. */
#include "output/report.h"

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
    const struct vmt_report *report;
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

/* Returns whether it wrote one: a window must fit into the recording. */
static bool write_window(const struct collector *collector, int which, size_t index)
{
    const struct vmt_report *report = collector->report;
    const struct context_windows *worst = NULL;
    uint64_t length = window_lengths[which];
    for (size_t at = 0; at < collector->contexts.count; at++)
        if (collector->contexts.at[at].of[which].worst > (worst ? worst->of[which].worst : 0))
            worst = &collector->contexts.at[at];
    if (!worst || report->profile->end - report->profile->start < length)
        return false;
    const struct vmt_window *window = &worst->of[which];
    uint64_t left = window->worst < length ? length - window->worst : 0;
    uint64_t start = window->worst_end > length ? window->worst_end - length : 0;
    if (report->json) {
        vmt_report_next(report, index);
        fprintf(report->out,
                "{\"length_ns\":%" PRIu64 ",\"start_ns\":%" PRIu64 ",\"program_share\":%.6f",
                length, start, (double)left / (double)length);
        vmt_report_context(report, ",\"context\":", worst->track);
        putc('}', report->out);
    } else {
        fprintf(report->out, "In the worst %" PRIu64 " ms, from %s, the program had %s of the time",
                length / 1000000, vmt_moment(start).text,
                vmt_percent((double)left, (double)length).text);
        vmt_report_context(report, " ", worst->track);
        fputs(".\n", report->out);
    }
    return true;
}

static void write_windows(const struct collector *collector)
{
    size_t written = 0;
    for (int at = 0; at < WINDOWS; at++)
        written += write_window(collector, at, written);
}

static void write_json(struct collector *collector, const struct vmt_pause *worst)
{
    const struct vmt_report *report = collector->report;
    FILE *out = report->out;
    fputs(",\n\"pauses\":{", out);
    vmt_report_spread_json(report, &collector->pauses);
    putc('}', out);
    vmt_report_list(report, "windows");
    write_windows(collector);
    putc(']', out);
    vmt_report_list(report, "phases");
    for (size_t at = 0; at < collector->phases.count; at++) {
        const struct phase_row *row = &collector->phases.at[at];
        vmt_report_next(report, at);
        vmt_report_label(report, "{\"name\":", row->phase.name);
        fprintf(out,
                ",\"zone\":%" PRIu64 ",\"background\":%s,\"count\":%" PRIu64
                ",\"total_ns\":%" PRIu64 ",\"max_ns\":%" PRIu64 "}",
                row->phase.zone, row->phase.background ? "true" : "false", row->count, row->total,
                row->max);
    }
    putc(']', out);
    vmt_report_list(report, "worst");
    for (size_t at = 0; at < collector->worst.count; at++) {
        const struct vmt_pause *pause = &worst[at];
        vmt_report_next(report, at);
        fprintf(out,
                "{\"start_ns\":%" PRIu64 ",\"duration_ns\":%" PRIu64 ",\"zone\":%" PRIu64
                ",\"heap_before\":%" PRIu64 ",\"heap_after\":%" PRIu64,
                pause->start, pause->end - pause->start, pause->zone, pause->heap_before,
                pause->heap_after);
        vmt_report_label(report, ",\"reason\":", pause->reason);
        if (pause->task.number)
            vmt_report_label(report, ",\"task\":", pause->task.name);
        vmt_report_context(report, ",\"context\":", pause->track);
        vmt_report_stack(report, ",\"stack\":", pause->node);
        putc('}', out);
    }
    putc(']', out);
}

static void write_phases(const struct collector *collector)
{
    const struct vmt_report *report = collector->report;
    size_t limit = report->limit ? report->limit : 40;
    if (collector->phases.count)
        fprintf(report->out, "\n%10s %10s %10s %6s  phase\n", "total", "count", "max", "zone");
    for (size_t at = 0; at < collector->phases.count && at < limit; at++) {
        const struct phase_row *row = &collector->phases.at[at];
        fprintf(report->out, "%10s %10s %10s %6s", vmt_duration(row->total).text,
                vmt_count(row->count).text, vmt_duration(row->max).text,
                row->phase.zone ? vmt_id(row->phase.zone).text : "all");
        vmt_report_label(report, "  ", row->phase.name);
        fputs(row->phase.background ? " (background)\n" : "\n", report->out);
    }
    vmt_report_omitted(report, limit, collector->phases.count);
}

static void write_text(struct collector *collector, const struct vmt_pause *worst)
{
    const struct vmt_report *report = collector->report;
    struct vmt_spread *pauses = &collector->pauses;
    uint64_t running = vmt_tree_sum(&report->profile->tree).of[VMT_TIME];
    FILE *out = report->out;
    if (!pauses->count) {
        fputs("No pause was recorded.\n", out);
        write_phases(collector);
        return;
    }
    fprintf(out, "%s %s took %s", vmt_count(pauses->count).text,
            pauses->count == 1 ? "pause" : "pauses", vmt_duration(pauses->total).text);
    if (running >= pauses->total)
        fprintf(out, " (%s)", vmt_percent((double)pauses->total, (double)running).text);
    fprintf(out, ": p50 %s, p99 %s, max %s.\n",
            vmt_duration(vmt_spread_percentile(pauses, 50)).text,
            vmt_duration(vmt_spread_percentile(pauses, 99)).text, vmt_duration(pauses->max).text);
    write_windows(collector);
    write_phases(collector);
    fprintf(out, "\n%10s %12s %10s %10s  reason, and the stack that triggered it\n", "pause", "at",
            "heap", "after");
    for (size_t at = 0; at < collector->worst.count; at++) {
        const struct vmt_pause *pause = &worst[at];
        fprintf(out, "%10s %12s %10s %10s", vmt_duration(pause->end - pause->start).text,
                vmt_moment(pause->start).text, vmt_size(pause->heap_before).text,
                vmt_size(pause->heap_after).text);
        vmt_report_label(report, "  ", pause->reason);
        if (pause->task.number)
            vmt_report_label(report, ", in task ", pause->task.name);
        vmt_report_context(report, " ", pause->track);
        vmt_report_stack(report, "\n             ", pause->node);
        putc('\n', out);
    }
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
        vmt_report_begin(report);
        (report->json ? write_json : write_text)(&collector, vmt_ranking_finish(&collector.worst));
        vmt_report_end(report);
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
