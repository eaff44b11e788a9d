/*
 * The Trace Event JSON of Perfetto and Chrome, written as the events arrive.
 *
 * Slices of one row must nest, so each track gets several rows: one for its stacks, and as many for
 * each other kind of event as it takes to keep their slices from overlapping.
 */
#include "output/export/common.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum row_kind { STACKS, TASKS, PAUSES, PHASES, COMPILES, MARKS, LOSSES, ROW_KINDS };

static const char *const row_names[ROW_KINDS] = {
    "", ": tasks", ": GC pauses", ": GC phases", ": compiles", ": marks", ": lost",
};

static const char *const frame_categories[] = {
    [VMT_KIND_FUNCTION] = "function", [VMT_KIND_GAP] = "gap",       [VMT_KIND_GC] = "gc",
    [VMT_KIND_COMPILE] = "compile",   [VMT_KIND_NATIVE] = "native", [VMT_KIND_TEXT] = "function",
};

/* A time, and the microseconds that a reader with doubles is to see. */
struct moment {
    uint64_t time;
    double seen;
};

struct row {
    uint32_t pid, tid;
    uint64_t end;
};

struct open_frame {
    uint32_t node;
    struct moment start;
};

struct track {
    VMT_ARRAY(struct row) rows[ROW_KINDS];
    VMT_ARRAY(struct open_frame) open;
    size_t lasting; /* how many of the open frames no call has replaced */
    uint64_t end;
};

struct chrome {
    FILE *out;
    const struct vmt_profile *profile;
    VMT_ARRAY(struct track) tracks;
    struct vmt_export_pids pids;
    struct vmt_export_names names;
    enum vmt_value value;
    uint32_t rows;
    bool begun;
};

static struct moment moment_at(uint64_t time)
{
    return (struct moment){time, (double)time / 1000};
}

static const char *name_of(struct chrome *chrome, uint32_t label)
{
    return vmt_export_name(&chrome->names, &chrome->profile->tree, label);
}

static const char *top_frame_of(struct chrome *chrome, uint32_t node)
{
    return name_of(chrome, chrome->profile->tree.nodes.at[node].label);
}

static struct track *track_of(struct chrome *chrome, uint32_t track)
{
    if (track >= chrome->tracks.count)
        VMT_EXTEND(chrome->tracks, track + 1);
    return &chrome->tracks.at[track];
}

static uint32_t pid_of(struct chrome *chrome, uint32_t track)
{
    return vmt_export_pid(&chrome->pids, chrome->profile,
                          chrome->profile->tracks.at[track].process);
}

/* Leaves the event's object open. `name` has its quotes. */
static void begin_event(struct chrome *chrome, char phase, const char *category, const char *name,
                        const struct row *row)
{
    fprintf(chrome->out,
            "%s{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":%s,\"pid\":%" PRIu32 ",\"tid\":%" PRIu32,
            chrome->begun ? ",\n" : "{\"traceEvents\":[\n", phase, category, name, row->pid,
            row->tid);
    chrome->begun = true;
}

static void write_time(struct chrome *chrome, struct moment moment)
{
    if (moment.seen == moment_at(moment.time).seen)
        fprintf(chrome->out, ",\"ts\":%s", vmt_export_decimal(moment.time, 3).text);
    else
        fprintf(chrome->out, ",\"ts\":%.17g", moment.seen);
}

/*
 * Chrome adds `ts` and `dur` as doubles, and drops a slice that outlasts its parent or touches its
 * neighbour by a rounding error. So `dur` gets the digits that make the sum come out right.
 */
static void write_times(struct chrome *chrome, struct moment start, struct moment end)
{
    write_time(chrome, start);
    uint64_t length = end.time - start.time;
    if (start.seen + moment_at(length).seen == end.seen) {
        fprintf(chrome->out, ",\"dur\":%s", vmt_export_decimal(length, 3).text);
        return;
    }
    double seen = end.seen - start.seen;
    fprintf(chrome->out, ",\"dur\":%.17g",
            start.seen + seen > end.seen ? nextafter(seen, 0) : seen);
}

static struct row *row_at(struct chrome *chrome, uint32_t number, enum row_kind kind, size_t index)
{
    struct track *track = track_of(chrome, number);
    if (index >= track->rows[kind].count)
        VMT_EXTEND(track->rows[kind], index + 1);
    struct row *row = &track->rows[kind].at[index];
    if (row->tid)
        return row;
    *row = (struct row){.pid = pid_of(chrome, number), .tid = ++chrome->rows};
    begin_event(chrome, 'M', "__metadata", "\"thread_name\"", row);
    fputs(",\"ts\":0,\"args\":{\"name\":\"", chrome->out);
    vmt_export_track_name(chrome->out, chrome->profile, number);
    fputs(row_names[kind], chrome->out);
    if (index > 0)
        fprintf(chrome->out, " %zu", index + 1);
    fputs("\"}}", chrome->out);
    begin_event(chrome, 'M', "__metadata", "\"thread_sort_index\"", row);
    fprintf(chrome->out, ",\"ts\":0,\"args\":{\"sort_index\":%" PRIu64 "}}",
            (uint64_t)number * ROW_KINDS + kind);
    return row;
}

/* Begins a slice on the first row of its kind that is free from `start` on. */
static void begin_slice(struct chrome *chrome, uint32_t number, enum row_kind kind,
                        const char *category, const char *name, uint64_t start, uint64_t end)
{
    size_t index = 0;
    while (row_at(chrome, number, kind, index)->end > start)
        index++;
    struct row *row = row_at(chrome, number, kind, index);
    row->end = end;
    begin_event(chrome, 'X', category, name, row);
    write_times(chrome, moment_at(start), moment_at(end));
}

/*
 * Ends the open frames above `keep`, and returns the moment at which they end. The outermost comes
 * first: of two slices with equal times, readers take the first for the parent.
 */
static struct moment close_frames(struct chrome *chrome, uint32_t number, size_t keep)
{
    struct track *track = track_of(chrome, number);
    const struct vmt_tree *tree = &chrome->profile->tree;
    struct moment end = moment_at(track->end);
    for (size_t at = keep; at < track->open.count; at++) {
        double start = track->open.at[at].start.seen;
        /* Sums round to even, so some cannot give an odd double. All can give its neighbour. */
        if (start + (end.seen - start) != end.seen) {
            end.seen = nextafter(end.seen, 0);
            break;
        }
    }
    for (size_t at = keep; at < track->open.count; at++) {
        const struct open_frame *frame = &track->open.at[at];
        uint32_t label = tree->nodes.at[frame->node].label;
        begin_event(chrome, 'X', frame_categories[tree->labels.at[label].kind],
                    name_of(chrome, label), row_at(chrome, number, STACKS, 0));
        write_times(chrome, frame->start, end);
        putc('}', chrome->out);
    }
    track->open.count = track->lasting = keep;
    return end;
}

static void on_span(void *data, const struct vmt_span *span)
{
    struct chrome *chrome = data;
    struct track *track = track_of(chrome, span->track);
    const struct vmt_node *nodes = chrome->profile->tree.nodes.at;
    uint64_t length = vmt_span_value(span, chrome->value);
    if (length == 0)
        return;
    bool gap = span->start > track->end;
    size_t lasting = gap ? 0 : track->lasting;
    uint32_t shared = span->node;
    while (shared && (nodes[shared].depth > lasting ||
                      track->open.at[nodes[shared].depth - 1].node != shared))
        shared = nodes[shared].parent;

    struct moment start = close_frames(chrome, span->track, nodes[shared].depth);
    if (gap)
        start = moment_at(span->start);
    track->lasting = nodes[span->node].depth;
    VMT_EXTEND(track->open, track->lasting);
    for (uint32_t node = span->node; node != shared; node = nodes[node].parent)
        track->open.at[nodes[node].depth - 1] = (struct open_frame){node, start};
    track->end = start.time;
    vmt_add(&track->end, length);
}

/* Two calls in a row are two slices, although the stack looks the same. */
static void on_call(void *data, const struct vmt_call *call)
{
    struct chrome *chrome = data;
    struct track *track = track_of(chrome, call->track);
    size_t below = chrome->profile->tree.nodes.at[call->node].depth - 1;
    if (track->lasting > below)
        track->lasting = below;
}

static void on_pause(void *data, const struct vmt_pause *pause)
{
    struct chrome *chrome = data;
    begin_slice(chrome, pause->track, PAUSES, "pause", "\"GC pause\"", pause->start, pause->end);
    fprintf(chrome->out,
            ",\"args\":{\"reason\":%s,\"zone\":%" PRIu64 ",\"heap_before\":%" PRIu64
            ",\"heap_after\":%" PRIu64 ",\"triggered_by\":%s}}",
            name_of(chrome, pause->reason), pause->zone, pause->heap_before, pause->heap_after,
            top_frame_of(chrome, pause->node));
}

static void on_phase(void *data, const struct vmt_phase *phase)
{
    struct chrome *chrome = data;
    begin_slice(chrome, phase->track, PHASES, "phase", name_of(chrome, phase->name), phase->start,
                phase->end);
    fprintf(chrome->out, ",\"args\":{\"zone\":%" PRIu64 ",\"background\":%s}}", phase->zone,
            phase->background ? "true" : "false");
}

static void on_compile(void *data, const struct vmt_compile *compile)
{
    struct chrome *chrome = data;
    begin_slice(chrome, compile->track, COMPILES, "source", name_of(chrome, compile->source),
                compile->start, compile->end);
    fprintf(chrome->out, ",\"args\":{\"status\":%" PRId64 "}}", compile->status);
}

/* An end of an arrow binds to the slice that begins at its time, on its row. */
static void write_flow(struct chrome *chrome, char phase, const struct row *row, uint64_t time,
                       uint64_t id)
{
    begin_event(chrome, phase, "task", "\"scheduled\"", row);
    write_time(chrome, moment_at(time));
    fprintf(chrome->out, ",\"id\":%" PRIu64 ",\"bp\":\"e\"}", id);
}

static void on_task(void *data, const struct vmt_task *task)
{
    struct chrome *chrome = data;
    const struct vmt_cause *cause = &task->causes[0];
    const char *name = name_of(chrome, task->name);
    bool caused = task->cause_count > 0 && cause->time <= task->start;
    if (caused) {
        const struct row *from = row_at(chrome, task->scheduling_track, TASKS, 0);
        begin_event(chrome, 'X', "task", "\"schedule\"", from);
        write_times(chrome, moment_at(cause->time), moment_at(cause->time));
        fprintf(chrome->out, ",\"args\":{\"task\":%s,\"by\":%s}}", name,
                top_frame_of(chrome, cause->node));
        write_flow(chrome, 's', from, cause->time, task->number);
    }
    const struct row *row = row_at(chrome, task->track, TASKS, task->depth);
    begin_event(chrome, 'X', "task", name, row);
    write_times(chrome, moment_at(task->start), moment_at(task->end));
    fprintf(chrome->out, ",\"args\":{\"number\":%" PRIu64 "%s", task->number,
            task->unfinished ? ",\"unfinished\":true" : "");
    if (caused)
        fprintf(chrome->out, ",\"queued_us\":%s",
                vmt_export_decimal(task->start - cause->time, 3).text);
    fputs("}}", chrome->out);
    if (caused)
        write_flow(chrome, 'f', row, task->start, task->number);
}

static void on_mark(void *data, const struct vmt_mark *mark)
{
    struct chrome *chrome = data;
    begin_event(chrome, 'I', "mark", name_of(chrome, mark->name),
                row_at(chrome, mark->track, MARKS, 0));
    write_time(chrome, moment_at(mark->time));
    fprintf(chrome->out,
            ",\"s\":\"t\",\"args\":{\"by\":%s,\"text\":", top_frame_of(chrome, mark->node));
    vmt_write_json(chrome->out, mark->text);
    fputs("}}", chrome->out);
}

static void on_counter(void *data, const struct vmt_counter *counter)
{
    struct chrome *chrome = data;
    uint32_t context = chrome->profile->tracks.at[counter->track].context;
    begin_event(chrome, 'C', "counter", name_of(chrome, counter->name),
                &(struct row){.pid = pid_of(chrome, counter->track)});
    write_time(chrome, moment_at(counter->time));
    if (context != VMT_NO_CONTEXT)
        fprintf(chrome->out, ",\"id\":\"%" PRIu32 "\"", context + 1);
    fprintf(chrome->out, ",\"args\":{\"value\":%" PRId64 "}}", counter->value);
}

static void on_loss(void *data, const struct vmt_loss *loss)
{
    struct chrome *chrome = data;
    begin_slice(chrome, loss->track, LOSSES, "loss", "\"records lost\"", loss->start, loss->end);
    putc('}', chrome->out);
}

static void write_end(struct chrome *chrome, const char *title)
{
    const struct vmt_profile *profile = chrome->profile;
    for (uint32_t track = 0; track < chrome->tracks.count; track++)
        close_frames(chrome, track, 0);
    for (uint32_t process = 0; process < profile->processes.count; process++) {
        begin_event(chrome, 'M', "__metadata", "\"process_name\"",
                    &(struct row){.pid = vmt_export_pid(&chrome->pids, profile, process)});
        const struct vmt_process *file = &profile->processes.at[process];
        fprintf(chrome->out, ",\"ts\":0,\"args\":{\"name\":%s}}",
                name_of(chrome, file->command ? file->command : file->path));
    }
    fprintf(chrome->out, "%s\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"title\":",
            chrome->begun ? "" : "{\"traceEvents\":[");
    vmt_write_json(chrome->out, title);
    char *losses = vmt_export_losses(profile);
    if (losses)
        fprintf(chrome->out, ",\"losses\":\"%s\"", losses);
    free(losses);
    fputs("}}\n", chrome->out);
}

bool vmt_export_chrome(const struct vmt_export *job)
{
    if (job->value > VMT_WAIT) {
        fputs("vmtap: the chrome format shows only time; for other values, use pprof or svg\n",
              stderr);
        return false;
    }
    struct vmt_profile *profile = vmt_profile_new();
    struct chrome chrome = {.out = job->out, .profile = profile, .value = job->value};
    const struct vmt_observer observer = {
        .data = &chrome,
        .span = on_span,
        .call = on_call,
        .pause = on_pause,
        .phase = on_phase,
        .compile = on_compile,
        .task = on_task,
        .mark = on_mark,
        .counter = on_counter,
        .loss = on_loss,
    };
    bool read = job->source->read(job->source, profile, &observer);
    if (read)
        write_end(&chrome, job->title);

    for (size_t track = 0; track < chrome.tracks.count; track++) {
        for (int kind = 0; kind < ROW_KINDS; kind++)
            free(chrome.tracks.at[track].rows[kind].at);
        free(chrome.tracks.at[track].open.at);
    }
    free(chrome.tracks.at);
    vmt_export_pids_clear(&chrome.pids);
    vmt_export_names_clear(&chrome.names);
    vmt_profile_free(profile);
    return read;
}
