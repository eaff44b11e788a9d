/* Compiles by source. A compile's time leaves out those nested in it. */
#include "output/report/report.h"

struct row {
    uint32_t source;
    uint64_t count, failed, total, max;
};

struct collector {
    VMT_ARRAY(struct row) rows;
    struct vmt_map numbers;
    struct row all;
};

static void count_compile(struct row *row, const struct vmt_compile *compile)
{
    uint64_t time = compile->end - compile->start - compile->nested;
    row->source = compile->source;
    row->count++;
    row->failed += compile->status != 0;
    row->max = time > row->max ? time : row->max;
    vmt_add(&row->total, time);
}

static void see_compile(void *data, const struct vmt_compile *compile)
{
    struct collector *collector = data;
    uint32_t number = vmt_map_number(&collector->numbers, compile->source, 0);
    VMT_EXTEND(collector->rows, number + 1);
    count_compile(&collector->rows.at[number], compile);
    count_compile(&collector->all, compile);
}

static int by_total(const void *left, const void *right)
{
    const struct row *one = left;
    const struct row *other = right;
    int order = vmt_compare(other->total, one->total);
    return order ? order : vmt_compare(one->source, other->source);
}

static void put_numbers(struct vmt_sheet *sheet, const struct row *row)
{
    vmt_put_number(sheet, "total_ns", "total", 10, vmt_duration, row->total);
    vmt_put_number(sheet, "count", "count", 10, vmt_count, row->count);
    vmt_put_number(sheet, "failed", "failed", 8, vmt_count, row->failed);
    vmt_put_number(sheet, "max_ns", "max", 10, vmt_duration, row->max);
}

static void write_rows(struct vmt_report *report, const struct collector *collector)
{
    struct vmt_sheet *sheet = vmt_report_begin(report);
    size_t limit = vmt_report_limit(report, 30);
    if (report->json || collector->rows.count) {
        vmt_begin_totals(sheet, "compiles");
        put_numbers(sheet, &collector->all);
        vmt_put_text(sheet, NULL, "source", VMT_REST, "(all)");
        vmt_end(sheet);
    }
    vmt_begin_table(sheet, "sources");
    for (size_t at = 0; at < collector->rows.count && at < limit; at++) {
        vmt_begin_row(sheet);
        put_numbers(sheet, &collector->rows.at[at]);
        vmt_put_label(report, "name", "source", VMT_REST, collector->rows.at[at].source);
        vmt_end(sheet);
    }
    vmt_report_end_table(report, limit, collector->rows.count, "No compile was recorded.");
    vmt_sheet_close(sheet);
}

bool vmt_report_compiles(struct vmt_report *report)
{
    struct collector collector = {0};
    bool read =
        vmt_report_read(report, &(struct vmt_observer){.data = &collector, .compile = see_compile});
    if (read) {
        vmt_sort(collector.rows.at, collector.rows.count, sizeof *collector.rows.at, by_total);
        write_rows(report, &collector);
    }
    free(collector.rows.at);
    free(collector.numbers.slots);
    return read;
}
