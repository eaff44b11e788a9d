/*
 * A line's self time includes the native code that it ran, but no script function, collection or
 * compile. Its total counts a sample once, however often the line is on the stack.
 */
#include "output/report_lines.h"

#include "format/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { NEARBY = 3, MAX_COLUMNS = 400 };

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
    char *path;
    bool several_paths;
};

struct collector {
    const struct vmt_report *report;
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
        const char *text = vmt_tree_text(&collector->report->profile->tree, label);
        function->label = label;
        function->match = vmt_label_matches(text, collector->report->argument) ? WANTED : UNWANTED;
    }
    return function->match == WANTED ? function : NULL;
}

static void count(struct tally *tally, uint64_t sample, uint64_t weight, bool innermost)
{
    vmt_add(&tally->self, innermost ? weight : 0);
    vmt_add(&tally->total, tally->sample == sample ? 0 : weight);
    tally->sample = sample;
}

static void take_lines(struct collector *collector, const struct vmt_record *record, uint32_t node)
{
    const struct vmt_tree *tree = &collector->report->profile->tree;
    const uint8_t *next = (const uint8_t *)record->text, *end = next + record->count;
    uint32_t path[VMT_MAX_DEPTH];
    uint32_t depth = vmt_tree_path(tree, node, path);
    while (depth && tree->labels.at[tree->nodes.at[path[depth - 1]].label].kind == VMT_KIND_NATIVE)
        depth--;
    collector->samples++;
    for (uint32_t at = 0; at < depth; at++) {
        uint32_t label = tree->nodes.at[path[at]].label;
        uint64_t number = 0;
        if (tree->labels.at[label].kind != VMT_KIND_FUNCTION)
            continue;
        next = next ? vmt_get_varint(next, end, &number) : NULL;
        struct function *function = wanted(collector, label);
        if (!function)
            continue;
        struct line line = {.label = label, .number = number <= INT32_MAX ? (uint32_t)number : 0};
        uint32_t place = vmt_map_number(&collector->line_numbers, line.number, label);
        if (place == collector->lines.count)
            *VMT_APPEND(collector->lines) = line;
        uint64_t weight = record->as.sample.weight;
        count(&collector->lines.at[place].time, collector->samples, weight, at == depth - 1);
        count(&function->time, collector->samples, weight, at == depth - 1);
    }
}

static void take_source(struct collector *collector, const struct vmt_record *record,
                        const struct vmt_reader *reader)
{
    struct vmt_text name = vmt_reader_label(reader, record->as.source.function.label);
    struct vmt_text path = vmt_reader_label(reader, record->as.source.path.label);
    struct function *function =
        wanted(collector, vmt_tree_label(&collector->report->profile->tree, VMT_KIND_FUNCTION,
                                         name.text, name.length));
    if (function && !function->path)
        function->path = vmt_copy_text(path.text, path.length);
    else if (function && strcmp(function->path, path.text) != 0)
        function->several_paths = true;
}

static void on_record(void *data, const struct vmt_record *record, const struct vmt_reader *reader,
                      uint32_t node)
{
    if (record->type == VMT_LINES && node)
        take_lines(data, record, node);
    else if (record->type == VMT_SOURCE)
        take_source(data, record, reader);
}

/* A file that is read from its start, one line at a time. */
struct source {
    FILE *file;
    uint32_t number; /* of `text` */
    char text[MAX_COLUMNS + 1];
};

/* Returns a remark on the file, or NULL. The recording names it, so it may be anything. */
static const char *open_source(struct source *source, const struct function *function,
                               const struct vmt_profile *profile)
{
    struct stat status;
    *source = (struct source){0};
    if (!function->path)
        return "its source is not a file";
    if (stat(function->path, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    source->file = fopen(function->path, "r");
    if (!source->file)
        return strerror(errno);
    if (function->several_paths)
        return "other files have a function with this label, and their lines are added in";
    return (uint64_t)status.st_mtime > (profile->origin + profile->end) / 1000000000
               ? "it has changed since the recording"
               : NULL;
}

static const char *source_line(struct source *source, uint32_t number)
{
    while (source->file && source->number < number) {
        size_t length = 0;
        int byte;
        while ((byte = getc(source->file)) != EOF && byte != '\n') {
            for (size_t spaces = byte == '\t' ? 4 - length % 4 : 1;
                 spaces > 0 && byte != '\r' && length < MAX_COLUMNS; spaces--)
                source->text[length++] = (char)(byte == '\t' ? ' ' : byte);
        }
        source->text[length] = '\0';
        source->number = byte == EOF && length == 0 ? UINT32_MAX : source->number + 1;
    }
    return number && source->number == number ? source->text : "";
}

static void write_row(const struct vmt_report *report, struct source *source, uint32_t number,
                      const struct tally *time, uint64_t whole)
{
    for (int column = 0; column < 2; column++) {
        uint64_t value = !time ? 0 : column ? time->total : time->self;
        fprintf(report->out, "%10s %6s ", value ? vmt_duration(value).text : "",
                value ? vmt_percent((double)value, (double)whole).text : "");
    }
    if (number)
        fprintf(report->out, "%6" PRIu32 "  ", number);
    vmt_write_text(report->out, VMT_AS_TERMINAL,
                   number ? source_line(source, number) : "     ?  (no line is known)");
    putc('\n', report->out);
}

/* Shows the function's head, each line with time, and what lies just before those. */
static void write_text(const struct vmt_report *report, const struct function *function,
                       const struct line *line, const struct line *end, struct source *source)
{
    uint32_t next = vmt_label_place(vmt_tree_text(&report->profile->tree, function->label)).line;
    fprintf(report->out, "%10s %6s %10s %6s %6s\n", "self", "", "total", "", "line");
    if (source->file && next && line->number > next)
        write_row(report, source, next++, NULL, 0);
    for (; line < end; line++) {
        if (source->file && line->number > next + 2 * NEARBY) {
            if (next)
                fprintf(report->out, "%42s\n", "...");
            next = line->number - NEARBY;
        }
        for (next += !next; source->file && next < line->number; next++)
            write_row(report, source, next, NULL, 0);
        write_row(report, source, line->number, &line->time, function->time.total);
        next = line->number ? line->number + 1 : next;
    }
}

static void write_json(const struct vmt_report *report, const struct function *function,
                       const struct line *first, const struct line *end, struct source *source)
{
    FILE *out = report->out;
    fprintf(out, ",\"self_ns\":%" PRIu64 ",\"total_ns\":%" PRIu64 ",\"lines\":[",
            function->time.self, function->time.total);
    for (const struct line *line = first; line < end; line++) {
        vmt_report_next(report, (size_t)(line - first));
        fprintf(out,
                "{\"line\":%" PRIu32 ",\"self_ns\":%" PRIu64 ",\"total_ns\":%" PRIu64 ",\"text\":",
                line->number, line->time.self, line->time.total);
        vmt_write_json(out, source_line(source, line->number));
        putc('}', out);
    }
    fputs("]}", out);
}

static void write_function(const struct collector *collector, const struct function *function,
                           size_t index)
{
    const struct vmt_report *report = collector->report;
    const struct line *first = collector->lines.at;
    while (first->label != function->label)
        first++;
    const struct line *end = first;
    while (end < collector->lines.at + collector->lines.count && end->label == function->label)
        end++;
    struct source source;
    const char *remark = open_source(&source, function, report->profile);
    if (report->json) {
        vmt_report_next(report, index);
        vmt_report_label(report, "{\"name\":", function->label);
        fputs(",\"path\":", report->out);
        vmt_write_json(report->out, function->path ? function->path : "");
        fputs(",\"remark\":", report->out);
        vmt_write_json(report->out, remark ? remark : "");
        write_json(report, function, first, end, &source);
    } else {
        vmt_report_label(report, index ? "\n" : "", function->label);
        fprintf(report->out, ": %s%s", vmt_duration(function->time.total).text,
                function->path ? ", in " : "");
        vmt_write_text(report->out, VMT_AS_TERMINAL, function->path ? function->path : "");
        fprintf(report->out, remark ? " (%s)\n" : "%s\n", remark ? remark : "");
        write_text(report, function, first, end, &source);
    }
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
    const struct vmt_report *report = collector->report;
    struct function *functions = collector->functions.at;
    qsort(collector->lines.at, collector->lines.count, sizeof(struct line), by_place);
    qsort(functions, collector->functions.count, sizeof *functions, by_total);
    size_t limit = vmt_report_limit(report, 10);
    size_t found = 0;
    vmt_report_begin(report);
    if (report->json)
        vmt_report_list(report, "functions");
    for (; found < collector->functions.count && functions[found].time.total; found++)
        if (found < limit)
            write_function(collector, &functions[found], found);
    fputs(report->json ? "]" : "", report->out);
    vmt_report_omitted(report, limit, found);
    vmt_report_end(report);
}

bool vmt_report_lines(struct vmt_report *report)
{
    struct collector collector = {.report = report};
    bool read =
        vmt_report_read(report, &(struct vmt_observer){.data = &collector, .record = on_record});
    if (read && collector.lines.count > 0)
        write_functions(&collector);
    else if (read && collector.samples > 0)
        report->problem = "no script function with samples matches";
    else if (read)
        report->problem = "no sample has lines; record with --lines to see those of";
    for (size_t at = 0; at < collector.functions.count; at++)
        free(collector.functions.at[at].path);
    free(collector.functions.at);
    free(collector.lines.at);
    free(collector.line_numbers.slots);
    return read && !report->problem;
}
