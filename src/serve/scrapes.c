#include "serve/scrapes.h"

#include "base/clock.h"
#include "base/message.h"

#include <stdarg.h>

/* How long a window waits for a process that has fallen silent. */
enum { GRACE = 800000000 };
/* The samples of a context that answers no tick are made from outside, and lag by less than this.
 */
enum { STALL_LAG = 250000000 };
/* More live objects than this in one context are counted as allocated, but not as live. */
enum { MAX_LIVE = 1 << 22 };

struct vmt_scrape_window {
    enum vmt_scraped what;
    uint64_t start, end;
    struct vmt_tally tally;
};

struct live_object {
    uint64_t address, bytes, objects;
    uint32_t sample;
};

/* One context. */
struct stream {
    uint32_t name;
    VMT_ARRAY(uint32_t) stack;
    VMT_ARRAY(struct live_object) live;
    struct vmt_map addresses;
};

/* One attach to one process. */
struct recording {
    struct vmt_scrapes *scrapes;
    uint64_t number;
    const struct vmt_reader *reader;
    struct vmt_index streams;
    bool has_allocations;
    /* Our clock less the records', which a time namespace shifts: the least delay yet seen. */
    uint64_t shift;
    uint64_t complete_until;
    uint64_t dropped_events, dropped_samples, cut_stacks;
};

struct vmt_scrapes {
    uint64_t interval;
    uint64_t recordings_begun;
    VMT_ARRAY(struct recording *) recordings;
    VMT_ARRAY(struct vmt_scrape_window *) windows;
    struct vmt_tally allocations;
};

static uint64_t now(void)
{
    return vmt_nanoseconds(CLOCK_MONOTONIC);
}

static struct vmt_values *values_at(struct vmt_tally *tally, uint32_t sample)
{
    return &tally->sums.samples.at[sample].values;
}

static uint32_t find(struct vmt_tally *tally, const struct recording *recording,
                     const struct stream *stream, uint32_t kind)
{
    return vmt_tally_find(tally, &(struct vmt_tallied_stack){recording->reader, recording->number,
                                                             stream->stack.at, stream->stack.count,
                                                             stream->name, kind});
}

/* A sample across an edge of a window counts by the part inside. */
static void take_sample(struct recording *recording, const struct stream *stream,
                        const struct vmt_record *record)
{
    uint64_t end = record->time + recording->shift;
    uint64_t weight = record->as.sample.weight;
    uint64_t wait = record->as.sample.wait < weight ? record->as.sample.wait : weight;
    uint64_t start = weight < end ? end - weight : 0;
    for (size_t at = 0; at < recording->scrapes->windows.count; at++) {
        struct vmt_scrape_window *window = recording->scrapes->windows.at[at];
        uint64_t from = start > window->start ? start : window->start;
        uint64_t to = end < window->end ? end : window->end;
        if (window->what > VMT_SCRAPE_WALL || from >= to)
            continue;
        uint64_t inside = to - from;
        uint64_t waited =
            inside == weight ? wait : (uint64_t)((double)wait / (double)weight * (double)inside);
        struct vmt_values *values =
            values_at(&window->tally, find(&window->tally, recording, stream, 0));
        vmt_add(&values->of[VMT_TIME], inside);
        vmt_add(&values->of[VMT_CPU], waited < inside ? inside - waited : 0);
    }
}

/* Removes the object at that address, and returns it; its `objects` is 0 if there was none. */
static struct live_object take_live(struct stream *stream, uint64_t address)
{
    uint32_t number = vmt_map_get(&stream->addresses, address, 0);
    if (!number)
        return (struct live_object){0};
    struct live_object object = stream->live.at[number - 1];
    stream->live.at[number - 1] = stream->live.at[--stream->live.count];
    vmt_map_set(&stream->addresses, stream->live.at[number - 1].address, 0, number);
    vmt_map_set(&stream->addresses, address, 0, 0);
    return object;
}

static void count_as_freed(struct vmt_scrapes *scrapes, struct live_object object)
{
    if (!object.objects)
        return;
    struct vmt_values *values = values_at(&scrapes->allocations, object.sample);
    values->of[VMT_LIVE_BYTES] -= object.bytes;
    values->of[VMT_LIVE_OBJECTS] -= object.objects;
}

static void keep_live(struct vmt_scrapes *scrapes, struct stream *stream, struct live_object object)
{
    count_as_freed(scrapes, take_live(stream, object.address));
    if (stream->live.count == MAX_LIVE) {
        count_as_freed(scrapes, object);
        scrapes->allocations.profile->processes.at[0].dropped_events++;
        return;
    }
    *VMT_APPEND(stream->live) = object;
    vmt_map_set(&stream->addresses, object.address, 0, (uint32_t)stream->live.count);
}

static uint32_t add_allocation(struct vmt_tally *tally, const struct recording *recording,
                               const struct stream *stream, const struct vmt_record *record,
                               const struct live_object *object)
{
    uint32_t sample = find(tally, recording, stream, record->as.object.kind.label);
    vmt_add(&values_at(tally, sample)->of[VMT_BYTES], object->bytes);
    vmt_add(&values_at(tally, sample)->of[VMT_OBJECTS], object->objects);
    return sample;
}

static void take_allocation(struct recording *recording, struct stream *stream,
                            const struct vmt_record *record)
{
    struct vmt_scrapes *scrapes = recording->scrapes;
    uint64_t time = record->time + recording->shift;
    uint64_t size = record->as.object.bytes;
    uint64_t bytes = record->as.object.weight > size ? record->as.object.weight : size;
    struct live_object object = {.address = record->as.object.address,
                                 .bytes = bytes,
                                 .objects = size ? bytes / size + (bytes % size > size / 2) : 1};
    object.sample = add_allocation(&scrapes->allocations, recording, stream, record, &object);
    values_at(&scrapes->allocations, object.sample)->of[VMT_LIVE_BYTES] += object.bytes;
    values_at(&scrapes->allocations, object.sample)->of[VMT_LIVE_OBJECTS] += object.objects;
    keep_live(scrapes, stream, object);
    for (size_t at = 0; at < scrapes->windows.count; at++) {
        struct vmt_scrape_window *window = scrapes->windows.at[at];
        if (window->what > VMT_SCRAPE_WALL && time >= window->start && time < window->end)
            add_allocation(&window->tally, recording, stream, record, &object);
    }
}

static void take_move(struct vmt_scrapes *scrapes, struct stream *stream,
                      const struct vmt_record *record)
{
    struct live_object object = take_live(stream, record->as.move.from);
    object.address = record->as.move.to;
    if (object.objects)
        keep_live(scrapes, stream, object);
}

static void end_stream(struct recording *recording, uint64_t key)
{
    struct stream *stream = vmt_index_get(&recording->streams, key);
    for (size_t at = 0; at < stream->live.count; at++)
        count_as_freed(recording->scrapes, stream->live.at[at]);
    free(stream->stack.at);
    free(stream->live.at);
    free(stream->addresses.slots);
    vmt_index_remove(&recording->streams, key);
}

static void add_losses(struct vmt_tally *tally, const struct recording *recording,
                       const struct vmt_record *status)
{
    struct vmt_process *sum = &tally->profile->processes.at[0];
    sum->dropped_events += status->as.status.dropped_events - recording->dropped_events;
    sum->dropped_samples += status->as.status.dropped_samples - recording->dropped_samples;
    sum->cut_stacks += status->as.status.cut_stacks - recording->cut_stacks;
}

static void take_status(struct recording *recording, const struct vmt_record *record)
{
    struct vmt_scrapes *scrapes = recording->scrapes;
    uint64_t shift = now() - record->time;
    if ((int64_t)(shift - recording->shift) < 0)
        recording->shift = shift;
    recording->complete_until = record->time + recording->shift;
    add_losses(&scrapes->allocations, recording, record);
    for (size_t at = 0; at < scrapes->windows.count; at++)
        add_losses(&scrapes->windows.at[at]->tally, recording, record);
    recording->dropped_events = record->as.status.dropped_events;
    recording->dropped_samples = record->as.status.dropped_samples;
    recording->cut_stacks = record->as.status.cut_stacks;
}

static void take_record(void *process, const struct vmt_record *record)
{
    struct recording *recording = process;
    struct stream *stream = vmt_index_get(&recording->streams, record->stream);
    if (record->type == VMT_PROCESS) {
        recording->shift = now() - record->time;
        recording->has_allocations = record->as.process.alloc_bytes != 0;
    } else if (record->type == VMT_STATUS) {
        take_status(recording, record);
    } else if (record->type == VMT_CONTEXT && !stream) {
        stream = vmt_index_add(&recording->streams, record->stream, sizeof *stream);
    }
    switch (stream ? record->type : VMT_STATUS) {
    case VMT_CONTEXT:
        stream->name = record->as.context.name.label;
        stream->stack.count = record->as.context.gap ? 0 : stream->stack.count;
        break;
    case VMT_CONTEXT_FREE:
        end_stream(recording, record->stream);
        break;
    case VMT_STACK:
        if (stream->stack.count > record->as.stack.keep)
            stream->stack.count = (size_t)record->as.stack.keep;
        for (size_t at = 0; at < record->count && stream->stack.count < VMT_MAX_DEPTH; at++)
            *VMT_APPEND(stream->stack) = record->labels[at];
        break;
    case VMT_SAMPLE:
        take_sample(recording, stream, record);
        break;
    case VMT_ALLOC:
        take_allocation(recording, stream, record);
        break;
    case VMT_FREE:
        count_as_freed(recording->scrapes, take_live(stream, record->as.object.address));
        break;
    case VMT_MOVE:
        take_move(recording->scrapes, stream, record);
        break;
    default:
        break;
    }
}

static void *begin_recording(void *data, pid_t pid, struct vmt_reader *reader)
{
    struct vmt_scrapes *scrapes = data;
    struct recording *recording = vmt_allocate(1, sizeof *recording);
    (void)pid;
    *recording = (struct recording){
        .scrapes = scrapes, .number = scrapes->recordings_begun++, .reader = reader};
    return *VMT_APPEND(scrapes->recordings) = recording;
}

static void end_recording(void *process)
{
    struct recording *recording = process;
    struct vmt_scrapes *scrapes = recording->scrapes;
    while (recording->streams.count)
        end_stream(recording, recording->streams.at[0].key);
    vmt_index_clear(&recording->streams);
    for (size_t at = 0; at < scrapes->recordings.count; at++)
        if (scrapes->recordings.at[at] == recording)
            scrapes->recordings.at[at] = scrapes->recordings.at[--scrapes->recordings.count];
    free(recording);
}

struct vmt_scrapes *vmt_scrapes_new(uint64_t interval, struct vmt_listener *listener)
{
    struct vmt_scrapes *scrapes = vmt_allocate(1, sizeof *scrapes);
    scrapes->interval = interval;
    vmt_tally_init(&scrapes->allocations, interval);
    *listener = (struct vmt_listener){
        .data = scrapes, .begin = begin_recording, .record = take_record, .end = end_recording};
    return scrapes;
}

void vmt_scrapes_free(struct vmt_scrapes *scrapes)
{
    vmt_tally_clear(&scrapes->allocations);
    free(scrapes->recordings.at);
    free(scrapes->windows.at);
    free(scrapes);
}

size_t vmt_scrapes_processes(const struct vmt_scrapes *scrapes)
{
    return scrapes->recordings.count;
}

bool vmt_scrapes_have_allocations(const struct vmt_scrapes *scrapes)
{
    for (size_t at = 0; at < scrapes->recordings.count; at++)
        if (scrapes->recordings.at[at]->has_allocations)
            return true;
    return !scrapes->recordings.count;
}

struct vmt_scrape_window *vmt_window_open(struct vmt_scrapes *scrapes, enum vmt_scraped what,
                                          uint64_t duration)
{
    struct vmt_scrape_window *window = vmt_allocate(1, sizeof *window);
    window->what = what;
    window->start = now();
    window->end = window->start + duration;
    vmt_tally_init(&window->tally, scrapes->interval);
    window->tally.profile->origin = vmt_nanoseconds(CLOCK_REALTIME);
    return *VMT_APPEND(scrapes->windows) = window;
}

void vmt_window_close(struct vmt_scrapes *scrapes, struct vmt_scrape_window *window)
{
    for (size_t at = 0; at < scrapes->windows.count; at++)
        if (scrapes->windows.at[at] == window)
            scrapes->windows.at[at] = scrapes->windows.at[--scrapes->windows.count];
    vmt_tally_clear(&window->tally);
    free(window);
}

uint64_t vmt_scrapes_next_end(const struct vmt_scrapes *scrapes)
{
    uint64_t end = UINT64_MAX;
    for (size_t at = 0; at < scrapes->windows.count; at++)
        if (scrapes->windows.at[at]->end < end)
            end = scrapes->windows.at[at]->end;
    return end;
}

static bool is_complete(const struct vmt_scrapes *scrapes, const struct vmt_scrape_window *window)
{
    for (size_t at = 0; at < scrapes->recordings.count; at++)
        if (scrapes->recordings.at[at]->complete_until < window->end + STALL_LAG)
            return false;
    return true;
}

bool vmt_window_is_full(const struct vmt_scrapes *scrapes, const struct vmt_scrape_window *window)
{
    return now() >= window->end + (is_complete(scrapes, window) ? 0 : GRACE);
}

/* A scraper would bring the same warning every few seconds. */
__attribute__((format(printf, 1, 2))) static void say_once(const char *format, ...)
{
    static const char *said[4];
    char text[512];
    va_list arguments;
    size_t at = 0;
    while (at + 1 < sizeof said / sizeof *said && said[at] && said[at] != format)
        at++;
    if (said[at])
        return;
    said[at] = format;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    vmt_note("%s", text);
}

static void write_tally(struct vmt_tally *tally, enum vmt_value first, unsigned values,
                        const char *title, FILE *out)
{
    vmt_tree_tell_apart(&tally->profile->tree);
    vmt_write_pprof(
        &(struct vmt_export){.out = out, .value = first, .title = title, .say = say_once},
        tally->profile, &tally->sums, values);
}

enum { ALLOCATED = 1 << VMT_BYTES | 1 << VMT_OBJECTS };

void vmt_write_window(const struct vmt_scrapes *scrapes, struct vmt_scrape_window *window,
                      FILE *out)
{
    static const enum vmt_value firsts[] = {VMT_CPU, VMT_TIME, VMT_BYTES, VMT_BYTES};
    enum vmt_value first = firsts[window->what];
    uint64_t time = now();
    window->tally.profile->end = (time < window->end ? time : window->end) - window->start;
    write_tally(&window->tally, first, first == VMT_BYTES ? ALLOCATED : 1U << first,
                is_complete(scrapes, window)
                    ? "vmtap serve"
                    : "vmtap serve; the last records of a process had not come in time",
                out);
}

/* As in Go, the time is that of the scrape: Alloy takes a duration from two of them. */
void vmt_write_allocations(struct vmt_scrapes *scrapes, enum vmt_scraped what, FILE *out)
{
    scrapes->allocations.profile->origin = vmt_nanoseconds(CLOCK_REALTIME);
    write_tally(&scrapes->allocations, what == VMT_SCRAPE_HEAP ? VMT_LIVE_BYTES : VMT_BYTES,
                ALLOCATED | 1 << VMT_LIVE_BYTES | 1 << VMT_LIVE_OBJECTS, "vmtap serve", out);
}
