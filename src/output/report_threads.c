/* Time by context, OS thread and thread, with the ids that the filters take. */
#include "output/report.h"

struct row {
    uint32_t track;
    uint64_t thread, time, wait;
};

struct collector {
    VMT_ARRAY(struct row) rows;
    struct vmt_map numbers;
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
    vmt_add(&collector->whole, span->weight);
}

static int by_time(const void *left, const void *right)
{
    const struct row *one = left;
    const struct row *other = right;
    int order = vmt_compare(other->time, one->time);
    order = order ? order : vmt_compare(one->track, other->track);
    return order ? order : vmt_compare(one->thread, other->thread);
}

static void write_row(const struct vmt_report *report, const struct row *row, uint64_t whole)
{
    const struct vmt_profile *profile = report->profile;
    const struct vmt_track *track = &profile->tracks.at[row->track];
    const struct vmt_context *context = &profile->contexts.at[track->context];
    if (report->json) {
        vmt_report_context(report, "{\"context\":", row->track);
        fprintf(report->out,
                ",\"os_thread\":%" PRIu64 ",\"thread\":\"%s\",\"time_ns\":%" PRIu64
                ",\"wait_ns\":%" PRIu64 "}",
                track->os_thread, vmt_id(row->thread).text, row->time, row->wait);
        return;
    }
    fprintf(report->out, "%10s %6s %8" PRIu64 " %10s %15s %15s",
            vmt_amount(profile, VMT_TIME, row->time).text,
            vmt_percent((double)row->time, (double)whole).text,
            profile->processes.at[track->process].pid, vmt_id(track->os_thread).text,
            vmt_id(row->thread).text, vmt_id(context->id).text);
    vmt_report_label(report, "  ", context->name);
    putc('\n', report->out);
}

bool vmt_report_threads(struct vmt_report *report)
{
    struct collector collector = {0};
    size_t limit = vmt_report_limit(report, 30);
    bool read =
        vmt_report_read(report, &(struct vmt_observer){.data = &collector, .span = see_span});
    if (read) {
        vmt_sort(collector.rows.at, collector.rows.count, sizeof *collector.rows.at, by_time);
        vmt_report_begin(report);
        if (report->json)
            vmt_report_list(report, "threads");
        else
            fprintf(report->out, "%10s %6s %8s %10s %15s %15s  name\n", "time", "", "pid",
                    "OS thread", "thread", "context");
        for (size_t at = 0; at < collector.rows.count && at < limit; at++) {
            if (report->json)
                vmt_report_next(report, at);
            write_row(report, &collector.rows.at[at], collector.whole);
        }
        fputs(report->json ? "]" : "", report->out);
        vmt_report_omitted(report, limit, collector.rows.count);
        vmt_report_end(report);
    }
    free(collector.rows.at);
    free(collector.numbers.slots);
    return read;
}
