/* Each counter's range, and its course over time. */
#include "output/report.h"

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

static void write_json(const struct vmt_report *report, const struct series *series)
{
    vmt_report_label(report, "{\"name\":", series->first.name);
    vmt_report_context(report, ",\"context\":", series->first.track);
    fprintf(report->out,
            ",\"count\":%" PRIu64 ",\"first\":%" PRId64 ",\"last\":%" PRId64 ",\"min\":%" PRId64
            ",\"max\":%" PRId64 ",\"first_ns\":%" PRIu64 ",\"last_ns\":%" PRIu64 ",\"peaks\":[",
            series->count, series->first.value, series->last.value, series->min, series->max,
            series->first.time, series->last.time);
    for (uint64_t step = 0; step < STEPS; step++)
        if (series->seen[step])
            fprintf(report->out, "%s[%" PRIu64 ",%" PRId64 "]", step ? "," : "",
                    series->base + (step << series->shift), series->peaks[step]);
    fputs("]}", report->out);
}

static void write_value(FILE *out, int64_t value)
{
    char text[sizeof(struct vmt_figure) + 1];
    snprintf(text, sizeof text, "%s%s", value < 0 ? "-" : "",
             vmt_count(value < 0 ? 0 - (uint64_t)value : (uint64_t)value).text);
    fprintf(out, "%13s ", text);
}

static void write_text(const struct vmt_report *report, const struct series *series)
{
    enum { WIDTH = 16, LEVELS = 8 };
    static const char *const blocks[LEVELS] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                               "\u2585", "\u2586", "\u2587", "\u2588"};
    static const char *const digits[LEVELS] = {"0", "1", "2", "3", "4", "5", "6", "7"};
    size_t steps = 1 + ((series->last.time - series->base) >> series->shift);
    double range = (double)series->max - (double)series->min;
    int64_t peak = series->peaks[0];
    write_value(report->out, series->first.value);
    write_value(report->out, series->last.value);
    write_value(report->out, series->min);
    write_value(report->out, series->max);
    putc(' ', report->out);
    for (size_t column = 0; column < WIDTH; column++) {
        bool any = false;
        for (size_t step = column * steps / WIDTH; step < (column + 1) * steps / WIDTH; step++) {
            if (series->seen[step] && (!any || series->peaks[step] > peak))
                peak = series->peaks[step];
            any |= series->seen[step];
        }
        double height = range > 0 ? ((double)peak - (double)series->min) / range : 0;
        fputs((report->unicode ? blocks : digits)[(int)(height * (LEVELS - 0.01))], report->out);
    }
    vmt_report_label(report, "  ", series->first.name);
    vmt_report_context(report, " ", series->first.track);
    putc('\n', report->out);
}

bool vmt_report_counters(struct vmt_report *report)
{
    struct collector collector = {0};
    size_t limit = vmt_report_limit(report, 50);
    bool read =
        vmt_report_read(report, &(struct vmt_observer){.data = &collector, .counter = see_counter});
    if (read) {
        vmt_report_begin(report);
        if (report->json)
            vmt_report_list(report, "counters");
        else if (collector.all.count)
            fprintf(report->out, "%13s %13s %13s %13s  %-16s  counter\n", "first", "last", "min",
                    "max", "over time");
        else
            fputs("No counter was recorded.\n", report->out);
        for (size_t at = 0; at < collector.all.count && at < limit; at++) {
            if (report->json)
                vmt_report_next(report, at);
            (report->json ? write_json : write_text)(report, &collector.all.at[at]);
        }
        fputs(report->json ? "]" : "", report->out);
        vmt_report_omitted(report, limit, collector.all.count);
        vmt_report_end(report);
    }
    free(collector.all.at);
    free(collector.numbers.slots);
    return read;
}
