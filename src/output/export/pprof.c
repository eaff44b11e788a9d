/*
 * pprof's gzipped protocol buffer, with one sample for each stack, context, task and object kind.
 *
 * Messages that follow each other merge, so the profile is written as many small ones.
 */
#include "output/export/pprof.h"

#include "format/label.h"
#include "output/export/common.h"
#include "output/summary.h"

#include "pprof.pb-c.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* Pyroscope's defaults. It refuses a profile above the first two, and cuts deeper stacks. */
enum { MAX_SAMPLES = 16000, MAX_BYTES = 4 << 20, MAX_DEPTH = 1000 };

static const char *const tag_keys[VMT_TAGS] = {"context", "task", "kind"};

/* The names are those that Go's runtime and fleet profilers use. */
static const struct measure {
    const char *name, *unit;
    enum vmt_value value;
} all_measures[] = {
    {"samples", "count", VMT_SAMPLES},
    {"wall", "nanoseconds", VMT_TIME},
    {"cpu", "nanoseconds", VMT_CPU},
    {"wait", "nanoseconds", VMT_WAIT},
    {"calls", "count", VMT_CALLS},
    {"alloc_objects", "count", VMT_OBJECTS},
    {"alloc_space", "bytes", VMT_BYTES},
    {"inuse_objects", "count", VMT_LIVE_OBJECTS},
    {"inuse_space", "bytes", VMT_LIVE_BYTES},
};

static const struct measure unitless = {"samples", "count", VMT_TIME};

enum { MAX_MEASURES = sizeof all_measures / sizeof *all_measures };

struct pprof {
    ProtobufCBuffer sink; /* first, so that its address is the structure's */
    FILE *out;
    z_stream zip;
    const struct vmt_profile *profile;
    const struct measure *measures[MAX_MEASURES];
    size_t measure_count;
    struct vmt_interner strings;
    struct vmt_map function_numbers; /* by label */
    uint64_t written_samples, bytes;
    uint32_t depth;
};

uint32_t vmt_pprof_sample(struct vmt_pprof_sums *sums, uint32_t node, uint32_t context,
                          uint32_t task, uint32_t kind)
{
    uint32_t tags = vmt_map_number(&sums->tag_sets, (uint64_t)context << 32 | task, kind);
    uint32_t at = vmt_map_number(&sums->numbers, tags, node);
    if (at == sums->samples.count)
        *VMT_APPEND(sums->samples) =
            (struct vmt_pprof_sample){.node = node, .tags = {context, task, kind}};
    return at;
}

void vmt_pprof_sums_clear(struct vmt_pprof_sums *sums)
{
    free(sums->samples.at);
    free(sums->tag_sets.slots);
    free(sums->numbers.slots);
}

/* What an export adds up while it reads. */
struct adding {
    struct vmt_profile *profile;
    struct vmt_pprof_sums sums;
};

static struct vmt_values *values_of(struct adding *adding, uint32_t track, uint32_t node,
                                    uint32_t task, uint32_t kind)
{
    uint32_t context = adding->profile->tracks.at[track].context;
    uint32_t name = context == VMT_NO_CONTEXT ? 0 : adding->profile->contexts.at[context].name;
    uint32_t at = vmt_pprof_sample(&adding->sums, node, name, task, kind);
    return &adding->sums.samples.at[at].values;
}

static void on_span(void *data, const struct vmt_span *span)
{
    struct vmt_values *values = values_of(data, span->track, span->node, span->task.name, 0);
    for (enum vmt_value value = VMT_TIME; value <= VMT_WAIT; value++)
        vmt_add(&values->of[value], vmt_span_value(span, value));
    values->of[VMT_SAMPLES] += span->sample;
}

static void on_call(void *data, const struct vmt_call *call)
{
    values_of(data, call->track, call->node, call->task.name, 0)->of[VMT_CALLS]++;
}

static void add_object(struct adding *adding, const struct vmt_allocation *object,
                       enum vmt_value bytes, enum vmt_value objects)
{
    struct vmt_values *values =
        values_of(adding, object->track, object->node, object->task.name, object->kind);
    vmt_add(&values->of[bytes], object->bytes);
    vmt_add(&values->of[objects], object->objects);
}

static void on_allocation(void *data, const struct vmt_allocation *object)
{
    add_object(data, object, VMT_BYTES, VMT_OBJECTS);
}

static void on_live(void *data, const struct vmt_allocation *object)
{
    add_object(data, object, VMT_LIVE_BYTES, VMT_LIVE_OBJECTS);
}

static void compress_bytes(struct pprof *pprof, const uint8_t *bytes, size_t size, int flush)
{
    uint8_t packed[16384];
    pprof->zip.next_in = (Bytef *)bytes;
    pprof->zip.avail_in = (uInt)size;
    do {
        pprof->zip.next_out = packed;
        pprof->zip.avail_out = sizeof packed;
        deflate(&pprof->zip, flush);
        fwrite(packed, 1, sizeof packed - pprof->zip.avail_out, pprof->out);
    } while (pprof->zip.avail_out == 0);
}

static void append(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes)
{
    ((struct pprof *)sink)->bytes += size;
    compress_bytes((struct pprof *)sink, bytes, size, Z_NO_FLUSH);
}

#define WRITE_PART(pprof, ...)                                                                     \
    vmt_pprof__profile__pack_to_buffer(                                                            \
        &(VmtPprof__Profile){PROTOBUF_C_MESSAGE_INIT(&vmt_pprof__profile__descriptor),             \
                             __VA_ARGS__},                                                         \
        &(pprof)->sink)

static int64_t string(struct pprof *pprof, const char *text)
{
    return vmt_intern(&pprof->strings, text, strlen(text));
}

static void write_strings(struct pprof *pprof)
{
    for (size_t at = 0; at < pprof->strings.texts.count; at++) {
        const struct vmt_interned *kept = &pprof->strings.texts.at[at];
        char *text = vmt_escaped(VMT_AS_TERMINAL, kept->text, kept->length);
        WRITE_PART(pprof, .n_strings = 1, .strings = &text);
        free(text);
    }
}

/* A label has one function and one location. Parca wants their ids to count from 1, in order. */
static uint64_t location_of(struct pprof *pprof, uint32_t label)
{
    size_t known = pprof->function_numbers.count;
    uint64_t id = (uint64_t)vmt_map_number(&pprof->function_numbers, label, 0) + 1;
    if (id <= known)
        return id;
    const char *text = vmt_tree_text(&pprof->profile->tree, label);
    struct vmt_place place = vmt_tree_place(&pprof->profile->tree, label);
    VmtPprof__Function function = VMT_PPROF__FUNCTION__INIT;
    function.id = id;
    function.name = string(pprof, text);
    function.file = place.file ? vmt_intern(&pprof->strings, place.file, place.file_length) : 0;
    function.first_line = place.line;

    VmtPprof__Line line = VMT_PPROF__LINE__INIT;
    line.function = function.id;
    line.number = place.line;
    line.column = place.column;
    VmtPprof__Location location = VMT_PPROF__LOCATION__INIT;
    location.id = function.id;
    location.mapping = 1;
    /* Alloy pairs the stacks of two scrapes by their addresses alone. */
    const struct vmt_text *named = &pprof->profile->tree.labels.at[label];
    location.address = vmt_label_hash(named->kind, named->key, named->key_length) & INT64_MAX;
    location.n_lines = 1;
    location.lines = (VmtPprof__Line *[]){&line};

    WRITE_PART(pprof, .n_functions = 1, .functions = (VmtPprof__Function *[]){&function},
               .n_locations = 1, .locations = (VmtPprof__Location *[]){&location});
    return id;
}

static void write_sample(struct pprof *pprof, const struct vmt_pprof_sample *sample)
{
    const struct vmt_tree *tree = &pprof->profile->tree;
    uint64_t locations[VMT_MAX_DEPTH];
    int64_t values[MAX_MEASURES];
    VmtPprof__Tag tags[VMT_TAGS];
    VmtPprof__Tag *tag_list[VMT_TAGS];
    VmtPprof__Sample message = VMT_PPROF__SAMPLE__INIT;
    message.locations = locations;
    message.values = values;
    message.tags = tag_list;

    bool empty = true;
    for (size_t at = 0; at < pprof->measure_count; at++) {
        uint64_t value = sample->values.of[pprof->measures[at]->value];
        values[message.n_values++] = value > INT64_MAX ? INT64_MAX : (int64_t)value;
        empty &= values[at] == 0;
    }
    if (empty)
        return;
    for (uint32_t node = sample->node; node; node = tree->nodes.at[node].parent)
        locations[message.n_locations++] = location_of(pprof, tree->nodes.at[node].label);
    pprof->written_samples++;
    if (message.n_locations > pprof->depth)
        pprof->depth = (uint32_t)message.n_locations;
    for (int tag = 0; tag < VMT_TAGS; tag++) {
        vmt_pprof__tag__init(&tags[tag]);
        tags[tag].key = string(pprof, tag_keys[tag]);
        tags[tag].text = string(pprof, vmt_tree_text(tree, sample->tags[tag]));
        if (tags[tag].text)
            tag_list[message.n_tags++] = &tags[tag];
    }
    WRITE_PART(pprof, .n_samples = 1, .samples = (VmtPprof__Sample *[]){&message});
}

static VmtPprof__Measure measure_message(struct pprof *pprof, const struct measure *measure)
{
    VmtPprof__Measure message = VMT_PPROF__MEASURE__INIT;
    message.name = string(pprof, measure->name);
    message.unit = string(pprof, measure->unit);
    return message;
}

/* Writes the measures of those values, and returns the one that is to open first. */
static const struct measure *write_measures(struct pprof *pprof, unsigned values,
                                            enum vmt_value wanted)
{
    const struct vmt_profile *profile = pprof->profile;
    if (profile->unitless)
        pprof->measures[pprof->measure_count++] = &unitless;
    for (size_t at = 0; at < MAX_MEASURES && !profile->unitless; at++) {
        const struct measure *measure = &all_measures[at];
        if (values & 1U << measure->value)
            pprof->measures[pprof->measure_count++] = measure;
    }
    const struct measure *first = NULL;
    for (size_t at = 0; at < pprof->measure_count; at++) {
        const struct measure *measure = pprof->measures[at];
        VmtPprof__Measure message = measure_message(pprof, measure);
        WRITE_PART(pprof, .n_measures = 1, .measures = (VmtPprof__Measure *[]){&message});
        if (measure->value == wanted || (!first && measure->value == VMT_TIME))
            first = measure;
    }
    return first;
}

static void write_head(struct pprof *pprof, const struct vmt_export *job, unsigned values)
{
    const struct vmt_profile *profile = pprof->profile;
    const struct measure *first = write_measures(pprof, values, job->value);
    VmtPprof__Mapping mapping = VMT_PPROF__MAPPING__INIT;
    mapping.id = 1;
    mapping.has_functions = mapping.has_files = mapping.has_lines = true;
    bool timed = !profile->unitless && (values & 1U << VMT_TIME);
    VmtPprof__Measure period = measure_message(pprof, timed || !first ? &all_measures[1] : first);
    char *losses = vmt_export_losses(profile);
    char *clocks = vmt_describe_clocks(profile);
    char *clock = clocks ? vmt_format("Clock: %s.", clocks) : NULL;
    int64_t comments[3] = {string(pprof, job->title)};
    size_t count = 1;
    if (losses)
        comments[count++] = string(pprof, losses);
    if (clock)
        comments[count++] = string(pprof, clock);
    uint64_t interval =
        profile->processes.count ? profile->processes.at[0].interval & INT64_MAX : 0;
    WRITE_PART(
        pprof, .n_mappings = 1, .mappings = (VmtPprof__Mapping *[]){&mapping}, .n_comments = count,
        .comments = comments, .default_measure = first ? string(pprof, first->name) : 0,
        .period_measure = &period,
        .period = interval && !profile->unitless && job->value < VMT_BYTES ? (int64_t)interval : 1);
    if (!profile->unitless)
        WRITE_PART(pprof, .unix_time = (int64_t)((profile->origin + profile->start) & INT64_MAX),
                   .duration = (int64_t)(profile->end - profile->start));
    free(losses);
    free(clocks);
    free(clock);
}

static void warn_of_limits(const struct pprof *pprof, const struct vmt_export *job)
{
    const char *advice =
        job->source ? "narrow it with --from, --to or --task, or raise -validation.max-profile"
                    : "raise -validation.max-profile";
    if (pprof->written_samples > MAX_SAMPLES)
        job->say("warning: the profile has %s stacks, and Pyroscope refuses more than %s; "
                 "%s-stacktrace-samples",
                 vmt_count(pprof->written_samples).text, vmt_count(MAX_SAMPLES).text, advice);
    if (pprof->bytes > MAX_BYTES)
        job->say(
            "warning: the profile unpacks to %s, and Pyroscope refuses more than %s; %s-size-bytes",
            vmt_size(pprof->bytes).text, vmt_size(MAX_BYTES).text, advice);
    if (pprof->depth > MAX_DEPTH)
        job->say("warning: a stack has %s frames, and Pyroscope cuts it to %s; raise "
                 "-validation.max-profile-stacktrace-depth",
                 vmt_count(pprof->depth).text, vmt_count(MAX_DEPTH).text);
}

void vmt_write_pprof(const struct vmt_export *job, const struct vmt_profile *profile,
                     const struct vmt_pprof_sums *sums, unsigned values)
{
    enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
    struct pprof pprof = {.sink = {append}, .out = job->out, .profile = profile};
    if (deflateInit2(&pprof.zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        vmt_out_of_memory();
    string(&pprof, "");
    write_head(&pprof, job, values);
    for (size_t at = 0; at < sums->samples.count; at++)
        write_sample(&pprof, &sums->samples.at[at]);
    write_strings(&pprof);
    compress_bytes(&pprof, NULL, 0, Z_FINISH);
    deflateEnd(&pprof.zip);
    free(pprof.function_numbers.slots);
    vmt_interner_clear(&pprof.strings);
    warn_of_limits(&pprof, job);
}

/* Pyroscope files all of a profile as wall time if it has that type, so CPU and memory go alone. */
static unsigned values_beside(enum vmt_value wanted)
{
    if (wanted == VMT_CPU)
        return 1U << VMT_CPU;
    return wanted < VMT_BYTES ? ~0U : ~0U << VMT_BYTES;
}

bool vmt_export_pprof(const struct vmt_export *job)
{
    struct adding adding = {.profile = vmt_profile_new()};
    const struct vmt_observer observer = {
        .data = &adding,
        .span = on_span,
        .call = on_call,
        .allocation = on_allocation,
        .live = on_live,
    };
    bool read = job->source->read(job->source, adding.profile, &observer);
    if (read)
        vmt_write_pprof(job, adding.profile, &adding.sums,
                        vmt_profile_values(adding.profile) & values_beside(job->value));
    vmt_pprof_sums_clear(&adding.sums);
    vmt_profile_free(adding.profile);
    return read;
}
