/*
 * A line's self time includes the native code that it ran, but no script function, collection or
 * compile. Its total counts a sample once, however often the line is on the stack.
 */
#include "output/report/report.h"

#include "output/source.h"

enum { NEARBY = 3 };

struct tally {
    uint64_t self, total;
    uint64_t sample; /* the last that was added to the total */
};

struct line {
    uint32_t label, number; /* 0 stands for a line that is not known */
    struct tally time;
};

struct function {
    uint32_t label;
    enum { UNTRIED, WANTED, UNWANTED } match;
    struct tally time;
    struct vmt_source_place source;
};

struct collector {
    struct vmt_report *report;
    VMT_ARRAY(struct function) functions; /* by label */
    VMT_ARRAY(struct line) lines;
    struct vmt_map line_numbers;
    uint64_t samples;
};

static struct function *wanted(struct collector *collector, uint32_t label)
{
    if (label >= collector->functions.count)
        VMT_EXTEND(collector->functions, label + 1);
    struct function *function = &collector->functions.at[label];
    if (function->match == UNTRIED) {
        const struct vmt_tree *tree = &collector->report->profile->tree;
        function->label = label;
        function->match =
            vmt_tree_matches(tree, label, collector->report->argument) ? WANTED : UNWANTED;
    }
    return function->match == WANTED ? function : NULL;
}

static void count(struct tally *tally, uint64_t sample, uint64_t weight, bool innermost)
{
    vmt_add(&tally->self, innermost ? weight : 0);
    vmt_add(&tally->total, tally->sample == sample ? 0 : weight);
    tally->sample = sample;
}

static void see_lines(void *data, const struct vmt_lines *lines)
{
    struct collector *collector = data;
    uint64_t weight = vmt_span_value(&lines->span, vmt_report_time(collector->report));
    collector->samples++;
    for (size_t at = 0; at < lines->count; at++) {
        struct line line = {.label = lines->at[at].label, .number = lines->at[at].number};
        struct function *function = wanted(collector, line.label);
        bool innermost = lines->innermost && at == lines->count - 1;
        if (!function)
            continue;
        uint32_t place = vmt_map_number(&collector->line_numbers, line.number, line.label);
        if (place == collector->lines.count)
            *VMT_APPEND(collector->lines) = line;
        count(&collector->lines.at[place].time, collector->samples, weight, innermost);
        count(&function->time, collector->samples, weight, innermost);
    }
}

static void see_source(void *data, uint32_t label, const char *path)
{
    struct function *function = wanted(data, label);
    if (function)
        vmt_source_place_add(&function->source, path);
}

static void put_tally(struct vmt_sheet *sheet, const char *key, const char *heading, uint64_t time,
                      uint64_t whole)
{
    vmt_put_member(sheet, key, time);
    vmt_put_text(sheet, NULL, heading, 10, time ? vmt_duration(time).text : "");
    vmt_put_text(sheet, NULL, "", 6, time ? vmt_percent((double)time, (double)whole).text : "");
}

static struct vmt_figure show_line(uint64_t number)
{
    return number ? vmt_id(number) : (struct vmt_figure){"?"};
}

static void put_line(const struct vmt_report *report, struct vmt_source_text *source,
                     const struct line *line, uint64_t whole)
{
    struct vmt_sheet *sheet = report->sheet;
    vmt_begin_row(sheet);
    put_tally(sheet, "self_ns", "self", line->time.self, whole);
    put_tally(sheet, "total_ns", "total", line->time.total, whole);
    vmt_put_number(sheet, "line", "line", 6, show_line, line->number);
    vmt_put_text(sheet, "text", "  ", VMT_PROSE, vmt_source_line(source, line->number));
    if (!line->number)
        vmt_put_words(sheet, "(no line is known)");
    vmt_end(sheet);
}

/* Around the lines with time, the text has the function's head and what lies just before each. */
static void put_lines(const struct vmt_report *report, const struct function *function,
                      const struct line *line, const struct line *end,
                      struct vmt_source_text *source)
{
    uint32_t next = vmt_label_place(vmt_tree_text(&report->profile->tree, function->label)).line;
    bool around = source->file && !report->json;
    vmt_begin_table(report->sheet, "lines");
    if (around && next && line->number > next)
        put_line(report, source, &(struct line){.number = next++}, 0);
    for (; line < end; line++) {
        if (around && line->number > next + 2 * NEARBY) {
            if (next)
                vmt_put_words(report->sheet, "%42s\n", "...");
            next = line->number - NEARBY;
        }
        for (next += !next; around && next < line->number; next++)
            put_line(report, source, &(struct line){.number = next}, 0);
        put_line(report, source, line, function->time.total);
        next = line->number ? line->number + 1 : next;
    }
    vmt_end(report->sheet);
}

static void put_function(const struct collector *collector, const struct function *function)
{
    const struct vmt_report *report = collector->report;
    struct vmt_sheet *sheet = report->sheet;
    const struct line *first = collector->lines.at;
    while (first->label != function->label)
        first++;
    const struct line *end = first;
    while (end < collector->lines.at + collector->lines.count && end->label == function->label)
        end++;
    struct vmt_source_text source;
    const char *remark = vmt_source_open(&source, &function->source, report->profile);
    vmt_begin_row(sheet);
    vmt_put_label(report, "name", "", VMT_PROSE, function->label);
    vmt_put_member(sheet, "self_ns", function->time.self);
    vmt_put_number(sheet, "total_ns", ": ", VMT_PROSE, vmt_duration, function->time.total);
    vmt_put_text(sheet, "path", function->source.path ? ", in " : NULL, VMT_PROSE,
                 function->source.path ? function->source.path : "");
    vmt_put_text(sheet, "remark", remark ? " (" : NULL, VMT_PROSE, remark ? remark : "");
    vmt_put_words(sheet, "%s\n", remark ? ")" : "");
    put_lines(report, function, first, end, &source);
    vmt_end(sheet);
    if (source.file)
        fclose(source.file);
}

static int by_place(const void *left, const void *right)
{
    const struct line *one = left, *other = right;
    int order = vmt_compare(one->label, other->label);
    return order ? order : vmt_compare(one->number, other->number);
}

static int by_total(const void *left, const void *right)
{
    const struct function *one = left, *other = right;
    int order = vmt_compare(other->time.total, one->time.total);
    return order ? order : vmt_compare(one->label, other->label);
}

static void write_functions(struct collector *collector)
{
    struct vmt_report *report = collector->report;
    struct function *functions = collector->functions.at;
    qsort(collector->lines.at, collector->lines.count, sizeof(struct line), by_place);
    qsort(functions, collector->functions.count, sizeof *functions, by_total);
    size_t limit = vmt_report_limit(report, 10);
    size_t found = 0;
    vmt_begin_table(vmt_report_begin(report), "functions");
    for (; found < collector->functions.count && functions[found].time.total; found++) {
        if (found >= limit)
            continue;
        vmt_put_words(report->sheet, "%s", found ? "\n" : "");
        put_function(collector, &functions[found]);
    }
    vmt_report_end_table(report, limit, found, "No line has any of that time.");
    vmt_sheet_close(report->sheet);
}

bool vmt_report_lines(struct vmt_report *report)
{
    struct collector collector = {.report = report};
    bool read = vmt_report_read(
        report,
        &(struct vmt_observer){.data = &collector, .lines = see_lines, .source = see_source});
    if (read && collector.lines.count > 0)
        write_functions(&collector);
    else if (read && collector.samples > 0)
        report->problem = "no script function with samples matches";
    else if (read)
        report->problem = "no sample has lines; record with --lines to see those of";
    for (size_t at = 0; at < collector.functions.count; at++)
        free(collector.functions.at[at].source.path);
    free(collector.functions.at);
    free(collector.lines.at);
    free(collector.line_numbers.slots);
    return read && !report->problem;
}
