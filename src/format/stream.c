#include "format/stream.h"

#include "format/heap.h"

enum { FIRST_BLOCK = 1 << 10, FIRST_CACHE = 32, LARGEST_CACHE = 4096, MAX_NAMES = 4 };

/* A record with its names measured. */
struct pending {
    const struct vmt_record *record;
    const struct vmt_stack *stack;
    size_t names;
    const char *text[MAX_NAMES];
    size_t length[MAX_NAMES];
    size_t room;
};

struct vmt_stream *vmt_stream_open(struct vmt_spool *spool, uint64_t context, const char *name)
{
    struct vmt_stream *stream = vmt_heap_zeroed(1, sizeof *stream);
    struct vmtap_traced_label_ *cache = stream ? vmt_heap_zeroed(FIRST_CACHE, sizeof *cache) : NULL;
    if (!cache) {
        vmt_heap_free(stream);
        return NULL;
    }
    stream->cache = cache;
    stream->cache_mask = FIRST_CACHE - 1;
    stream->spool = spool;
    stream->number = vmt_spool_join(spool);
    stream->next_size = FIRST_BLOCK;
    stream->context.type = VMT_CONTEXT;
    stream->context.as.context.id = context;
    stream->context.as.context.name.text = name;
    return stream;
}

static void seal(struct vmt_stream *stream)
{
    if (stream->block)
        vmt_spool_seal(stream->spool, stream->block, stream->encoder.time);
    stream->block = NULL;
    stream->end = NULL;
    stream->depth = 0;
    stream->serial++;
}

void vmt_stream_close(struct vmt_stream *stream)
{
    if (!stream)
        return;
    seal(stream);
    vmt_spool_release(stream->spool);
    vmt_heap_free(stream->cache);
    vmt_heap_free(stream->shown);
    vmt_heap_free(stream);
}

static inline uint32_t number_of(struct vmt_stream *stream, uint64_t id, enum vmt_kind kind,
                                 const char *text, size_t length)
{
    struct vmtap_traced_label_ *cached = &stream->cache[id & stream->cache_mask];
    if (cached->id != id) {
        uint32_t number = vmt_encode_label(&stream->encoder, kind, text, length);
        *cached = (struct vmtap_traced_label_){id, VMT_FORM_CALL | number << 16};
    }
    return (uint32_t)cached->call >> 16;
}

static inline uint32_t label_number(struct vmt_stream *stream, const char *label)
{
    const struct vmtap_label_head_ *head = vmt_label_head(label);
    return number_of(stream, head->id, (enum vmt_kind)head->kind, label, head->length);
}

static inline uint32_t name_number(struct vmt_stream *stream, const char *text, size_t length)
{
    if (!length)
        return 0;
    return number_of(stream, vmtap_label_hash_(text, length) | UINT64_C(1) << 63, VMT_KIND_TEXT,
                     text, length);
}

static inline bool has_room_for_label(const struct vmt_stream *stream, const char *label)
{
    size_t room = VMT_RECORD_ROOM + VMT_LABEL_ROOM + (label ? vmt_label_head(label)->length : 0);
    return (uintptr_t)stream->encoder.at + room <= (uintptr_t)stream->end &&
           stream->encoder.labels < VMT_MAX_LABELS;
}

bool vmt_stream_define(struct vmt_stream *stream, const char *label)
{
    return has_room_for_label(stream, label) && label_number(stream, label);
}

bool vmt_stream_show(struct vmt_stream *stream, uint64_t time, uint32_t frames, const char *label)
{
    uint32_t keep = stream->depth - frames;
    if (!has_room_for_label(stream, label) || keep >= stream->stack_room)
        return false;
    uint32_t number = label ? label_number(stream, label) : 0;
    stream->depth = keep;
    vmt_encode_stack(&stream->encoder, time, keep, &number, label != NULL);
    vmt_stream_commit(stream, stream->encoder.at);
    if (label)
        stream->shown[stream->depth++] = vmtap_label_id(label);
    return true;
}

bool vmt_stream_thread(struct vmt_stream *stream, uint64_t time, uint64_t id)
{
    if (!has_room_for_label(stream, NULL))
        return false;
    vmt_encode_thread(&stream->encoder, time, id);
    vmt_stream_commit(stream, stream->encoder.at);
    stream->context.as.context.thread = id;
    return true;
}

static struct pending measure(const struct vmt_record *record, const struct vmt_stack *stack)
{
    struct pending pending;
    pending.record = record;
    pending.stack = stack;
    pending.names = 0;
    pending.room = 2 * (size_t)VMT_RECORD_ROOM;
    const char *signature = vmt_signature(record->type);
    for (size_t field = 0; signature && signature[field]; field++) {
        if (signature[field] == 'n') {
            const char *text = record->as.at[field].name.text;
            pending.text[pending.names] = text;
            pending.length[pending.names] = record->type == VMT_SOURCE && field == 0
                                                ? vmt_label_head(text)->length
                                                : vmt_text_length(text);
            pending.room += VMT_LABEL_ROOM + pending.length[pending.names++];
        } else if (signature[field] == 'T' || signature[field] == 'B') {
            pending.room += record->count;
        }
    }
    return pending;
}

static void encode(struct vmt_stream *stream, const struct pending *pending)
{
    uint32_t names[MAX_NAMES] = {0};
    for (size_t name = 0; name < pending->names; name++)
        names[name] = name_number(stream, pending->text[name], pending->length[name]);
    vmt_encode_record(&stream->encoder, pending->record, names);
}

static size_t frames_kept(const struct vmt_stream *stream, const struct vmt_record *record,
                          const struct vmt_stack *stack)
{
    size_t depth = stack->depth - (record->type == VMT_CALL);
    size_t limit = depth < stream->depth ? depth : stream->depth;
    size_t keep = 0;
    while (keep < limit && stream->shown[keep] == vmtap_label_id(stack->labels[keep]))
        keep++;
    return keep;
}

/* Counts a label that repeats at once, as in recursion, only once. */
static size_t room_for(const struct pending *pending, size_t keep)
{
    const struct vmt_stack *stack = pending->stack;
    size_t room = pending->room;
    for (size_t at = keep; stack && at < stack->depth; at++) {
        room += 3;
        if (at == keep || stack->labels[at] != stack->labels[at - 1])
            room += VMT_LABEL_ROOM + vmt_label_head(stack->labels[at])->length;
    }
    return room;
}

/* A new block starts with no labels. Without memory, the cache keeps its size. */
static void renew_cache(struct vmt_stream *stream)
{
    size_t slots = FIRST_CACHE;
    while (slots < LARGEST_CACHE && slots * 2 * sizeof *stream->cache <= stream->block->size)
        slots *= 2;
    struct vmtap_traced_label_ *cache =
        slots != stream->cache_mask + 1 ? vmt_heap_zeroed(slots, sizeof *cache) : NULL;
    if (cache) {
        vmt_heap_free(stream->cache);
        stream->cache = cache;
        stream->cache_mask = slots - 1;
    } else {
        memset(stream->cache, 0, (stream->cache_mask + 1) * sizeof *cache);
    }
}

static bool fit_stack(struct vmt_stream *stream, size_t depth)
{
    if (depth <= stream->stack_room)
        return true;
    size_t room = depth * 2 + 16 < VMT_MAX_DEPTH ? depth * 2 + 16 : VMT_MAX_DEPTH;
    uint64_t *shown =
        depth <= room
            ? vmt_heap_resize(stream->shown, room * (sizeof *shown + sizeof *stream->pushed))
            : NULL;
    if (!shown)
        return false;
    stream->shown = shown;
    stream->pushed = (uint32_t *)(shown + room);
    stream->stack_room = (uint32_t)room;
    return true;
}

/* A flight recorder discards whole blocks, so one that is slow to fill outstays its window. */
static void shrink_if_slow(struct vmt_stream *stream)
{
    enum { SLOW_NANOSECONDS = 1000000000, SMALL_ENOUGH = 32 << 10 };
    uint32_t size = stream->block->size;
    if (stream->spool->flight && stream->encoder.time > stream->context.time + SLOW_NANOSECONDS)
        stream->next_size = size > SMALL_ENOUGH ? size / 4 : size;
}

/* Each size on the way up costs fresh pages and every label again, so a fast stream skips them. */
static void leap_if_fast(struct vmt_stream *stream)
{
    enum { FAST_NANOSECONDS = 2000000, LARGE_ENOUGH = 16 << 10 };
    if (stream->block->size >= LARGE_ENOUGH &&
        stream->encoder.time - stream->context.time < FAST_NANOSECONDS)
        stream->next_size = VMT_MAX_CHUNK;
}

static bool open_block(struct vmt_stream *stream, const struct pending *pending)
{
    /* A block takes up where the last one ended, so that a trace loses no time between them. */
    bool continues = stream->block != NULL;
    if (continues) {
        shrink_if_slow(stream);
        leap_if_fast(stream);
    }
    stream->context.time = continues ? stream->encoder.time : pending->record->time;
    struct pending head = measure(&stream->context, NULL);
    seal(stream);
    stream->block = vmt_spool_take(stream->spool, stream->number, head.room + room_for(pending, 0),
                                   stream->next_size);
    if (!stream->block)
        return false;
    renew_cache(stream);
    if (stream->next_size < VMT_MAX_CHUNK)
        stream->next_size *= 4;
    stream->encoder = (struct vmt_encoder){.at = stream->block->bytes};
    stream->end = stream->block->bytes + stream->block->size;
    if (stream->context.as.context.name.text)
        encode(stream, &head);
    stream->context.as.context.gap = 0;
    return true;
}

static inline void show(struct vmt_stream *stream, const struct vmt_record *record,
                        const struct vmt_stack *stack, size_t keep)
{
    bool call = record->type == VMT_CALL;
    const char *const *labels = stack->labels;
    size_t depth = stack->depth - call;
    /* A call needs the time moved, and the reader keeps the last block's stack until told. */
    if (keep != depth || keep != stream->depth || call || stream->stack_serial != stream->serial) {
        stream->stack_serial = stream->serial;
        for (size_t at = keep; at < depth; at++) {
            stream->pushed[at - keep] = label_number(stream, labels[at]);
            stream->shown[at] = vmtap_label_id(labels[at]);
        }
        stream->depth = (uint32_t)depth;
        vmt_encode_stack(&stream->encoder, record->time, keep, stream->pushed, depth - keep);
    }
    if (call) {
        label_number(stream, labels[depth]);
        vmt_stream_call(stream, record->time, labels[depth]);
    }
}

static bool has_room(const struct vmt_stream *stream, const struct pending *pending, size_t keep)
{
    size_t labels = MAX_NAMES + (pending->stack ? pending->stack->depth : 0);
    return stream->block && room_for(pending, keep) <= (size_t)(stream->end - stream->encoder.at) &&
           stream->encoder.labels + labels <= VMT_MAX_LABELS;
}

static void remember(struct vmt_stream *stream, const struct vmt_record *record)
{
    if (record->type == VMT_RUN) {
        stream->context.as.context.running = record->as.run.running;
        stream->context.as.context.os_thread = record->as.run.os_thread;
    } else if (record->type == VMT_THREAD) {
        stream->context.as.context.thread = record->as.thread.id;
    }
}

/* Shows `stack`, unless NULL, if the open block has room for it and a record with one name. */
VMTAP_INLINE_ bool show_at_once(struct vmt_stream *stream, const struct vmt_record *record,
                                const struct vmt_stack *stack, size_t name_length)
{
    size_t keep = stack ? frames_kept(stream, record, stack) : 0;
    size_t depth = stack ? stack->depth : 0;
    size_t room = 2 * (size_t)VMT_RECORD_ROOM + VMT_LABEL_ROOM + name_length;
    for (size_t at = keep; at < depth; at++)
        room += 3 + VMT_LABEL_ROOM + vmt_label_head(stack->labels[at])->length;
    if (!stream->block || room > (size_t)(stream->end - stream->encoder.at) ||
        stream->encoder.labels + depth - keep >= VMT_MAX_LABELS || depth > stream->stack_room)
        return false;
    if (stack)
        show(stream, record, stack, keep);
    return true;
}

/* The two common cases. They return false if put_any() is needed. */
static bool put_sample(struct vmt_stream *stream, const struct vmt_record *record,
                       const struct vmt_stack *stack)
{
    if (!show_at_once(stream, record, stack, 0))
        return false;
    vmt_encode_sample(&stream->encoder, record);
    vmt_stream_commit(stream, stream->encoder.at);
    return true;
}

static bool put_gc(struct vmt_stream *stream, const struct vmt_record *record,
                   const struct vmt_stack *stack)
{
    const char *name = record->as.gc.reason.text;
    size_t length = vmt_text_length(name);
    if (!show_at_once(stream, record, stack, length))
        return false;
    vmt_encode_gc(&stream->encoder, record, name_number(stream, name, length));
    vmt_stream_commit(stream, stream->encoder.at);
    return true;
}

/* A label that was freed, or never was one, has garbage for its length, and so fits in no block. */
static void explain_drop(struct vmt_stream *stream, const struct vmt_stack *stack)
{
    static const char text[] = "dropped the records of a label that was freed, or is a plain "
                               "string: `vmtap check` finds it";
    for (size_t at = 0; stack && at < stack->depth && !stream->met_bad_label; at++) {
        stream->met_bad_label = vmt_label_head(stack->labels[at])->length > VMTAP_LABEL_BYTES_;
        if (stream->met_bad_label)
            vmt_stream_put(stream,
                           &(struct vmt_record){.type = VMT_NOTE,
                                                .time = stream->context.time,
                                                .text = text,
                                                .count = sizeof text - 1},
                           NULL);
    }
}

__attribute__((noinline)) static bool
put_any(struct vmt_stream *stream, const struct vmt_record *record, const struct vmt_stack *stack)
{
    struct pending pending = measure(record, stack);
    size_t keep = stack ? frames_kept(stream, record, stack) : 0;
    bool opens = !has_room(stream, &pending, keep);
    bool written =
        (!stack || fit_stack(stream, stack->depth)) && (!opens || open_block(stream, &pending));
    if (written) {
        if (stack)
            show(stream, record, stack, opens ? 0 : keep);
        if (record->type < VMT_TYPE_LIMIT && record->type != VMT_STACK)
            encode(stream, &pending);
        vmt_stream_commit(stream, stream->encoder.at);
    } else {
        explain_drop(stream, stack);
        seal(stream);
        stream->context.as.context.gap = 1;
        atomic_fetch_add(record->type == VMT_SAMPLE ? &stream->spool->dropped_samples
                                                    : &stream->spool->dropped_events,
                         1);
    }
    remember(stream, record);
    return written;
}

bool vmt_stream_put(struct vmt_stream *stream, const struct vmt_record *record,
                    const struct vmt_stack *stack)
{
    bool is_gc = record->type >= VMT_GC_BEGIN && record->type <= VMT_PHASE_END;
    return (record->type == VMT_SAMPLE && put_sample(stream, record, stack)) ||
           (is_gc && put_gc(stream, record, stack)) || put_any(stream, record, stack);
}

void vmt_stream_rest(struct vmt_stream *stream)
{
    seal(stream);
    stream->next_size = FIRST_BLOCK;
}

void vmt_stream_lose(struct vmt_stream *stream, uint64_t events)
{
    vmt_stream_rest(stream);
    stream->context.as.context.gap = 1;
    atomic_fetch_add(&stream->spool->dropped_events, events);
}
