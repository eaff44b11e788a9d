/* The marks: the earliest in order of time, or without a limit all of them as they are read. */
#include "output/report/report.h"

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

static void put_mark(const struct vmt_report *report, const struct vmt_mark *mark)
{
    struct vmt_sheet *sheet = report->sheet;
    vmt_begin_row(sheet);
    vmt_put_number(sheet, "time_ns", "at", 12, vmt_moment, mark->time);
    vmt_put_label(report, "name", "mark", VMT_REST, mark->name);
    vmt_put_text(sheet, "text", *mark->text ? ": " : NULL, VMT_PROSE, mark->text);
    vmt_put_context(report, mark->track, true);
    vmt_put_stack(report, "stack", "\n                in ", mark->node);
    vmt_end(sheet);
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
    put_mark(collector->report, mark);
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
            put_mark(report, &kept[at].mark);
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
        vmt_put_member(vmt_report_begin(report), "count", count);
        vmt_begin_table(report->sheet, "marks");
        if (limit == SIZE_MAX && count > MOST_SORTED)
            read = vmt_report_reread(report,
                                     &(struct vmt_observer){.data = &collector, .mark = pass_on});
        else if (count)
            read = write_earliest(&collector, report);
        vmt_report_end_table(report, limit, count, "No mark was recorded.");
        vmt_sheet_close(report->sheet);
    }
    free(collector.earliest.items);
    free(collector.places.slots);
    return read;
}
