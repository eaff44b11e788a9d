#include "output/export/firefox_tables.h"

#include "output/export/columns.h"
#include "output/summary.h"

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

static const struct {
    const char *type, *label;
    bool on_timeline;
    struct field {
        const char *key, *label, *format;
    } fields[5];
} marker_types[] = {
    {"Pause",
     "{marker.data.reason}",
     true,
     {{"reason", "Reason", "unique-string"},
      {"zone", "Zone", "integer"},
      {"before", "Heap before", "bytes"},
      {"after", "Heap after", "bytes"}}},
    {"Phase",
     "zone {marker.data.zone}",
     false,
     {{"zone", "Zone", "integer"}, {"runs", "Runs in the", "string"}}},
    {"Compile",
     "{marker.data.source}",
     false,
     {{"source", "Source", "unique-string"}, {"status", "Status", "integer"}}},
    {"Task",
     "task {marker.data.number}",
     true,
     {{"number", "Task", "integer"},
      {"queued", "Queued for", "duration"},
      {"parent", "Scheduled by task", "integer"},
      {"state", "State", "string"}}},
    {"Mark", "{marker.data.text}", true, {{"text", "Text", "string"}}},
    {"Loss", "records lost", true, {{0}}},
};

static void write_marker_types(struct vmt_json *json)
{
    for (size_t at = 0; at < sizeof marker_types / sizeof *marker_types; at++) {
        vmt_json(
            json,
            "\n{name:'%s' tableLabel:'%s' chartLabel:'%s' display:['marker-chart' 'marker-table'",
            marker_types[at].type, marker_types[at].label, marker_types[at].label);
        if (marker_types[at].on_timeline)
            vmt_json(json, "'timeline-overview'");
        vmt_json(json, "] fields:[");
        for (const struct field *field = marker_types[at].fields; field->key; field++)
            vmt_json(json, "{key:'%s' label:'%s' format:'%s'}", field->key, field->label,
                     field->format);
        vmt_json(json, "]}");
    }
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

void vmt_firefox_meta(struct vmt_json *json, const struct vmt_profile *profile, const char *title)
{
    vmt_json(json,
             "meta:{version:32 preprocessedProfileVersion:63 processType:0 stackwalk:0 "
             "symbolicated:true symbolicationNotSupported:true sourceCodeIsNotOnSearchfox:true "
             "keepProfileThreadOrder:true importedFrom:'vmtap' interval:%s startTime:%s "
             "sampleUnits:{time:'ms' eventDelay:'ms' threadCPUDelta:'ns'}\ncategories:[",
             vmt_decimal(shortest_interval(profile), 6).text, vmt_decimal(profile->origin, 6).text);
    for (size_t at = 0; at < sizeof categories / sizeof *categories; at++)
        vmt_json(json, "{name:'%s' color:'%s' subcategories:['Other']}", categories[at].name,
                 categories[at].color);
    vmt_json(json, "]\nmarkerSchema:[");
    write_marker_types(json);
    char *clocks = vmt_describe_clocks(profile);
    char *losses = vmt_export_losses(profile);
    vmt_json(json,
             "]\nextra:[{label:'Recording' entries:[{label:'Losses' format:'string' value:'%s'} "
             "{label:'Clock' format:'string' value:'%s'}]}] product:'%s'}\n",
             losses ? losses : "None.", clocks ? clocks : "None.", title);
    free(clocks);
    free(losses);
}

/* A function has one frame, with the same number. */
struct function {
    uint32_t label, line, column;
    uint32_t source; /* counted from 1, or 0 */
    enum vmt_kind kind;
};

struct tables {
    VMT_ARRAY(struct function) functions;
    struct vmt_interner files;
};

static void write_stacks(struct vmt_json *json, const struct vmt_tree *tree, struct tables *tables)
{
    struct vmt_map numbers = {0};
    vmt_json(json, "stackTable:{frame:[");
    for (size_t node = 1; node < tree->nodes.count; node++) {
        uint32_t label = tree->nodes.at[node].label;
        uint32_t number = vmt_map_number(&numbers, label, 0);
        vmt_json(json, "%u", number);
        if (number < tables->functions.count)
            continue;
        struct vmt_place place = vmt_tree_place(tree, label);
        uint32_t source =
            place.file_length ? vmt_intern(&tables->files, place.file, place.file_length) + 1 : 0;
        *VMT_APPEND(tables->functions) =
            (struct function){label, place.line, place.column, source, tree->labels.at[label].kind};
    }
    free(numbers.slots);
    vmt_json(json, "]\nprefix:[");
    for (size_t node = 1; node < tree->nodes.count; node++)
        vmt_json(json, "%s", vmt_firefox_index(tree->nodes.at[node].parent).text);
    vmt_json(json, "] length:%zu}\n", tree->nodes.count - 1);
}

enum property { NUMBER, CATEGORY, NAME, IS_SCRIPT, IS_MARKER, SOURCE, LINE, COLUMN };

static void write_property(struct vmt_json *json, const struct tables *tables, const char *key,
                           enum property property)
{
    vmt_json(json, "%s:[", key);
    for (uint32_t at = 0; at < tables->functions.count; at++) {
        const struct function *function = &tables->functions.at[at];
        bool script = function->kind == VMT_KIND_FUNCTION;
        const uint32_t values[] = {[NUMBER] = at,
                                   [CATEGORY] = function->kind,
                                   [NAME] = VMT_FIREFOX_LABELS + function->label,
                                   [IS_SCRIPT] = script,
                                   [IS_MARKER] = !script && function->kind != VMT_KIND_NATIVE,
                                   [SOURCE] = function->source,
                                   [LINE] = function->line,
                                   [COLUMN] = function->column};
        if (property == IS_SCRIPT || property == IS_MARKER)
            vmt_json(json, "%s", vmt_json_truth(values[property]));
        else if (property >= SOURCE && !values[property])
            vmt_json(json, "null");
        else
            vmt_json(json, "%u", values[property] - (property == SOURCE));
    }
    vmt_json(json, "]\n");
}

static void write_functions(struct vmt_json *json, const struct tables *tables)
{
    size_t count = tables->functions.count;
    vmt_json(json, "frameTable:{");
    write_property(json, tables, "func", NUMBER);
    write_property(json, tables, "category", CATEGORY);
    vmt_column_repeat(json, "subcategory", "0", count);
    vmt_column_repeat(json, "address", "-1", count);
    vmt_column_repeat(json, "inlineDepth", "0", count);
    vmt_column_repeat(json, "nativeSymbol", "null", count);
    vmt_column_repeat(json, "innerWindowID", "0", count);
    vmt_column_repeat(json, "line", "null", count);
    vmt_column_repeat(json, "column", "null", count);
    vmt_json(json, "length:%zu}\nfuncTable:{", count);
    write_property(json, tables, "name", NAME);
    write_property(json, tables, "isJS", IS_SCRIPT);
    write_property(json, tables, "relevantForJS", IS_MARKER);
    write_property(json, tables, "source", SOURCE);
    write_property(json, tables, "lineNumber", LINE);
    write_property(json, tables, "columnNumber", COLUMN);
    vmt_column_repeat(json, "resource", "-1", count);
    vmt_json(json, "length:%zu}\n", count);
}

static void write_sources(struct vmt_json *json, size_t count, size_t first_string)
{
    vmt_json(json, "sources:{filename:[");
    for (size_t at = 0; at < count; at++)
        vmt_json(json, "%zu", first_string + at);
    vmt_json(json, "]\n");
    vmt_column_repeat(json, "id", "null", count);
    vmt_column_repeat(json, "startLine", "1", count);
    vmt_column_repeat(json, "startColumn", "1", count);
    vmt_column_repeat(json, "sourceMapURL", "null", count);
    vmt_json(json, "length:%zu}\n", count);
}

void vmt_firefox_shared(struct vmt_json *json, const struct vmt_tree *tree)
{
    struct tables tables = {0};
    vmt_json(json, "shared:{");
    write_stacks(json, tree, &tables);
    write_functions(json, &tables);
    write_sources(json, tables.files.texts.count, VMT_FIREFOX_LABELS + tree->labels.count);
    vmt_json(json, "resourceTable:{lib:[] name:[] host:[] type:[] length:0}\n"
                   "nativeSymbols:{libIndex:[] address:[] name:[] functionSize:[] length:0}\n"
                   "stringArray:['GC pause' 'Compile' 'Records lost'");
    for (uint32_t label = 0; label < tree->labels.count; label++)
        vmt_json(json, "\n'%s'", vmt_tree_text(tree, label));
    for (size_t at = 0; at < tables.files.texts.count; at++)
        vmt_json(json, "\n'%s'", tables.files.texts.at[at].text);
    vmt_json(json, "]}\n");
    free(tables.functions.at);
    vmt_interner_clear(&tables.files);
}
