/*
 * The Firefox Profiler's processed format, which it upgrades on loading. Unlike the Gecko format it
 * gives each sample a weight, so totals are exact. Times are in milliseconds.
 */
#include "output/export/columns.h"
#include "output/export/common.h"
#include "output/export/firefox_tables.h"

#include <inttypes.h>
#include <stdarg.h>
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
    FILE *out;
    const struct vmt_profile *profile;
    enum vmt_value value; /* what samples weigh */
    struct vmt_column_store store;
    VMT_ARRAY(struct thread) threads; /* one for each track */
    VMT_ARRAY(struct counter) counters;
    struct vmt_map counter_numbers;
    struct vmt_export_pids pids;
    struct vmt_export_names names;
    VMT_ARRAY(uint32_t) main_threads; /* of each process, counted from 1 among those written */
};

static struct vmt_figure milliseconds(uint64_t nanoseconds)
{
    return vmt_export_decimal(nanoseconds, 6);
}

static struct vmt_figure number(uint64_t value)
{
    return vmt_export_decimal(value, 0);
}

static struct vmt_figure stack_of(uint32_t node)
{
    return node ? number(node - 1) : (struct vmt_figure){"null"};
}

static struct thread *thread_of(struct firefox *firefox, uint32_t track)
{
    if (track >= firefox->threads.count)
        VMT_EXTEND(firefox->threads, track + 1);
    return &firefox->threads.at[track];
}

static void add(struct firefox *firefox, uint32_t track, enum column column, const char *json)
{
    vmt_column_add(&firefox->store, &thread_of(firefox, track)->columns[column], json);
}

/* A sample lasts until the next, which carries its CPU time. */
static void add_sample(struct firefox *firefox, uint32_t track, uint32_t node, uint64_t time,
                       uint64_t weight)
{
    struct thread *thread = thread_of(firefox, track);
    add(firefox, track, SAMPLE_STACK, stack_of(node).text);
    add(firefox, track, SAMPLE_TIME, milliseconds(time).text);
    add(firefox, track, SAMPLE_WEIGHT,
        vmt_export_decimal(weight, firefox->profile->unitless ? 0 : 6).text);
    add(firefox, track, SAMPLE_CPU, number(thread->cpu).text);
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

/* An instant has no `end`. The marker's data is left open, for describe(). */
static void begin_marker(struct firefox *firefox, uint32_t track, unsigned category, uint64_t name,
                         uint64_t start, const uint64_t *end)
{
    add(firefox, track, MARKER_NAME, number(name).text);
    add(firefox, track, MARKER_START, milliseconds(start).text);
    add(firefox, track, MARKER_END, end ? milliseconds(*end).text : "null");
    add(firefox, track, MARKER_PHASE, end ? "1" : "0");
    add(firefox, track, MARKER_CATEGORY, number(category).text);
    add(firefox, track, MARKER_DATA, "{");
}

static void continue_data(struct firefox *firefox, uint32_t track, const char *json)
{
    vmt_column_continue(&firefox->store, &thread_of(firefox, track)->columns[MARKER_DATA], json);
}

__attribute__((format(printf, 3, 4))) static void describe(struct firefox *firefox, uint32_t track,
                                                           const char *format, ...)
{
    char json[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(json, sizeof json, format, arguments);
    va_end(arguments);
    continue_data(firefox, track, json);
}

static void end_with_stack(struct firefox *firefox, uint32_t track, uint64_t time, uint32_t node)
{
    describe(firefox, track, ",\"cause\":{\"time\":%s,\"stack\":%s}}", milliseconds(time).text,
             stack_of(node).text);
}

static void on_pause(void *data, const struct vmt_pause *pause)
{
    begin_marker(data, pause->track, VMT_KIND_GC, VMT_FIREFOX_PAUSE_NAME, pause->start,
                 &pause->end);
    describe(data, pause->track,
             "\"type\":\"Pause\",\"reason\":%" PRIu32 ",\"zone\":%" PRIu64 ",\"before\":%" PRIu64
             ",\"after\":%" PRIu64,
             VMT_FIREFOX_LABELS + pause->reason, pause->zone, pause->heap_before,
             pause->heap_after);
    end_with_stack(data, pause->track, pause->start, pause->node);
}

static void on_phase(void *data, const struct vmt_phase *phase)
{
    begin_marker(data, phase->track, VMT_KIND_GC, VMT_FIREFOX_LABELS + phase->name, phase->start,
                 &phase->end);
    describe(data, phase->track, "\"type\":\"Phase\",\"zone\":%" PRIu64 ",\"runs\":\"%s\"}",
             phase->zone, phase->background ? "background" : "foreground");
}

static void on_compile(void *data, const struct vmt_compile *compile)
{
    begin_marker(data, compile->track, VMT_KIND_COMPILE, VMT_FIREFOX_COMPILE_NAME, compile->start,
                 &compile->end);
    describe(data, compile->track,
             "\"type\":\"Compile\",\"source\":%" PRIu32 ",\"status\":%" PRId64 "}",
             VMT_FIREFOX_LABELS + compile->source, compile->status);
}

static void on_task(void *data, const struct vmt_task *task)
{
    const struct vmt_cause *cause = &task->causes[0];
    begin_marker(data, task->track, VMT_FIREFOX_TASK, VMT_FIREFOX_LABELS + task->name, task->start,
                 &task->end);
    describe(data, task->track, "\"type\":\"Task\",\"number\":%" PRIu64 "%s", task->number,
             task->unfinished ? ",\"state\":\"unfinished\"" : "");
    if (task->cause_count == 0 || cause->time > task->start) {
        continue_data(data, task->track, "}");
        return;
    }
    if (cause->number)
        describe(data, task->track, ",\"parent\":%" PRIu64, cause->number);
    describe(data, task->track, ",\"queued\":%s", milliseconds(task->start - cause->time).text);
    end_with_stack(data, task->track, cause->time, cause->node);
}

static void on_mark(void *data, const struct vmt_mark *mark)
{
    char *text = vmt_export_quoted(mark->text);
    begin_marker(data, mark->track, VMT_FIREFOX_MARK, VMT_FIREFOX_LABELS + mark->name, mark->time,
                 NULL);
    continue_data(data, mark->track, "\"type\":\"Mark\",\"text\":");
    continue_data(data, mark->track, text);
    end_with_stack(data, mark->track, mark->time, mark->node);
    free(text);
}

static void on_loss(void *data, const struct vmt_loss *loss)
{
    begin_marker(data, loss->track, VMT_KIND_GAP, VMT_FIREFOX_LOSS_NAME, loss->start, &loss->end);
    continue_data(data, loss->track, "\"type\":\"Loss\"}");
}

static void on_allocation(void *data, const struct vmt_allocation *object)
{
    struct firefox *firefox = data;
    add(firefox, object->track, OBJECT_STACK, stack_of(object->node).text);
    add(firefox, object->track, OBJECT_TIME, milliseconds(object->time).text);
    add(firefox, object->track, OBJECT_WEIGHT, number(object->bytes).text);
    add(firefox, object->track, OBJECT_KIND,
        vmt_export_name(&firefox->names, &firefox->profile->tree, object->kind));
}

static void add_change(struct firefox *firefox, struct counter *counter, uint64_t time,
                       int64_t value)
{
    char change[32];
    bool falls = value < counter->value;
    snprintf(change, sizeof change, "%s%" PRIu64, falls ? "-" : "",
             falls ? (uint64_t)counter->value - (uint64_t)value
                   : (uint64_t)value - (uint64_t)counter->value);
    vmt_column_add(&firefox->store, &counter->times, milliseconds(time).text);
    vmt_column_add(&firefox->store, &counter->changes, change);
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
    fprintf(firefox->out, ",\n\"%s\":{", key);
    for (enum column column = first; column <= last; column++)
        vmt_column_write(&firefox->store, &thread->columns[column], column_keys[column],
                         firefox->out);
    fprintf(firefox->out, "\"length\":%" PRIu64, thread->columns[first].count);
}

/* Follows the thread's name. `index` counts the threads that were written before. */
static void write_thread(struct firefox *firefox, const struct thread *thread, uint32_t process,
                         uint32_t index)
{
    FILE *out = firefox->out;
    const struct vmt_profile *profile = firefox->profile;
    const struct vmt_process *file = &profile->processes.at[process];
    bool is_main = !firefox->main_threads.at[process];
    if (is_main)
        firefox->main_threads.at[process] = index + 1;
    fprintf(out,
            "\",\"processName\":%s,\"pid\":\"%" PRIu32 "\",\"tid\":%" PRIu32 ",\"isMainThread\":%s,"
            "\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
            "\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[],"
            "\"showMarkersInTimeline\":true",
            vmt_export_name(&firefox->names, &profile->tree,
                            file->command ? file->command : file->path),
            vmt_export_pid(&firefox->pids, profile, process), index + 1,
            is_main ? "true" : "false");
    begin_table(firefox, thread, "samples", SAMPLE_STACK, SAMPLE_CPU);
    fprintf(out, ",\"weightType\":\"%s\"}", profile->unitless ? "samples" : "tracing-ms");
    begin_table(firefox, thread, "markers", MARKER_NAME, MARKER_DATA);
    putc('}', out);
    uint64_t objects = thread->columns[OBJECT_TIME].count;
    if (objects > 0) {
        begin_table(firefox, thread, "jsAllocations", OBJECT_STACK, OBJECT_KIND);
        putc(',', out);
        vmt_column_repeat("typeName", "\"\"", objects, out);
        vmt_column_repeat("coarseType", "\"\"", objects, out);
        vmt_column_repeat("inNursery", "false", objects, out);
        fputs("\"weightType\":\"bytes\"}", out);
    }
    putc('}', out);
}

static void write_threads(struct firefox *firefox)
{
    const struct vmt_profile *profile = firefox->profile;
    uint32_t written = 0;
    VMT_EXTEND(firefox->main_threads, profile->processes.count + 1);
    fputs("\"threads\":[", firefox->out);
    for (uint32_t track = 0; track < firefox->threads.count; track++) {
        const struct thread *thread = &firefox->threads.at[track];
        if (!thread->columns[SAMPLE_TIME].count && !thread->columns[MARKER_NAME].count &&
            !thread->columns[OBJECT_TIME].count)
            continue;
        fprintf(firefox->out, "%s{\"name\":\"", written ? ",\n" : "");
        vmt_export_track_name(firefox->out, profile, track);
        write_thread(firefox, thread, profile->tracks.at[track].process, written++);
    }
    /* The viewer needs a thread for a process's counters to stand under. */
    for (uint32_t process = 0; process < profile->processes.count; process++) {
        static const struct thread idle;
        if (firefox->main_threads.at[process])
            continue;
        fprintf(firefox->out, "%s{\"name\":\"idle", written ? ",\n" : "");
        write_thread(firefox, &idle, process, written++);
    }
    fputs("],\n", firefox->out);
}

static void write_counter(struct firefox *firefox, const struct counter *counter)
{
    FILE *out = firefox->out;
    const struct vmt_profile *profile = firefox->profile;
    const char *name = vmt_export_name(&firefox->names, &profile->tree, counter->name);
    uint32_t process = profile->tracks.at[counter->track].process;
    fprintf(out, "{\"name\":%s,\"category\":\"Counter\",\"description\":\"", name);
    vmt_export_track_name(out, profile, counter->track);
    fprintf(out,
            "\",\"pid\":\"%" PRIu32 "\",\"mainThreadIndex\":%" PRIu32 ",\"display\":{"
            "\"graphType\":\"line-accumulated\",\"unit\":\"\",\"color\":\"orange\","
            "\"markerSchemaLocation\":null,\"sortWeight\":50,\"label\":%s,\"tooltipRows\":["
            "{\"type\":\"value\",\"source\":\"accumulated\",\"format\":{\"unit\":\"number\"},"
            "\"label\":\"value above the lowest\"},"
            "{\"type\":\"value\",\"source\":\"count-range\",\"format\":{\"unit\":\"number\"},"
            "\"label\":\"range\"}]},\n\"samples\":{",
            vmt_export_pid(&firefox->pids, profile, process), firefox->main_threads.at[process] - 1,
            name);
    vmt_column_write(&firefox->store, &counter->times, "time", out);
    vmt_column_write(&firefox->store, &counter->changes, "count", out);
    fprintf(out, "\"length\":%" PRIu64 "}}", counter->times.count);
}

static void write_profile(struct firefox *firefox, const char *title)
{
    putc('{', firefox->out);
    vmt_firefox_meta(firefox->out, firefox->profile, title);
    vmt_firefox_shared(firefox->out, &firefox->profile->tree);
    write_threads(firefox);
    fputs("\"libs\":[],\"counters\":[", firefox->out);
    for (size_t at = 0; at < firefox->counters.count; at++) {
        fputs(at ? ",\n" : "", firefox->out);
        write_counter(firefox, &firefox->counters.at[at]);
    }
    fputs("]}\n", firefox->out);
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
    vmt_export_pids_clear(&firefox->pids);
    vmt_export_names_clear(&firefox->names);
}

bool vmt_export_firefox(const struct vmt_export *job)
{
    if (job->value > VMT_WAIT && job->value != VMT_BYTES) {
        fputs("vmtap: the firefox format shows time and bytes; for others, use pprof or svg\n",
              stderr);
        return false;
    }
    struct vmt_profile *profile = vmt_profile_new();
    struct firefox firefox = {.out = job->out,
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
    bool stored = vmt_column_store_close(&firefox.store);
    clear(&firefox);
    vmt_profile_free(profile);
    return read && stored;
}
