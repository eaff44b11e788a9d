/* Compiles by source. A compile's time leaves out those nested in it. */
#include "output/report.h"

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

static void write_numbers(const struct vmt_report *report, const struct row *row)
{
    if (report->json)
        fprintf(report->out,
                "{\"count\":%" PRIu64 ",\"failed\":%" PRIu64 ",\"total_ns\":%" PRIu64
                ",\"max_ns\":%" PRIu64,
                row->count, row->failed, row->total, row->max);
    else
        fprintf(report->out, "%10s %10s %8s %10s", vmt_duration(row->total).text,
                vmt_count(row->count).text, vmt_count(row->failed).text,
                vmt_duration(row->max).text);
}

static void write_rows(const struct vmt_report *report, const struct collector *collector)
{
    size_t limit = vmt_report_limit(report, 30);
    if (report->json) {
        fputs(",\n\"compiles\":", report->out);
        write_numbers(report, &collector->all);
        putc('}', report->out);
        vmt_report_list(report, "sources");
    } else {
        fprintf(report->out, "%10s %10s %8s %10s  source\n", "total", "count", "failed", "max");
        write_numbers(report, &collector->all);
        fputs("  (all)\n", report->out);
    }
    for (size_t at = 0; at < collector->rows.count && at < limit; at++) {
        if (report->json)
            vmt_report_next(report, at);
        write_numbers(report, &collector->rows.at[at]);
        vmt_report_label(report, report->json ? ",\"name\":" : "  ", collector->rows.at[at].source);
        putc(report->json ? '}' : '\n', report->out);
    }
    fputs(report->json ? "]" : "", report->out);
    vmt_report_omitted(report, limit, collector->rows.count);
}

bool vmt_report_compiles(struct vmt_report *report)
{
    struct collector collector = {0};
    bool read =
        vmt_report_read(report, &(struct vmt_observer){.data = &collector, .compile = see_compile});
    if (read) {
        vmt_sort(collector.rows.at, collector.rows.count, sizeof *collector.rows.at, by_total);
        vmt_report_begin(report);
        if (report->json || collector.rows.count)
            write_rows(report, &collector);
        else
            fputs("No compile was recorded.\n", report->out);
        vmt_report_end(report);
    }
    free(collector.rows.at);
    free(collector.numbers.slots);
    return read;
}
