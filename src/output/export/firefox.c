/*
 * The Firefox Profiler's processed format, which it upgrades on loading. Unlike the Gecko format it
 * gives each sample a weight, so totals are exact. Times are in milliseconds.
 */
#include "base/file.h"
#include "output/export/columns.h"
#include "output/export/common.h"
#include "output/export/firefox_tables.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
enum column {
    SAMPLE_STACK, SAMPLE_TIME, SAMPLE_WEIGHT, SAMPLE_CPU,
    MARKER_NAME, MARKER_START, MARKER_END, MARKER_PHASE, MARKER_CATEGORY, MARKER_DATA,
    OBJECT_STACK, OBJECT_TIME, OBJECT_WEIGHT, OBJECT_KIND,
    COLUMNS
};

static const char *const column_keys[COLUMNS] = {
    "stack", "time", "weight", "threadCPUDelta",
    "name", "startTime", "endTime", "phase", "category", "data",
    "stack", "time", "weight", "className",
};
/* clang-format on */

struct thread {
    struct vmt_column columns[COLUMNS];
    uint64_t end, cpu; /* of the last span */
};

struct counter {
    uint32_t track, name;
    int64_t value;
    struct vmt_column times, changes;
};

struct firefox {
    struct vmt_json json;
    const struct vmt_profile *profile;
    enum vmt_value value; /* what samples weigh */
    struct vmt_column_store store;
    VMT_ARRAY(struct thread) threads; /* one for each track */
    VMT_ARRAY(struct counter) counters;
    struct vmt_map counter_numbers;
    uint32_t *pids;
    VMT_ARRAY(uint32_t) main_threads; /* of each process, counted from 1 among those written */
};

static struct vmt_figure milliseconds(uint64_t nanoseconds)
{
    return vmt_decimal(nanoseconds, 6);
}

static struct thread *thread_of(struct firefox *firefox, uint32_t track)
{
    if (track >= firefox->threads.count)
        VMT_EXTEND(firefox->threads, track + 1);
    return &firefox->threads.at[track];
}

static struct vmt_json *next(struct firefox *firefox, uint32_t track, enum column column)
{
    return vmt_column_next(&firefox->store, &thread_of(firefox, track)->columns[column]);
}

/* A sample lasts until the next, which carries its CPU time. */
static void add_sample(struct firefox *firefox, uint32_t track, uint32_t node, uint64_t time,
                       uint64_t weight)
{
    struct thread *thread = thread_of(firefox, track);
    vmt_json(next(firefox, track, SAMPLE_STACK), "%s", vmt_firefox_index(node).text);
    vmt_json(next(firefox, track, SAMPLE_TIME), "%s", milliseconds(time).text);
    vmt_json(next(firefox, track, SAMPLE_WEIGHT), "%s",
             vmt_decimal(weight, firefox->profile->unitless ? 0 : 6).text);
    vmt_json(next(firefox, track, SAMPLE_CPU), "%" PRIu64, thread->cpu);
    thread->cpu = 0;
}

static void end_samples(struct firefox *firefox, uint32_t track)
{
    const struct thread *thread = thread_of(firefox, track);
    if (thread->columns[SAMPLE_TIME].count > 0)
        add_sample(firefox, track, 0, thread->end, 0);
}

static void on_span(void *data, const struct vmt_span *span)
{
    struct firefox *firefox = data;
    struct thread *thread = thread_of(firefox, span->track);
    uint64_t weight = vmt_span_value(span, firefox->value);
    if (weight == 0)
        return;
    if (span->start > thread->end)
        end_samples(firefox, span->track);
    add_sample(firefox, span->track, span->node, span->start, weight);
    thread->end = span->end;
    thread->cpu = vmt_span_value(span, VMT_CPU);
}

/* An instant has no `end`. Returns where to write the marker's data. */
static struct vmt_json *add_marker(struct firefox *firefox, uint32_t track, unsigned category,
                                   uint32_t name, uint64_t start, const uint64_t *end)
{
    vmt_json(next(firefox, track, MARKER_NAME), "%u", name);
    vmt_json(next(firefox, track, MARKER_START), "%s", milliseconds(start).text);
    vmt_json(next(firefox, track, MARKER_END), "%s", end ? milliseconds(*end).text : "null");
    vmt_json(next(firefox, track, MARKER_PHASE), "%d", end != NULL);
    vmt_json(next(firefox, track, MARKER_CATEGORY), "%u", category);
    return next(firefox, track, MARKER_DATA);
}

static void write_cause(struct vmt_json *json, uint64_t time, uint32_t node)
{
    vmt_json(json, "cause:{time:%s stack:%s}", milliseconds(time).text,
             vmt_firefox_index(node).text);
}

static void on_pause(void *data, const struct vmt_pause *pause)
{
    struct vmt_json *json = add_marker(data, pause->track, VMT_KIND_GC, VMT_FIREFOX_PAUSE_NAME,
                                       pause->start, &pause->end);
    vmt_json(json, "{type:'Pause' reason:%u zone:%" PRIu64 " before:%" PRIu64 " after:%" PRIu64,
             VMT_FIREFOX_LABELS + pause->reason, pause->zone, pause->heap_before,
             pause->heap_after);
    write_cause(json, pause->start, pause->node);
    vmt_json(json, "}");
}

static void on_phase(void *data, const struct vmt_phase *phase)
{
    struct vmt_json *json = add_marker(data, phase->track, VMT_KIND_GC,
                                       VMT_FIREFOX_LABELS + phase->name, phase->start, &phase->end);
    vmt_json(json, "{type:'Phase' zone:%" PRIu64 " runs:'%s'}", phase->zone,
             phase->background ? "background" : "foreground");
}

static void on_compile(void *data, const struct vmt_compile *compile)
{
    struct vmt_json *json = add_marker(data, compile->track, VMT_KIND_COMPILE,
                                       VMT_FIREFOX_COMPILE_NAME, compile->start, &compile->end);
    vmt_json(json, "{type:'Compile' source:%u status:%" PRId64 "}",
             VMT_FIREFOX_LABELS + compile->source, compile->status);
}

static void on_task(void *data, const struct vmt_task *task)
{
    const struct vmt_cause *cause = &task->causes[0];
    struct vmt_json *json = add_marker(data, task->track, VMT_FIREFOX_TASK,
                                       VMT_FIREFOX_LABELS + task->name, task->start, &task->end);
    vmt_json(json, "{type:'Task' number:%" PRIu64, task->number);
    if (task->unfinished)
        vmt_json(json, "state:'unfinished'");
    if (task->cause_count > 0 && cause->time <= task->start) {
        if (cause->number)
            vmt_json(json, "parent:%" PRIu64, cause->number);
        vmt_json(json, "queued:%s", milliseconds(task->start - cause->time).text);
        write_cause(json, cause->time, cause->node);
    }
    vmt_json(json, "}");
}

static void on_mark(void *data, const struct vmt_mark *mark)
{
    struct vmt_json *json = add_marker(data, mark->track, VMT_FIREFOX_MARK,
                                       VMT_FIREFOX_LABELS + mark->name, mark->time, NULL);
    vmt_json(json, "{type:'Mark' text:'%s'", mark->text);
    write_cause(json, mark->time, mark->node);
    vmt_json(json, "}");
}

static void on_loss(void *data, const struct vmt_loss *loss)
{
    vmt_json(
        add_marker(data, loss->track, VMT_KIND_GAP, VMT_FIREFOX_LOSS_NAME, loss->start, &loss->end),
        "{type:'Loss'}");
}

static void on_allocation(void *data, const struct vmt_allocation *object)
{
    struct firefox *firefox = data;
    vmt_json(next(firefox, object->track, OBJECT_STACK), "%s",
             vmt_firefox_index(object->node).text);
    vmt_json(next(firefox, object->track, OBJECT_TIME), "%s", milliseconds(object->time).text);
    vmt_json(next(firefox, object->track, OBJECT_WEIGHT), "%" PRIu64, object->bytes);
    vmt_json(next(firefox, object->track, OBJECT_KIND), "'%s'",
             vmt_tree_text(&firefox->profile->tree, object->kind));
}

static void add_change(struct firefox *firefox, struct counter *counter, uint64_t time,
                       int64_t value)
{
    bool falls = value < counter->value;
    uint64_t rise = (uint64_t)value - (uint64_t)counter->value;
    vmt_json(vmt_column_next(&firefox->store, &counter->times), "%s", milliseconds(time).text);
    vmt_json(vmt_column_next(&firefox->store, &counter->changes), "%s%" PRIu64, falls ? "-" : "",
             falls ? -rise : rise);
    counter->value = value;
}

static void on_counter(void *data, const struct vmt_counter *reading)
{
    struct firefox *firefox = data;
    uint32_t at = vmt_map_number(&firefox->counter_numbers, reading->track, reading->name);
    if (at == firefox->counters.count) {
        *VMT_APPEND(firefox->counters) =
            (struct counter){.track = reading->track, .name = reading->name};
        /* The viewer adds up the changes, and ignores the first. */
        add_change(firefox, &firefox->counters.at[at], reading->time, 0);
    }
    add_change(firefox, &firefox->counters.at[at], reading->time, reading->value);
}

/* Leaves the table's object open. */
static void begin_table(struct firefox *firefox, const struct thread *thread, const char *key,
                        enum column first, enum column last)
{
    vmt_json(&firefox->json, "\n%s:{", key);
    for (enum column column = first; column <= last; column++)
        vmt_column_write(&firefox->store, &thread->columns[column], column_keys[column],
                         &firefox->json);
    vmt_json(&firefox->json, "length:%" PRIu64, thread->columns[first].count);
}

/* `number` counts the threads that are written, from 1. */
static void write_thread(struct firefox *firefox, const struct thread *thread, const char *name,
                         uint32_t process, uint32_t number)
{
    struct vmt_json *json = &firefox->json;
    const struct vmt_profile *profile = firefox->profile;
    bool is_main = !firefox->main_threads.at[process];
    if (is_main)
        firefox->main_threads.at[process] = number;
    vmt_json(json,
             "{name:'%s' processName:'%s' pid:'%u' tid:%u isMainThread:%s processType:'default' "
             "processStartupTime:0 processShutdownTime:null registerTime:0 unregisterTime:null "
             "pausedRanges:[] showMarkersInTimeline:true",
             name, vmt_export_process_name(profile, process), firefox->pids[process], number,
             vmt_json_truth(is_main));
    begin_table(firefox, thread, "samples", SAMPLE_STACK, SAMPLE_CPU);
    vmt_json(json, "weightType:'%s'}", profile->unitless ? "samples" : "tracing-ms");
    begin_table(firefox, thread, "markers", MARKER_NAME, MARKER_DATA);
    vmt_json(json, "}");
    uint64_t objects = thread->columns[OBJECT_TIME].count;
    if (objects > 0) {
        begin_table(firefox, thread, "jsAllocations", OBJECT_STACK, OBJECT_KIND);
        vmt_column_repeat(json, "typeName", "\"\"", objects);
        vmt_column_repeat(json, "coarseType", "\"\"", objects);
        vmt_column_repeat(json, "inNursery", "false", objects);
        vmt_json(json, "weightType:'bytes'}");
    }
    vmt_json(json, "}\n");
}

static void write_threads(struct firefox *firefox)
{
    static const struct thread idle;
    const struct vmt_profile *profile = firefox->profile;
    uint32_t written = 0;
    VMT_EXTEND(firefox->main_threads, profile->processes.count + 1);
    for (uint32_t track = 0; track < firefox->threads.count; track++) {
        const struct thread *thread = &firefox->threads.at[track];
        char *name = vmt_export_track_name(profile, track);
        if (thread->columns[SAMPLE_TIME].count || thread->columns[MARKER_NAME].count ||
            thread->columns[OBJECT_TIME].count)
            write_thread(firefox, thread, name, profile->tracks.at[track].process, ++written);
        free(name);
    }
    /* The viewer needs a thread for a process's counters to stand under. */
    for (uint32_t process = 0; process < profile->processes.count; process++)
        if (!firefox->main_threads.at[process])
            write_thread(firefox, &idle, "idle", process, ++written);
}

static void write_counter(struct firefox *firefox, const struct counter *counter)
{
    struct vmt_json *json = &firefox->json;
    const struct vmt_profile *profile = firefox->profile;
    const char *name = vmt_tree_text(&profile->tree, counter->name);
    char *track = vmt_export_track_name(profile, counter->track);
    uint32_t process = profile->tracks.at[counter->track].process;
    vmt_json(json,
             "{name:'%s' category:'Counter' description:'%s' pid:'%u' mainThreadIndex:%u "
             "display:{graphType:'line-accumulated' unit:'' color:'orange' "
             "markerSchemaLocation:null sortWeight:50 label:'%s' tooltipRows:["
             "{type:'value' source:'accumulated' format:{unit:'number'} "
             "label:'value above the lowest'}"
             "{type:'value' source:'count-range' format:{unit:'number'} label:'range'}]}\n"
             "samples:{",
             name, track, firefox->pids[process], firefox->main_threads.at[process] - 1, name);
    vmt_column_write(&firefox->store, &counter->times, "time", json);
    vmt_column_write(&firefox->store, &counter->changes, "count", json);
    vmt_json(json, "length:%" PRIu64 "}}\n", counter->times.count);
    free(track);
}

static void write_profile(struct firefox *firefox, const char *title)
{
    struct vmt_json *json = &firefox->json;
    firefox->pids = vmt_export_pids(firefox->profile);
    vmt_json(json, "{");
    vmt_firefox_meta(json, firefox->profile, title);
    vmt_firefox_shared(json, &firefox->profile->tree);
    vmt_json(json, "threads:[");
    write_threads(firefox);
    vmt_json(json, "] libs:[] counters:[");
    for (size_t at = 0; at < firefox->counters.count; at++)
        write_counter(firefox, &firefox->counters.at[at]);
    vmt_json(json, "]}\n");
    vmt_json_flush(json);
}

static void clear(struct firefox *firefox)
{
    for (size_t track = 0; track < firefox->threads.count; track++)
        for (int column = 0; column < COLUMNS; column++)
            vmt_column_clear(&firefox->threads.at[track].columns[column]);
    for (size_t at = 0; at < firefox->counters.count; at++) {
        vmt_column_clear(&firefox->counters.at[at].times);
        vmt_column_clear(&firefox->counters.at[at].changes);
    }
    free(firefox->threads.at);
    free(firefox->counters.at);
    free(firefox->counter_numbers.slots);
    free(firefox->main_threads.at);
    free(firefox->pids);
    free(firefox->json.text.at);
    if (firefox->store.file)
        fclose(firefox->store.file);
}

bool vmt_export_firefox(const struct vmt_export *job)
{
    if (job->value > VMT_WAIT && job->value != VMT_BYTES) {
        job->say("the firefox format shows time and bytes; for others, use pprof or svg");
        return false;
    }
    struct vmt_profile *profile = vmt_profile_new();
    struct firefox firefox = {.json.out = job->out,
                              .profile = profile,
                              .value = job->value == VMT_BYTES ? VMT_TIME : job->value};
    const struct vmt_observer observer = {
        .data = &firefox,
        .span = on_span,
        .pause = on_pause,
        .phase = on_phase,
        .compile = on_compile,
        .task = on_task,
        .mark = on_mark,
        .counter = on_counter,
        .allocation = on_allocation,
        .loss = on_loss,
    };
    bool read = job->source->read(job->source, profile, &observer);
    for (uint32_t track = 0; track < firefox.threads.count; track++)
        end_samples(&firefox, track);
    if (read && !firefox.store.error)
        write_profile(&firefox, job->title);
    if (firefox.store.error)
        job->say("cannot keep a temporary file in %s: %s; set TMPDIR to another folder",
                 vmt_temporary_root(), strerror(firefox.store.error));
    clear(&firefox);
    vmt_profile_free(profile);
    return read && !firefox.store.error;
}
