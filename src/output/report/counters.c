/* Each counter's range, and its course over time. */
#include "output/report/report.h"

#include <string.h>

enum { STEPS = 32 };

struct series {
    struct vmt_counter first, last;
    int64_t min, max;
    uint64_t count;
    /* The greatest value in each of STEPS stretches, which double as the recording goes on. */
    unsigned shift;
    uint64_t base;
    bool seen[STEPS];
    int64_t peaks[STEPS];
};

struct collector {
    VMT_ARRAY(struct series) all;
    struct vmt_map numbers;
};

static void note_peak(struct series *series, size_t step, int64_t value)
{
    if (!series->seen[step] || value > series->peaks[step])
        series->peaks[step] = value;
    series->seen[step] = true;
}

static void see_counter(void *data, const struct vmt_counter *counter)
{
    struct collector *collector = data;
    uint32_t number = vmt_map_number(&collector->numbers, counter->track, counter->name);
    if (number == collector->all.count)
        *VMT_APPEND(collector->all) = (struct series){.first = *counter,
                                                      .last = *counter,
                                                      .min = counter->value,
                                                      .max = counter->value,
                                                      .base = counter->time};
    struct series *series = &collector->all.at[number];
    uint64_t offset = counter->time > series->base ? counter->time - series->base : 0;
    series->count++;
    series->first = counter->time < series->first.time ? *counter : series->first;
    series->last = counter->time >= series->last.time ? *counter : series->last;
    series->min = counter->value < series->min ? counter->value : series->min;
    series->max = counter->value > series->max ? counter->value : series->max;
    for (; offset >> series->shift >= STEPS; series->shift++) {
        for (size_t step = 0; step < STEPS; step++) {
            bool seen = series->seen[step];
            series->seen[step] = false;
            if (seen)
                note_peak(series, step / 2, series->peaks[step]);
        }
    }
    note_peak(series, offset >> series->shift, counter->value);
}

static void put_course(const struct vmt_report *report, const struct series *series)
{
    enum { WIDTH = 16, LEVELS = 8 };
    static const char *const blocks[LEVELS] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                               "\u2585", "\u2586", "\u2587", "\u2588"};
    static const char *const digits[LEVELS] = {"0", "1", "2", "3", "4", "5", "6", "7"};
    size_t steps = 1 + ((series->last.time - series->base) >> series->shift);
    double range = (double)series->max - (double)series->min;
    int64_t peak = series->peaks[0];
    char text[3 * WIDTH + 1];
    char *end = text;
    for (size_t column = 0; column < WIDTH; column++) {
        bool any = false;
        for (size_t step = column * steps / WIDTH; step < (column + 1) * steps / WIDTH; step++) {
            if (series->seen[step] && (!any || series->peaks[step] > peak))
                peak = series->peaks[step];
            any |= series->seen[step];
        }
        double height = range > 0 ? ((double)peak - (double)series->min) / range : 0;
        end = stpcpy(end, (report->unicode ? blocks : digits)[(int)(height * (LEVELS - 0.01))]);
    }
    vmt_put_text(report->sheet, NULL, "over time", -WIDTH, text);
    vmt_begin_table(report->sheet, "peaks");
    for (uint64_t step = 0; step < STEPS; step++) {
        if (!series->seen[step])
            continue;
        vmt_begin_table(report->sheet, NULL);
        vmt_put_member(report->sheet, "time", series->base + (step << series->shift));
        vmt_put_signed(report->sheet, "value", NULL, 0, series->peaks[step]);
        vmt_end(report->sheet);
    }
    vmt_end(report->sheet);
}

static void put_series(const struct vmt_report *report, const struct series *series)
{
    struct vmt_sheet *sheet = report->sheet;
    vmt_begin_row(sheet);
    vmt_put_signed(sheet, "first", "first", 13, series->first.value);
    vmt_put_signed(sheet, "last", "last", 13, series->last.value);
    vmt_put_signed(sheet, "min", "min", 13, series->min);
    vmt_put_signed(sheet, "max", "max", 13, series->max);
    vmt_put_member(sheet, "count", series->count);
    vmt_put_member(sheet, "first_ns", series->first.time);
    vmt_put_member(sheet, "last_ns", series->last.time);
    put_course(report, series);
    vmt_put_label(report, "name", "counter", VMT_REST, series->first.name);
    vmt_put_context(report, series->first.track, true);
    vmt_end(sheet);
}

bool vmt_report_counters(struct vmt_report *report)
{
    struct collector collector = {0};
    size_t limit = vmt_report_limit(report, 50);
    bool read =
        vmt_report_read(report, &(struct vmt_observer){.data = &collector, .counter = see_counter});
    if (read) {
        vmt_begin_table(vmt_report_begin(report), "counters");
        for (size_t at = 0; at < collector.all.count && at < limit; at++)
            put_series(report, &collector.all.at[at]);
        vmt_report_end_table(report, limit, collector.all.count, "No counter was recorded.");
        vmt_sheet_close(report->sheet);
    }
    free(collector.all.at);
    free(collector.numbers.slots);
    return read;
}
