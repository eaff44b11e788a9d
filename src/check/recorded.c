#include "check/recorded.h"

#include "base/message.h"
#include "format/reader.h"
#include "runtime/check/spans.h"

#include <errno.h>
#include <inttypes.h>

/* A context's records, or the background phases of all. */
struct judged_stream {
    struct vmt_model model;
    struct vmt_open_spans spans;
    uint64_t context, events;
    const char *name;
    bool failed;
};

struct judged_file {
    struct vmt_reader *reader;
    struct vmt_verdict *verdict;
    struct vmt_map *contexts; /* by id and process, of the files so far */
    struct vmt_index streams;
    struct vmt_interner labels;
    uint32_t pid, parent_pid;
};

static const char *text_of(const struct judged_file *file, union vmt_name name)
{
    return vmt_reader_label(file->reader, name.label).text;
}

/* The model reads the id that lies before a label's text. */
static const char *label_of(struct judged_file *file, union vmt_name name)
{
    char label[sizeof(uint64_t) + VMTAP_LABEL_MAX] = {0};
    size_t length = strnlen(text_of(file, name), VMTAP_LABEL_MAX);
    memcpy(label + sizeof(uint64_t), text_of(file, name), length);
    uint32_t number = vmt_intern(&file->labels, label, sizeof(uint64_t) + length);
    return file->labels.texts.at[number].text + sizeof(uint64_t);
}

/* False for a record that is no event. */
static bool event_of(struct judged_file *file, const struct vmt_record *record,
                     struct vmt_checked_event *event)
{
    static const unsigned char types[VMT_TYPE_LIMIT] = {
        [VMT_PROBE_ENTRY] = VMT_ON_ENTRY,
        [VMT_PROBE_RETURN] = VMT_ON_RETURN,
        [VMT_PROBE_UNWIND] = VMTAP_ON_UNWIND_,
        [VMT_PROBE_SWITCH] = VMTAP_ON_SWITCH_,
        [VMT_PROBE_THREAD_FREE] = VMTAP_ON_THREAD_FREE_,
        [VMT_PROBE_FRAME] = VMTAP_ON_FRAME_,
        [VMT_EXECUTE_BEGIN] = VMTAP_ON_EXECUTE_BEGIN_,
        [VMT_EXECUTE_END] = VMTAP_ON_EXECUTE_END_,
        [VMT_COMPILE_BEGIN] = VMTAP_ON_COMPILE_BEGIN_,
        [VMT_COMPILE_END] = VMTAP_ON_COMPILE_END_,
        [VMT_GC_BEGIN] = VMTAP_ON_GC_BEGIN_,
        [VMT_GC_END] = VMTAP_ON_GC_END_,
        [VMT_PHASE_BEGIN] = VMTAP_ON_PHASE_BEGIN_,
        [VMT_PHASE_END] = VMTAP_ON_PHASE_END_,
        [VMT_TASK_BEGIN] = VMTAP_ON_TASK_BEGIN_,
        [VMT_TASK_END] = VMTAP_ON_TASK_END_,
        [VMT_CONTEXT_FREE] = VMT_ON_CONTEXT_FREE};
    const union vmt_fields *as = &record->as;
    _Static_assert(VMTAP_ON_UNWIND_ == 0, "the table's gaps would hold another event");
    if (record->type >= VMT_TYPE_LIMIT ||
        (!types[record->type] && record->type != VMT_PROBE_UNWIND))
        return false;
    *event = (struct vmt_checked_event){.type = types[record->type], .name = ""};
    const char *signature = vmt_signature(record->type);
    if (record->type >= VMT_PROBE_ENTRY) {
        *event = (struct vmt_checked_event){event->type, as->probe.thread, as->probe.frame,
                                            as->probe.parent, label_of(file, as->probe.function)};
    } else if (*signature == 'n') {
        event->name = text_of(file, as->at[0].name);
    } else if (*signature) {
        event->first = as->at[0].number;
        event->name = text_of(file, as->at[1].name);
    }
    /* The background phases of several contexts share a stream. */
    if (record->type == VMT_PHASE_BEGIN || record->type == VMT_PHASE_END) {
        event->first += as->phase.stream << 32;
        event->second = as->phase.background;
    }
    return true;
}

/* The records tell no OS thread, nor what was open when a late context's began. */
static void judge(struct judged_file *file, struct judged_stream *stream,
                  struct vmt_finding *finding)
{
    struct vmt_model *model = &stream->model;
    uint64_t *totals = file->verdict->totals;
    unsigned type = finding->event.type;
    stream->events++;
    totals[EVENTS]++;
    totals[CALLS] += type == VMT_ON_ENTRY;
    totals[SWITCHES] += type == VMTAP_ON_SWITCH_;
    totals[EXECUTIONS] += type == VMTAP_ON_EXECUTE_BEGIN_;
    totals[PAUSES] += type == VMTAP_ON_GC_BEGIN_;
    if (vmt_model_judge(model, finding) &&
        (model->late || vmt_spans_follow(&stream->spans, model, finding, 1)) &&
        vmt_model_apply(model, finding))
        return;
    struct vmt_told_stack stack;
    char where[256];
    vmt_model_tell(model, &stack);
    snprintf(where, sizeof where, "event %" PRIu64 " of context %s (%#" PRIx64 ") in process %u",
             stream->events, stream->name, stream->context, file->pid);
    vmt_verdict_fault(file->verdict, vmt_finding_word(finding, where, &stack).text);
    stream->failed = true;
}

static struct judged_stream *stream_of(struct judged_file *file, const struct vmt_record *record)
{
    struct judged_stream *stream = vmt_index_get(&file->streams, record->stream);
    if (stream)
        return stream;
    stream = vmt_index_add(&file->streams, record->stream, sizeof *stream);
    stream->name = "for background work";
    if (record->type == VMT_CONTEXT) {
        stream->context = record->as.context.id;
        stream->name = text_of(file, record->as.context.name);
        /* A forked child has its parent's contexts, with their stacks. */
        stream->model.late = vmt_map_get(file->contexts, stream->context, file->parent_pid);
        vmt_map_set(file->contexts, stream->context, file->pid, 1);
        file->verdict->totals[CONTEXTS]++;
        file->verdict->totals[EVENTS]++;
    }
    return stream;
}

static void close_stream(struct judged_file *file, uint64_t number)
{
    struct judged_stream *stream = vmt_index_get(&file->streams, number);
    vmt_model_free(&stream->model);
    vmt_spans_free(&stream->spans);
    vmt_index_remove(&file->streams, number);
}

static bool judge_records(struct judged_file *file)
{
    struct vmt_record record;
    enum vmt_read result;
    while ((result = vmt_reader_next(file->reader, &record)) == VMT_READ_RECORD) {
        if (record.type == VMT_CONTEXT && record.as.context.gap) {
            vmt_error("process %u dropped events, which could not be checked", file->pid);
            return false;
        }
        if (!record.stream)
            continue;
        struct judged_stream *stream = stream_of(file, &record);
        struct vmt_finding finding;
        finding.failed = false;
        if (!stream->failed && event_of(file, &record, &finding.event))
            judge(file, stream, &finding);
        if (record.type == VMT_CONTEXT_FREE)
            close_stream(file, record.stream);
    }
    if (result == VMT_READ_CUT)
        vmt_note("process %u still runs, was killed, or called exec or _exit: its last events "
                 "were not checked",
                 file->pid);
    else if (result != VMT_READ_END)
        vmt_error("the events of process %u: %s", file->pid, vmt_reader_message(file->reader));
    return result == VMT_READ_END || result == VMT_READ_CUT;
}

static bool judge_file(FILE *input, struct vmt_map *contexts, struct vmt_verdict *verdict)
{
    struct judged_file file = {
        .reader = vmt_reader_new(input), .verdict = verdict, .contexts = contexts};
    struct vmt_record first;
    bool whole = true;
    if (vmt_reader_next(file.reader, &first) == VMT_READ_RECORD &&
        (first.as.process.mode & VMT_MODE_CHECK)) {
        file.pid = (uint32_t)first.as.process.pid;
        file.parent_pid = (uint32_t)first.as.process.parent_pid;
        whole = judge_records(&file);
    }
    while (file.streams.count)
        close_stream(&file, file.streams.at->key);
    vmt_index_clear(&file.streams);
    vmt_interner_clear(&file.labels);
    vmt_reader_free(file.reader);
    return whole;
}

bool vmt_check_recorded(const vmt_paths *files, struct vmt_verdict *verdict)
{
    struct vmt_map contexts = {0};
    bool whole = true;
    for (size_t at = 0; at < files->count; at++) {
        FILE *input = fopen(files->at[at], "rbe");
        if (!input) {
            vmt_error("cannot read %s: %s", files->at[at], strerror(errno));
            whole = false;
            continue;
        }
        whole = judge_file(input, &contexts, verdict) && whole;
        fclose(input);
    }
    free(contexts.slots);
    return whole;
}
