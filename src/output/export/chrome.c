/*
 * The Trace Event JSON of Perfetto and Chrome, written as the events arrive.
 *
 * Slices of one row must nest, so each track gets several rows: one for its stacks, and as many for
 * each other kind of event as it takes to keep their slices from overlapping.
 *
 * A function's name is known only when all its namesakes are, so the input is read twice.
 */
#include "output/export/common.h"
#include "output/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* In one row, Perfetto drops what lies more than 512 deep; release 47 nests only 255. */
enum { ROW_DEPTH = 250 };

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
    struct vmt_json json;
    const struct vmt_profile *profile; /* of the first reading */
    struct track *tracks;
    uint32_t *pids;
    enum vmt_value value;
    uint32_t rows;
    bool deep; /* a stack took more than one row */
};

static struct moment moment_at(uint64_t time)
{
    return (struct moment){time, (double)time / 1000};
}

static const char *name_of(struct chrome *chrome, uint32_t label)
{
    return vmt_tree_text(&chrome->profile->tree, label);
}

static const char *top_frame_of(struct chrome *chrome, uint32_t node)
{
    return name_of(chrome, chrome->profile->tree.nodes.at[node].label);
}

static uint32_t pid_of(const struct chrome *chrome, uint32_t track)
{
    return chrome->pids[chrome->profile->tracks.at[track].process];
}

/* Leaves the event's object open. */
static void begin_event(struct chrome *chrome, char phase, const char *category, const char *name,
                        const struct row *row)
{
    vmt_json(&chrome->json, "\n{ph:'%c' cat:'%s' name:'%s' pid:%u tid:%u", phase, category, name,
             row->pid, row->tid);
}

static struct vmt_figure microseconds(uint64_t time, double seen)
{
    struct vmt_figure figure = vmt_decimal(time, 3);
    if (seen != moment_at(time).seen)
        snprintf(figure.text, sizeof figure.text, "%.17g", seen);
    return figure;
}

static void write_time(struct chrome *chrome, struct moment moment)
{
    vmt_json(&chrome->json, "ts:%s", microseconds(moment.time, moment.seen).text);
}

/*
 * Chrome adds `ts` and `dur` as doubles, and drops a slice that outlasts its parent or touches its
 * neighbour by a rounding error. So `dur` gets the digits that make the sum come out right.
 */
static void write_times(struct chrome *chrome, struct moment start, struct moment end)
{
    write_time(chrome, start);
    struct moment length = moment_at(end.time - start.time);
    if (start.seen + length.seen != end.seen)
        length.seen = end.seen - start.seen;
    if (start.seen + length.seen > end.seen)
        length.seen = nextafter(length.seen, 0);
    vmt_json(&chrome->json, "dur:%s", microseconds(length.time, length.seen).text);
}

static struct row *row_at(struct chrome *chrome, uint32_t number, enum row_kind kind, size_t index)
{
    struct track *track = &chrome->tracks[number];
    if (index >= track->rows[kind].count)
        VMT_EXTEND(track->rows[kind], index + 1);
    struct row *row = &track->rows[kind].at[index];
    if (row->tid)
        return row;
    *row = (struct row){.pid = pid_of(chrome, number), .tid = ++chrome->rows};
    char *name = vmt_export_track_name(chrome->profile, number);
    char suffix[40] = "";
    if (index > 0 && kind == STACKS)
        snprintf(suffix, sizeof suffix, ": from depth %zu", index * ROW_DEPTH + 1);
    else if (index > 0)
        snprintf(suffix, sizeof suffix, " %zu", index + 1);
    begin_event(chrome, 'M', "__metadata", "thread_name", row);
    vmt_json(&chrome->json, "ts:0 args:{name:'%s%s%s'}}", name, row_names[kind], suffix);
    begin_event(chrome, 'M', "__metadata", "thread_sort_index", row);
    vmt_json(&chrome->json, "ts:0 args:{sort_index:%" PRIu64 "}}",
             (uint64_t)number * ROW_KINDS + kind);
    free(name);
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
    struct track *track = &chrome->tracks[number];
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
                    name_of(chrome, label), row_at(chrome, number, STACKS, at / ROW_DEPTH));
        write_times(chrome, frame->start, end);
        vmt_json(&chrome->json, "}");
        chrome->deep |= at >= ROW_DEPTH;
    }
    track->open.count = track->lasting = keep;
    return end;
}

static void on_span(void *data, const struct vmt_span *span)
{
    struct chrome *chrome = data;
    struct track *track = &chrome->tracks[span->track];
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
    struct track *track = &chrome->tracks[call->track];
    size_t below = chrome->profile->tree.nodes.at[call->node].depth - 1;
    if (track->lasting > below)
        track->lasting = below;
}

static void on_pause(void *data, const struct vmt_pause *pause)
{
    struct chrome *chrome = data;
    begin_slice(chrome, pause->track, PAUSES, "pause", "GC pause", pause->start, pause->end);
    vmt_json(&chrome->json,
             "args:{reason:'%s' zone:%" PRIu64 " heap_before:%" PRIu64 " heap_after:%" PRIu64
             " triggered_by:'%s'}}",
             name_of(chrome, pause->reason), pause->zone, pause->heap_before, pause->heap_after,
             top_frame_of(chrome, pause->node));
}

static void on_phase(void *data, const struct vmt_phase *phase)
{
    struct chrome *chrome = data;
    begin_slice(chrome, phase->track, PHASES, "phase", name_of(chrome, phase->name), phase->start,
                phase->end);
    vmt_json(&chrome->json, "args:{zone:%" PRIu64 " background:%s}}", phase->zone,
             vmt_json_truth(phase->background));
}

static void on_compile(void *data, const struct vmt_compile *compile)
{
    struct chrome *chrome = data;
    begin_slice(chrome, compile->track, COMPILES, "source", name_of(chrome, compile->source),
                compile->start, compile->end);
    vmt_json(&chrome->json, "args:{status:%" PRId64 "}}", compile->status);
}

/* An end of an arrow binds to the slice that begins at its time, on its row. */
static void write_flow(struct chrome *chrome, char phase, const struct row *row, uint64_t time,
                       uint64_t id)
{
    begin_event(chrome, phase, "task", "scheduled", row);
    write_time(chrome, moment_at(time));
    vmt_json(&chrome->json, "id:%" PRIu64 " bp:'e'}", id);
}

static void on_task(void *data, const struct vmt_task *task)
{
    struct chrome *chrome = data;
    struct vmt_json *json = &chrome->json;
    const struct vmt_cause *cause = &task->causes[0];
    const char *name = name_of(chrome, task->name);
    bool caused = task->cause_count > 0 && cause->time <= task->start;
    if (caused) {
        const struct row *from = row_at(chrome, task->scheduling_track, TASKS, 0);
        begin_event(chrome, 'X', "task", "schedule", from);
        write_times(chrome, moment_at(cause->time), moment_at(cause->time));
        vmt_json(json, "args:{task:'%s' by:'%s'}}", name, top_frame_of(chrome, cause->node));
        write_flow(chrome, 's', from, cause->time, task->number);
    }
    const struct row *row = row_at(chrome, task->track, TASKS, task->depth);
    begin_event(chrome, 'X', "task", name, row);
    write_times(chrome, moment_at(task->start), moment_at(task->end));
    vmt_json(json, "args:{number:%" PRIu64, task->number);
    if (task->unfinished)
        vmt_json(json, "unfinished:true");
    if (caused)
        vmt_json(json, "queued_us:%s", vmt_decimal(task->start - cause->time, 3).text);
    vmt_json(json, "}}");
    if (caused)
        write_flow(chrome, 'f', row, task->start, task->number);
}

static void on_mark(void *data, const struct vmt_mark *mark)
{
    struct chrome *chrome = data;
    begin_event(chrome, 'I', "mark", name_of(chrome, mark->name),
                row_at(chrome, mark->track, MARKS, 0));
    write_time(chrome, moment_at(mark->time));
    vmt_json(&chrome->json, "s:'t' args:{by:'%s' text:'%s'}}", top_frame_of(chrome, mark->node),
             mark->text);
}

static void on_counter(void *data, const struct vmt_counter *counter)
{
    struct chrome *chrome = data;
    uint32_t context = chrome->profile->tracks.at[counter->track].context;
    begin_event(chrome, 'C', "counter", name_of(chrome, counter->name),
                &(struct row){.pid = pid_of(chrome, counter->track)});
    write_time(chrome, moment_at(counter->time));
    if (context != VMT_NO_CONTEXT)
        vmt_json(&chrome->json, "id:'%u'", context + 1);
    vmt_json(&chrome->json, "args:{value:%" PRId64 "}}", counter->value);
}

static void on_loss(void *data, const struct vmt_loss *loss)
{
    struct chrome *chrome = data;
    begin_slice(chrome, loss->track, LOSSES, "loss", "records lost", loss->start, loss->end);
    vmt_json(&chrome->json, "}");
}

static void write_end(struct chrome *chrome, const struct vmt_export *job)
{
    const struct vmt_profile *profile = chrome->profile;
    for (uint32_t track = 0; track < profile->tracks.count; track++)
        close_frames(chrome, track, 0);
    for (uint32_t process = 0; process < profile->processes.count; process++) {
        begin_event(chrome, 'M', "__metadata", "process_name",
                    &(struct row){.pid = chrome->pids[process]});
        vmt_json(&chrome->json, "ts:0 args:{name:'%s'}}",
                 vmt_export_process_name(profile, process));
    }
    vmt_json(&chrome->json, "\n] displayTimeUnit:'ns' otherData:{title:'%s'", job->title);
    char *clocks = vmt_describe_clocks(profile);
    if (clocks)
        vmt_json(&chrome->json, "clock:'%s'", clocks);
    free(clocks);
    char *losses = vmt_export_losses(profile);
    if (losses)
        vmt_json(&chrome->json, "losses:'%s'", losses);
    free(losses);
    vmt_json(&chrome->json, "}}\n");
    vmt_json_flush(&chrome->json);
    if (chrome->deep)
        job->say(
            "warning: stacks go on in a further row after each %d frames, for Perfetto's sake; "
            "the time of such a row also counts as the own time of the frame before it",
            ROW_DEPTH);
}

bool vmt_export_chrome(const struct vmt_export *job)
{
    if (job->value > VMT_WAIT) {
        job->say("the chrome format shows only time; for other values, use pprof or svg");
        return false;
    }
    struct vmt_profile *profile = vmt_profile_new(), *again = vmt_profile_new();
    struct chrome chrome = {.json.out = job->out, .profile = profile, .value = job->value};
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
    vmt_json(&chrome.json, "{traceEvents:[");
    bool read = job->source->read(job->source, profile, NULL);
    chrome.tracks = vmt_allocate(profile->tracks.count, sizeof *chrome.tracks);
    chrome.pids = vmt_export_pids(profile);
    read = read && job->source->read(job->source, again, &observer);
    if (read)
        write_end(&chrome, job);

    for (size_t track = 0; track < profile->tracks.count; track++) {
        for (int kind = 0; kind < ROW_KINDS; kind++)
            free(chrome.tracks[track].rows[kind].at);
        free(chrome.tracks[track].open.at);
    }
    free(chrome.tracks);
    free(chrome.json.text.at);
    free(chrome.pids);
    vmt_profile_free(profile);
    vmt_profile_free(again);
    return read;
}
