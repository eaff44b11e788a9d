/* Time by context, OS thread and thread, with the ids that the filters take. */
#include "output/report/report.h"

struct row {
    uint32_t track;
    uint64_t thread, time, wait;
    uint64_t rank; /* its amount of the chosen value */
};

struct collector {
    VMT_ARRAY(struct row) rows;
    struct vmt_map numbers;
    enum vmt_value value;
    uint64_t whole;
};

static void see_span(void *data, const struct vmt_span *span)
{
    struct collector *collector = data;
    uint32_t number = vmt_map_number(&collector->numbers, span->thread, span->track);
    if (number == collector->rows.count)
        *VMT_APPEND(collector->rows) = (struct row){.track = span->track, .thread = span->thread};
    vmt_add(&collector->rows.at[number].time, span->weight);
    vmt_add(&collector->rows.at[number].wait, span->wait);
    vmt_add(&collector->rows.at[number].rank, vmt_span_value(span, collector->value));
    vmt_add(&collector->whole, vmt_span_value(span, collector->value));
}

static int by_time(const void *left, const void *right)
{
    const struct row *one = left;
    const struct row *other = right;
    int order = vmt_compare(other->rank, one->rank);
    order = order ? order : vmt_compare(one->track, other->track);
    return order ? order : vmt_compare(one->thread, other->thread);
}

static void put_row(const struct vmt_report *report, const struct row *row, uint64_t whole)
{
    const struct vmt_profile *profile = report->profile;
    const struct vmt_track *track = &profile->tracks.at[row->track];
    const struct vmt_context *context = &profile->contexts.at[track->context];
    struct vmt_sheet *sheet = report->sheet;
    vmt_begin_row(sheet);
    vmt_put_number(sheet, NULL, vmt_value_names[vmt_report_time(report)].option, 10,
                   vmt_unit_of(profile, VMT_TIME), row->rank);
    vmt_put_share(sheet, row->rank, whole);
    vmt_put_member(sheet, "time_ns", row->time);
    if (report->values >> VMT_CPU & 1)
        vmt_put_member(sheet, "cpu_ns", row->time - row->wait);
    vmt_put_member(sheet, "wait_ns", row->wait);
    vmt_put_number(sheet, NULL, "pid", 8, vmt_id, profile->processes.at[track->process].pid);
    vmt_put_number(sheet, "os_thread", "OS thread", 10, vmt_id, track->os_thread);
    vmt_put_text(sheet, "thread", "thread", 15, vmt_id(row->thread).text);
    vmt_put_number(sheet, NULL, "context", 15, vmt_id, context->id);
    vmt_put_label(report, NULL, "name", VMT_REST, context->name);
    vmt_put_context(report, row->track, false);
    vmt_end(sheet);
}

bool vmt_report_threads(struct vmt_report *report)
{
    struct collector collector = {.value = vmt_report_time(report)};
    size_t limit = vmt_report_limit(report, 30);
    bool read =
        vmt_report_read(report, &(struct vmt_observer){.data = &collector, .span = see_span});
    if (read) {
        vmt_sort(collector.rows.at, collector.rows.count, sizeof *collector.rows.at, by_time);
        vmt_begin_table(vmt_report_begin(report), "threads");
        for (size_t at = 0; at < collector.rows.count && at < limit; at++)
            put_row(report, &collector.rows.at[at], collector.whole);
        vmt_report_end_table(report, limit, collector.rows.count, "No thread ran.");
        vmt_report_hint(report);
        vmt_sheet_close(report->sheet);
    }
    free(collector.rows.at);
    free(collector.numbers.slots);
    return read;
}
