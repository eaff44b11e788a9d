/* The marks: the earliest in order of time, or without a limit all of them as they are read. */
#include "output/report.h"

#include <string.h>

struct kept_mark {
    struct vmt_mark mark;
    uint64_t serial;
};

struct collector {
    const struct vmt_report *report;
    struct vmt_ranking earliest;
    uint64_t seen;
    struct vmt_map places; /* in `earliest`, by serial */
};

static int by_time(const void *left, const void *right)
{
    const struct kept_mark *one = left;
    const struct kept_mark *other = right;
    int order = vmt_compare(one->mark.time, other->mark.time);
    return order ? order : vmt_compare(one->serial, other->serial);
}

static void write_mark(const struct vmt_report *report, const struct vmt_mark *mark, size_t index)
{
    FILE *out = report->out;
    if (report->json) {
        vmt_report_next(report, index);
        vmt_report_label(report, "{\"name\":", mark->name);
        fprintf(out, ",\"time_ns\":%" PRIu64 ",\"text\":", mark->time);
        vmt_write_json(out, mark->text);
        vmt_report_context(report, ",\"context\":", mark->track);
        vmt_report_stack(report, ",\"stack\":", mark->node);
        putc('}', out);
        return;
    }
    fprintf(out, "%12s", vmt_moment(mark->time).text);
    vmt_report_label(report, "  ", mark->name);
    fputs(*mark->text ? ": " : "", out);
    vmt_write_text(out, VMT_AS_TERMINAL, mark->text);
    vmt_report_context(report, " ", mark->track);
    vmt_report_stack(report, "\n                in ", mark->node);
    putc('\n', out);
}

static void rank_mark(void *data, const struct vmt_mark *mark)
{
    struct collector *collector = data;
    struct kept_mark kept = {*mark, collector->seen++};
    kept.mark.text = NULL;
    vmt_ranking_offer(&collector->earliest, &kept);
}

static void keep_text(void *data, const struct vmt_mark *mark)
{
    struct collector *collector = data;
    struct kept_mark *kept = (struct kept_mark *)(void *)collector->earliest.items;
    uint32_t place = vmt_map_get(&collector->places, collector->seen++, 0);
    if (place)
        kept[place - 1].mark.text = vmt_copy_text(mark->text, strlen(mark->text));
}

static void pass_on(void *data, const struct vmt_mark *mark)
{
    struct collector *collector = data;
    write_mark(collector->report, mark, collector->seen++);
}

static bool write_earliest(struct collector *collector, struct vmt_report *report)
{
    struct kept_mark *kept = vmt_ranking_finish(&collector->earliest);
    size_t count = collector->earliest.count;
    for (uint32_t at = 0; at < count; at++)
        vmt_map_set(&collector->places, kept[at].serial, 0, at + 1);
    bool read =
        vmt_report_reread(report, &(struct vmt_observer){.data = collector, .mark = keep_text});
    for (size_t at = 0; at < count; at++) {
        if (read && kept[at].mark.text)
            write_mark(report, &kept[at].mark, at);
        free((char *)kept[at].mark.text);
    }
    return read;
}

bool vmt_report_marks(struct vmt_report *report)
{
    enum { MOST_SORTED = 20000 };
    size_t limit = vmt_report_limit(report, 50);
    struct collector collector = {.report = report,
                                  .earliest = {.limit = limit == SIZE_MAX ? MOST_SORTED : limit,
                                               .size = sizeof(struct kept_mark),
                                               .order = by_time}};
    bool read =
        vmt_report_read(report, &(struct vmt_observer){.data = &collector, .mark = rank_mark});
    uint64_t count = collector.seen;
    collector.seen = 0;
    if (read) {
        vmt_report_begin(report);
        if (report->json) {
            fprintf(report->out, ",\n\"count\":%" PRIu64, count);
            vmt_report_list(report, "marks");
        } else {
            fputs(count ? "          at  mark\n" : "No mark was recorded.\n", report->out);
        }
        if (limit == SIZE_MAX && count > MOST_SORTED)
            read = vmt_report_reread(report,
                                     &(struct vmt_observer){.data = &collector, .mark = pass_on});
        else if (count)
            read = write_earliest(&collector, report);
        fputs(report->json ? "]" : "", report->out);
        vmt_report_omitted(report, limit, count);
        vmt_report_end(report);
    }
    free(collector.earliest.items);
    free(collector.places.slots);
    return read;
}
