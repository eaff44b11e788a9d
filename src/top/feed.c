#include "top/feed.h"

struct stream {
    uint64_t context;
    VMT_ARRAY(uint32_t) stack;
};

struct process {
    struct vmt_top_table *table;
    const struct vmt_reader *reader;
    pid_t pid;
    uint64_t dropped;
    struct vmt_index streams;
};

static void *begin(void *table, pid_t pid, struct vmt_reader *reader)
{
    struct process *process = vmt_allocate(1, sizeof *process);
    *process = (struct process){.table = table, .reader = reader, .pid = pid};
    process->table->processes++;
    return process;
}

static struct stream *stream_of(struct process *process, uint32_t number)
{
    struct stream *stream = vmt_index_get(&process->streams, number);
    return stream ? stream : vmt_index_add(&process->streams, number, sizeof *stream);
}

static void remove_stream(struct process *process, uint64_t number)
{
    free(stream_of(process, (uint32_t)number)->stack.at);
    vmt_index_remove(&process->streams, number);
}

static void describe(const struct process *process, const struct vmt_record *record)
{
    struct vmt_top_table *table = process->table;
    if (table->pid && table->processes > 1)
        return;
    table->pid = process->pid;
    snprintf(table->command, sizeof table->command, "%s",
             vmt_reader_label(process->reader, record->as.process.command.label).text);
}

/* A counter may be read before the stream of its context. It is repeated within a second. */
static void take_counter(struct process *process, const struct vmt_record *record)
{
    uint64_t number = record->as.counter.stream ? record->as.counter.stream : record->stream;
    const struct stream *stream = vmt_index_get(&process->streams, number);
    if (stream && stream->context)
        vmt_top_set_counter(process->table, process->pid, stream->context,
                            vmt_reader_label(process->reader, record->as.counter.name.label).text,
                            record->as.counter.value);
}

static void take_own(struct process *process, const struct vmt_record *record)
{
    const union vmt_fields *as = &record->as;
    struct stream *stream = stream_of(process, record->stream);
    if (record->type == VMT_CONTEXT) {
        stream->context = as->context.id;
        stream->stack.count = as->context.gap ? 0 : stream->stack.count;
    } else if (record->type == VMT_STACK) {
        if (as->stack.keep < stream->stack.count)
            stream->stack.count = (size_t)as->stack.keep;
        for (size_t at = 0; at < record->count; at++)
            *VMT_APPEND(stream->stack) = record->labels[at];
    } else if (record->type == VMT_SAMPLE) {
        uint64_t wait = as->sample.wait < as->sample.weight ? as->sample.wait : as->sample.weight;
        vmt_top_add_sample(process->table, process->reader, stream->stack.at, stream->stack.count,
                           as->sample.weight - wait, wait);
    } else {
        if (stream->context)
            vmt_top_remove_counters(process->table, process->pid, stream->context);
        remove_stream(process, record->stream);
    }
}

static void take(void *data, const struct vmt_record *record)
{
    struct process *process = data;
    enum vmt_type type = record->type;
    if (type == VMT_CONTEXT || type == VMT_STACK || type == VMT_SAMPLE ||
        type == VMT_CONTEXT_FREE) {
        take_own(process, record);
    } else if (type == VMT_COUNTER) {
        take_counter(process, record);
    } else if (type == VMT_PROCESS) {
        describe(process, record);
    } else if (type == VMT_STATUS) {
        uint64_t dropped = record->as.status.dropped_events + record->as.status.dropped_samples;
        process->table->dropped += dropped - process->dropped;
        process->dropped = dropped;
    }
}

static void end(void *data)
{
    struct process *process = data;
    vmt_top_remove_counters(process->table, process->pid, 0);
    process->table->processes--;
    while (process->streams.count)
        remove_stream(process, process->streams.at->key);
    vmt_index_clear(&process->streams);
    free(process);
}

struct vmt_listener vmt_top_listener(struct vmt_top_table *table)
{
    return (struct vmt_listener){table, begin, take, end};
}
