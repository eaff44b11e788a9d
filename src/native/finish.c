#include "native/finish.h"

#include "format/stream.h"
#include "native/weave.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* One stream, as it is read and as it is written. */
struct lane {
    UT_hash_handle hh;
    uint32_t number;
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
    struct lane *lanes;
    uint64_t cut_stacks;
    struct vmt_snapshot_room room;
    struct vmt_native_stack native;
};

struct vmt_finish *vmt_finish_new(bool keep_dispatch,
                                  void (*warn)(const char *path, const char *problem))
{
    struct vmt_finish *finish = calloc(1, sizeof *finish);
    if (!finish)
        return NULL;
    finish->keep_dispatch = keep_dispatch;
    finish->binaries = (struct vmt_binaries){.names = &finish->names, .warn = warn};
    finish->spool = vmt_spool_new(SIZE_MAX / 2, false);
    if (finish->spool)
        return finish;
    free(finish);
    return NULL;
}

static void end_lane(struct vmt_finish *finish, struct lane *lane)
{
    HASH_DEL(finish->lanes, lane); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    vmt_stream_close(lane->stream);
    free(lane->copy);
    free(lane);
}

void vmt_finish_free(struct vmt_finish *finish)
{
    if (!finish)
        return;
    while (finish->lanes)
        end_lane(finish, finish->lanes);
    vmt_spool_release(finish->spool);
    vmt_binaries_clear(&finish->binaries);
    vmt_names_clear(&finish->names);
    free(finish->space.modules.at);
    free(finish->space.code.at);
    free(finish);
}

static const char *text_of(const struct vmt_reader *reader, union vmt_name name)
{
    return vmt_reader_label(reader, name.label).text;
}

static bool add_module(struct vmt_finish *finish, const struct vmt_reader *reader,
                       const struct vmt_record *record)
{
    struct vmt_range range = {.start = record->as.module.start,
                              .end = record->as.module.end,
                              .from = record->as.module.from,
                              .bias = record->as.module.bias};
    if (range.end)
        range.owner = vmt_binary_get(&finish->binaries, text_of(reader, record->as.module.path),
                                     record->text, record->count);
    return (range.owner || !range.end) && vmt_ranges_add(&finish->space.modules, range);
}

static bool add_code(struct vmt_finish *finish, const struct vmt_reader *reader,
                     const struct vmt_record *record)
{
    struct vmt_range range = {.start = record->as.code.address,
                              .end = record->as.code.address + record->as.code.bytes,
                              .from = record->time};
    if (record->type == VMT_CODE_LOAD)
        range.owner = (void *)vmt_names_native(&finish->names, "[jit] ",
                                               text_of(reader, record->as.code.name), "");
    return vmt_ranges_add(&finish->space.code, range);
}

int vmt_finish_survey(struct vmt_finish *finish, const struct vmt_reader *reader,
                      const struct vmt_record *record)
{
    bool added = true;
    if (record->type == VMT_PROCESS)
        finish->binaries.recorded_at = record->as.process.unix_time;
    else if (record->type == VMT_MODULE)
        added = add_module(finish, reader, record);
    else if (record->type == VMT_CODE_LOAD || record->type == VMT_CODE_UNLOAD)
        added = add_code(finish, reader, record);
    return added ? 0 : -ENOMEM;
}

static struct lane *lane_of(struct vmt_finish *finish, uint32_t number)
{
    struct lane *lane;
    HASH_FIND(hh, finish->lanes, &number, sizeof number, lane);
    if (lane || !(lane = calloc(1, sizeof *lane)))
        return lane;
    lane->number = number;
    lane->stream = vmt_stream_open(finish->spool, 0, NULL);
    if (lane->stream) {
        /* Counters and background phases name their context by this number. */
        lane->stream->number = number;
        HASH_ADD(hh, finish->lanes, number, sizeof number, lane);
    }
    if (lane->hh.tbl)
        return lane;
    vmt_stream_close(lane->stream);
    free(lane);
    return NULL;
}

static void change_stack(struct vmt_finish *finish, struct lane *lane,
                         const struct vmt_reader *reader, const struct vmt_record *record)
{
    lane->depth = (size_t)record->as.stack.keep;
    for (size_t at = 0; at < record->count; at++) {
        struct vmt_text label = vmt_reader_label(reader, record->labels[at]);
        lane->script[lane->depth++] = vmt_names_copy(&finish->names, label);
    }
}

static void weave(struct vmt_finish *finish, struct lane *lane, const uint64_t *entered)
{
    struct vmt_weave parts = {lane->script,    entered,        lane->depth,
                              &finish->native, lane->dispatch, finish->keep_dispatch};
    lane->woven_depth = vmt_weave(&parts, lane->woven, &lane->is_cut);
}

static int take_snapshot(struct vmt_finish *finish, struct lane *lane,
                         const struct vmt_record *record)
{
    struct vmt_snapshot snapshot;
    if (!lane->copy && !(lane->copy = calloc(1, sizeof *lane->copy)))
        return -ENOMEM;
    if (*record->as.native.dispatch.text)
        lane->dispatch =
            vmt_names_get(&finish->names, VMT_KIND_TEXT, record->as.native.dispatch.text);
    lane->woven_at = record->time;
    lane->is_woven = vmt_snapshot_decode(record, lane->copy, &finish->room, &snapshot) &&
                     snapshot.depth == lane->depth;
    if (lane->is_woven) {
        vmt_unwind(&finish->space, record->time, record->as.native.machine, &snapshot,
                   &finish->native);
        weave(finish, lane, snapshot.entered);
    }
    return 0;
}

static bool is_on_top(const struct lane *lane, const struct vmt_label *label)
{
    return lane->depth > 0 && !strcmp(lane->script[lane->depth - 1], label->text);
}

static struct vmt_stack stack_of_sample(struct vmt_finish *finish, struct lane *lane,
                                        const struct vmt_record *record)
{
    if (is_on_top(lane, &vmt_not_sampled))
        return (struct vmt_stack){lane->script, lane->depth};
    if (!lane->is_woven || lane->woven_at != record->time)
        weave(finish, lane, NULL);
    /* The recorder has counted the stacks that it cut itself. */
    finish->cut_stacks += record->type == VMT_SAMPLE && lane->is_cut && !is_on_top(lane, &vmt_cut);
    return (struct vmt_stack){lane->woven, lane->woven_depth};
}

static void begin_block(struct lane *lane, const struct vmt_record *record)
{
    vmt_stream_lose(lane->stream, 0);
    lane->stream->context.as = record->as;
    if (record->as.context.gap)
        lane->depth = 0;
    vmt_stream_put(lane->stream, &(struct vmt_record){.type = VMT_STACK, .time = record->time},
                   NULL);
}

static int write_to_lane(struct vmt_finish *finish, struct lane *lane,
                         const struct vmt_reader *reader, const struct vmt_record *record)
{
    struct vmt_stack stack = {lane->script, lane->depth};
    switch (record->type) {
    case VMT_CONTEXT:
        begin_block(lane, record);
        return 0;
    case VMT_STACK:
        change_stack(finish, lane, reader, record);
        return 0;
    case VMT_NATIVE:
        return take_snapshot(finish, lane, record);
    case VMT_MODULE:
        return 0;
    case VMT_SAMPLE:
    case VMT_LINES:
        stack = stack_of_sample(finish, lane, record);
        break;
    case VMT_GC_BEGIN:
    case VMT_ALLOC:
    case VMT_TASK_SCHEDULE:
    case VMT_MARK:
        break;
    default:
        stack.labels = NULL;
    }
    bool has_stack = stack.labels && lane->stream->context.as.context.name.text;
    return vmt_stream_put(lane->stream, record, has_stack ? &stack : NULL) ? 0 : -ENOMEM;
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
    return finish->names.failed ? -ENOMEM : vmt_spool_drain(finish->spool, fd, true);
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

    struct lane *lane = lane_of(finish, record->stream);
    if (!lane)
        return -ENOMEM;
    uint32_t block = lane->stream->serial;
    int error = write_to_lane(finish, lane, reader, &copy);
    bool sealed = block != lane->stream->serial;
    if (record->type == VMT_CONTEXT_FREE)
        end_lane(finish, lane);
    return !error && sealed ? vmt_spool_drain(finish->spool, fd, false) : error;
}
