#include "output/export/firefox_tables.h"

#include "output/export/columns.h"
#include "output/export/common.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct {
    const char *name, *color;
} categories[] = {
    [VMT_KIND_FUNCTION] = {"Script", "yellow"},
    [VMT_KIND_GAP] = {"Other", "grey"},
    [VMT_KIND_GC] = {"GC", "orange"},
    [VMT_KIND_COMPILE] = {"Compile", "purple"},
    [VMT_KIND_NATIVE] = {"Native", "lightblue"},
    [VMT_FIREFOX_TASK] = {"Task", "blue"},
    [VMT_FIREFOX_MARK] = {"Mark", "green"},
};

#define FIELD(key, label, format)                                                                  \
    "{\"key\":\"" key "\",\"label\":\"" label "\",\"format\":\"" format "\"}"

static const struct {
    const char *type, *label;
    bool on_timeline;
    const char *fields[5];
} marker_types[] = {
    {"Pause",
     "{marker.data.reason}",
     true,
     {FIELD("reason", "Reason", "unique-string"), FIELD("zone", "Zone", "integer"),
      FIELD("before", "Heap before", "bytes"), FIELD("after", "Heap after", "bytes")}},
    {"Phase",
     "zone {marker.data.zone}",
     false,
     {FIELD("zone", "Zone", "integer"), FIELD("runs", "Runs in the", "string")}},
    {"Compile",
     "{marker.data.source}",
     false,
     {FIELD("source", "Source", "unique-string"), FIELD("status", "Status", "integer")}},
    {"Task",
     "task {marker.data.number}",
     true,
     {FIELD("number", "Task", "integer"), FIELD("queued", "Queued for", "duration"),
      FIELD("parent", "Scheduled by task", "integer"), FIELD("state", "State", "string")}},
    {"Mark", "{marker.data.text}", true, {FIELD("text", "Text", "string")}},
    {"Loss", "records lost", true, {NULL}},
};

static void write_marker_types(FILE *out)
{
    fputs("\"markerSchema\":[", out);
    for (size_t at = 0; at < sizeof marker_types / sizeof *marker_types; at++) {
        fprintf(out,
                "%s\n{\"name\":\"%s\",\"tableLabel\":\"%s\",\"chartLabel\":\"%s\","
                "\"display\":[\"marker-chart\",\"marker-table\"%s],\"fields\":[",
                at ? "," : "", marker_types[at].type, marker_types[at].label,
                marker_types[at].label,
                marker_types[at].on_timeline ? ",\"timeline-overview\"" : "");
        for (size_t field = 0; marker_types[at].fields[field]; field++)
            fprintf(out, "%s%s", field ? "," : "", marker_types[at].fields[field]);
        fputs("]}", out);
    }
    fputs("],\n", out);
}

/* The viewer draws a thread's last sample this wide. */
static uint64_t shortest_interval(const struct vmt_profile *profile)
{
    uint64_t shortest = 1000000;
    for (size_t at = 0; at < profile->processes.count; at++) {
        const struct vmt_process *process = &profile->processes.at[at];
        uint64_t interval = process->mode & VMT_MODE_TRACE ? 1000 : process->interval;
        if (interval > 0 && interval < shortest)
            shortest = interval;
    }
    return shortest;
}

void vmt_firefox_meta(FILE *out, const struct vmt_profile *profile, const char *title)
{
    fprintf(out,
            "\"meta\":{\"version\":32,\"preprocessedProfileVersion\":63,\"processType\":0,"
            "\"stackwalk\":0,\"symbolicated\":true,\"symbolicationNotSupported\":true,"
            "\"sourceCodeIsNotOnSearchfox\":true,\"keepProfileThreadOrder\":true,"
            "\"importedFrom\":\"vmtap\",\"interval\":%s,\"startTime\":%s,"
            "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},\n",
            vmt_export_decimal(shortest_interval(profile), 6).text,
            vmt_export_decimal(profile->origin, 6).text);
    fputs("\"categories\":[", out);
    for (size_t at = 0; at < sizeof categories / sizeof *categories; at++)
        fprintf(out, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
                at ? "," : "", categories[at].name, categories[at].color);
    fputs("],\n", out);
    write_marker_types(out);
    char *losses = vmt_export_losses(profile);
    fprintf(out,
            "\"extra\":[{\"label\":\"Recording\",\"entries\":[{\"label\":\"Losses\","
            "\"format\":\"string\",\"value\":\"%s\"}]}],\"product\":",
            losses ? losses : "None.");
    free(losses);
    vmt_write_json(out, title);
    fputs("},\n", out);
}

/* A function has one frame, with the same number. */
struct function {
    uint32_t label, line;
    uint32_t source; /* counted from 1, or 0 */
    enum vmt_kind kind;
};

struct tables {
    VMT_ARRAY(struct function) functions;
    struct vmt_tree files; /* only its labels are used */
};

static void write_stacks(FILE *out, const struct vmt_tree *tree, struct tables *tables)
{
    struct vmt_map numbers = {0};
    fputs("\"stackTable\":{\"frame\":[", out);
    for (size_t node = 1; node < tree->nodes.count; node++) {
        uint32_t label = tree->nodes.at[node].label;
        uint32_t number = vmt_map_number(&numbers, label, 0);
        fprintf(out, "%s%" PRIu32, node > 1 ? "," : "", number);
        if (number < tables->functions.count)
            continue;
        struct vmt_place place = vmt_label_place(vmt_tree_text(tree, label));
        struct function *function = VMT_APPEND(tables->functions);
        *function = (struct function){label, place.line, 0, tree->labels.at[label].kind};
        if (place.file_length > 0)
            function->source =
                vmt_tree_label(&tables->files, VMT_KIND_TEXT, place.file, place.file_length);
    }
    free(numbers.slots);
    fputs("],\n\"prefix\":[", out);
    for (size_t node = 1; node < tree->nodes.count; node++) {
        uint32_t parent = tree->nodes.at[node].parent;
        fprintf(out, "%s%s", node > 1 ? "," : "",
                parent ? vmt_export_decimal(parent - 1, 0).text : "null");
    }
    fprintf(out, "],\"length\":%zu},\n", tree->nodes.count - 1);
}

enum property { NUMBER, CATEGORY, NAME, IS_SCRIPT, IS_MARKER, SOURCE, LINE };

static struct vmt_figure property_of(const struct tables *tables, size_t at, enum property property)
{
    static const struct vmt_figure null = {"null"}, yes = {"true"}, no = {"false"};
    const struct function *function = &tables->functions.at[at];
    switch (property) {
    case NUMBER:
        return vmt_export_decimal(at, 0);
    case CATEGORY:
        return vmt_export_decimal(function->kind, 0);
    case NAME:
        return vmt_export_decimal(VMT_FIREFOX_LABELS + function->label, 0);
    case IS_SCRIPT:
        return function->kind == VMT_KIND_FUNCTION ? yes : no;
    case IS_MARKER:
        return function->kind != VMT_KIND_FUNCTION && function->kind != VMT_KIND_NATIVE ? yes : no;
    case SOURCE:
        return function->source ? vmt_export_decimal(function->source - 1, 0) : null;
    default:
        return function->line ? vmt_export_decimal(function->line, 0) : null;
    }
}

static void write_property(FILE *out, const struct tables *tables, const char *key,
                           enum property property)
{
    fprintf(out, "\"%s\":[", key);
    for (size_t at = 0; at < tables->functions.count; at++)
        fprintf(out, "%s%s", at ? "," : "", property_of(tables, at, property).text);
    fputs("],\n", out);
}

static void write_functions(FILE *out, const struct tables *tables)
{
    size_t count = tables->functions.count;
    fputs("\"frameTable\":{", out);
    write_property(out, tables, "func", NUMBER);
    write_property(out, tables, "category", CATEGORY);
    vmt_column_repeat("subcategory", "0", count, out);
    vmt_column_repeat("address", "-1", count, out);
    vmt_column_repeat("inlineDepth", "0", count, out);
    vmt_column_repeat("nativeSymbol", "null", count, out);
    vmt_column_repeat("innerWindowID", "0", count, out);
    vmt_column_repeat("line", "null", count, out);
    vmt_column_repeat("column", "null", count, out);
    fprintf(out, "\"length\":%zu},\n\"funcTable\":{", count);
    write_property(out, tables, "name", NAME);
    write_property(out, tables, "isJS", IS_SCRIPT);
    write_property(out, tables, "relevantForJS", IS_MARKER);
    write_property(out, tables, "source", SOURCE);
    write_property(out, tables, "lineNumber", LINE);
    vmt_column_repeat("columnNumber", "null", count, out);
    vmt_column_repeat("resource", "-1", count, out);
    fprintf(out, "\"length\":%zu},\n", count);
}

static void write_sources(FILE *out, size_t count, size_t first_string)
{
    fputs("\"sources\":{\"filename\":[", out);
    for (size_t at = 0; at < count; at++)
        fprintf(out, "%s%zu", at ? "," : "", first_string + at);
    fputs("],\n", out);
    vmt_column_repeat("id", "null", count, out);
    vmt_column_repeat("startLine", "1", count, out);
    vmt_column_repeat("startColumn", "1", count, out);
    vmt_column_repeat("sourceMapURL", "null", count, out);
    fprintf(out, "\"length\":%zu},\n", count);
}

static void write_strings(FILE *out, const struct vmt_tree *tree, uint32_t first)
{
    for (uint32_t label = first; label < tree->labels.count; label++) {
        fputs(",\n", out);
        vmt_write_json(out, vmt_tree_text(tree, label));
    }
}

void vmt_firefox_shared(FILE *out, const struct vmt_tree *tree)
{
    struct tables tables = {0};
    vmt_tree_init(&tables.files);
    fputs("\"shared\":{", out);
    write_stacks(out, tree, &tables);
    write_functions(out, &tables);
    write_sources(out, tables.files.labels.count - 1, VMT_FIREFOX_LABELS + tree->labels.count);
    fputs("\"resourceTable\":{\"lib\":[],\"name\":[],\"host\":[],\"type\":[],\"length\":0},\n"
          "\"nativeSymbols\":{\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[],"
          "\"length\":0},\n\"stringArray\":[\"GC pause\",\"Compile\",\"Records lost\"",
          out);
    write_strings(out, tree, 0);
    write_strings(out, &tables.files, 1);
    fputs("]},\n", out);
    free(tables.functions.at);
    vmt_tree_clear(&tables.files);
}
