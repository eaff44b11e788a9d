#include "native/finish.h"

#include "format/stream.h"
#include "native/weave.h"

/* One stream, as it is read and as it is written. */
struct rewritten {
    struct vmt_stream *stream;
    const char *dispatch;
    const char *script[VMT_MAX_DEPTH];
    size_t depth;
    /* The stack for the sample at `woven_at`, if `is_woven`. */
    const char *woven[VMT_MAX_DEPTH];
    size_t woven_depth;
    uint64_t woven_at;
    bool is_woven, is_cut;
    struct vmt_stack_copy *copy;
};

struct vmt_finish {
    bool keep_dispatch;
    struct vmt_names names;
    struct vmt_binaries binaries;
    struct vmt_address_space space;
    struct vmt_spool *spool;
    struct vmt_index streams;
    uint64_t cut_stacks;
    struct vmt_snapshot_room room;
    struct vmt_native_stack native;
};

struct vmt_finish *vmt_finish_new(bool keep_dispatch, const struct vmt_opener *opener)
{
    struct vmt_finish *finish = vmt_allocate(1, sizeof *finish);
    finish->keep_dispatch = keep_dispatch;
    finish->binaries.names = &finish->names;
    finish->binaries.opener = opener;
    finish->spool = vmt_must(vmt_spool_new(SIZE_MAX / 2, false));
    return finish;
}

static void end_stream(struct vmt_finish *finish, uint64_t number)
{
    struct rewritten *each = vmt_index_get(&finish->streams, number);
    vmt_stream_close(each->stream);
    free(each->copy);
    vmt_index_remove(&finish->streams, number);
}

void vmt_finish_free(struct vmt_finish *finish)
{
    while (finish->streams.count)
        end_stream(finish, finish->streams.at->key);
    vmt_index_clear(&finish->streams);
    vmt_spool_release(finish->spool);
    vmt_binaries_clear(&finish->binaries);
    vmt_index_clear(&finish->names.by_id);
    free(finish->space.modules.at);
    free(finish->space.code.at);
    free(finish);
}

static const char *text_of(const struct vmt_reader *reader, union vmt_name name)
{
    return vmt_reader_label(reader, name.label).text;
}

static void add_module(struct vmt_finish *finish, const struct vmt_reader *reader,
                       const struct vmt_record *record)
{
    struct vmt_range range = {.start = record->as.module.start,
                              .end = record->as.module.end,
                              .from = record->as.module.from,
                              .bias = record->as.module.bias};
    if (range.end)
        range.owner = vmt_binary_get(&finish->binaries, text_of(reader, record->as.module.path),
                                     record->text, record->count);
    vmt_ranges_add(&finish->space.modules, range);
}

static void add_code(struct vmt_finish *finish, const struct vmt_reader *reader,
                     const struct vmt_record *record)
{
    struct vmt_range range = {.start = record->as.code.address,
                              .end = record->as.code.address + record->as.code.bytes,
                              .from = record->time};
    if (record->type == VMT_CODE_LOAD)
        range.owner = (void *)vmt_names_native(&finish->names, "[jit] ",
                                               text_of(reader, record->as.code.name), "");
    vmt_ranges_add(&finish->space.code, range);
}

void vmt_finish_survey(struct vmt_finish *finish, const struct vmt_reader *reader,
                       const struct vmt_record *record)
{
    if (record->type == VMT_PROCESS)
        finish->binaries.recorded_at = record->as.process.unix_time;
    else if (record->type == VMT_MODULE)
        add_module(finish, reader, record);
    else if (record->type == VMT_CODE_LOAD || record->type == VMT_CODE_UNLOAD)
        add_code(finish, reader, record);
}

static struct rewritten *stream_of(struct vmt_finish *finish, uint32_t number)
{
    struct rewritten *each = vmt_index_get(&finish->streams, number);
    if (!each) {
        each = vmt_index_add(&finish->streams, number, sizeof *each);
        each->stream = vmt_must(vmt_stream_open(finish->spool, 0, NULL));
        /* Counters and background phases name their context by this number. */
        each->stream->number = number;
    }
    return each;
}

static void change_stack(struct vmt_finish *finish, struct rewritten *each,
                         const struct vmt_reader *reader, const struct vmt_record *record)
{
    each->depth = (size_t)record->as.stack.keep;
    for (size_t at = 0; at < record->count; at++) {
        struct vmt_text label = vmt_reader_label(reader, record->labels[at]);
        each->script[each->depth++] = vmt_names_copy(&finish->names, label);
    }
}

static void weave(struct vmt_finish *finish, struct rewritten *each, const uint64_t *entered)
{
    struct vmt_weave parts = {each->script,    entered,        each->depth,
                              &finish->native, each->dispatch, finish->keep_dispatch};
    each->woven_depth = vmt_weave(&parts, each->woven, &each->is_cut);
}

static void take_snapshot(struct vmt_finish *finish, struct rewritten *each,
                          const struct vmt_record *record)
{
    struct vmt_snapshot snapshot;
    if (!each->copy)
        each->copy = vmt_allocate(1, sizeof *each->copy);
    if (*record->as.native.dispatch.text)
        each->dispatch =
            vmt_names_get(&finish->names, VMT_KIND_TEXT, record->as.native.dispatch.text);
    each->woven_at = record->time;
    each->is_woven = vmt_snapshot_decode(record, each->copy, &finish->room, &snapshot) &&
                     snapshot.depth == each->depth;
    if (each->is_woven) {
        vmt_unwind(&finish->space, record->time, record->as.native.machine, &snapshot,
                   &finish->native);
        weave(finish, each, snapshot.entered);
    }
}

static bool is_on_top(const struct rewritten *each, const struct vmt_label *label)
{
    return each->depth > 0 && !strcmp(each->script[each->depth - 1], label->text);
}

static struct vmt_stack stack_of_sample(struct vmt_finish *finish, struct rewritten *each,
                                        const struct vmt_record *record)
{
    if (is_on_top(each, &vmt_not_sampled))
        return (struct vmt_stack){each->script, each->depth};
    if (!each->is_woven || each->woven_at != record->time)
        weave(finish, each, NULL);
    /* The recorder has counted the stacks that it cut itself. */
    finish->cut_stacks += record->type == VMT_SAMPLE && each->is_cut && !is_on_top(each, &vmt_cut);
    return (struct vmt_stack){each->woven, each->woven_depth};
}

static void begin_block(struct rewritten *each, const struct vmt_record *record)
{
    vmt_stream_lose(each->stream, 0);
    each->stream->context.as = record->as;
    if (record->as.context.gap)
        each->depth = 0;
    vmt_stream_put(each->stream, &(struct vmt_record){.type = VMT_STACK, .time = record->time},
                   NULL);
}

static int write_to_stream(struct vmt_finish *finish, struct rewritten *each,
                           const struct vmt_reader *reader, const struct vmt_record *record)
{
    struct vmt_stack stack = {each->script, each->depth};
    switch (record->type) {
    case VMT_CONTEXT:
        begin_block(each, record);
        return 0;
    case VMT_STACK:
        change_stack(finish, each, reader, record);
        return 0;
    case VMT_NATIVE:
        take_snapshot(finish, each, record);
        return 0;
    case VMT_MODULE:
        return 0;
    case VMT_SAMPLE:
    case VMT_LINES:
        stack = stack_of_sample(finish, each, record);
        break;
    case VMT_GC_BEGIN:
    case VMT_ALLOC:
    case VMT_TASK_SCHEDULE:
    case VMT_MARK:
        break;
    default:
        stack.labels = NULL;
    }
    bool has_stack = stack.labels && each->stream->context.as.context.name.text;
    return vmt_stream_put(each->stream, record, has_stack ? &stack : NULL) ? 0 : -ENOMEM;
}

static int write_head(struct vmt_finish *finish, struct vmt_record *process, int fd)
{
    vmt_ranges_sort(&finish->space.modules);
    vmt_ranges_sort(&finish->space.code);
    process->as.process.mode &= ~(uint64_t)VMT_MODE_NATIVE;
    process->as.process.mode |= VMT_MODE_WOVEN;
    int error = vmt_write_file_header(fd);
    return error ? error : vmt_write_record(fd, process);
}

int vmt_finish_flush(struct vmt_finish *finish, int fd)
{
    return vmt_spool_drain(finish->spool, fd, true);
}

int vmt_finish_write(struct vmt_finish *finish, const struct vmt_reader *reader,
                     const struct vmt_record *record, int fd)
{
    /* Only a trace has the short forms, and it has no native frames. */
    const char *signature = vmt_signature(record->type);
    if (!signature)
        return -EBADMSG;
    struct vmt_record copy = *record;
    for (size_t field = 0; signature[field]; field++)
        if (signature[field] == 'n')
            copy.as.at[field].name.text = text_of(reader, record->as.at[field].name);
    if (record->type == VMT_SOURCE)
        copy.as.source.function.text = vmt_names_copy(
            &finish->names, vmt_reader_label(reader, record->as.source.function.label));
    if (record->type == VMT_PROCESS)
        return write_head(finish, &copy, fd);
    if (record->type == VMT_STATUS) {
        copy.as.status.cut_stacks += finish->cut_stacks;
        int error = vmt_finish_flush(finish, fd);
        return error ? error : vmt_write_record(fd, &copy);
    }
    if (record->stream == 0)
        return -EBADMSG;

    struct rewritten *each = stream_of(finish, record->stream);
    uint32_t block = each->stream->serial;
    int error = write_to_stream(finish, each, reader, &copy);
    bool sealed = block != each->stream->serial;
    if (record->type == VMT_CONTEXT_FREE)
        end_stream(finish, record->stream);
    return !error && sealed ? vmt_spool_drain(finish->spool, fd, false) : error;
}
