/*
 * The writer of one stream. It defines labels on first use in each block, writes a stack as its
 * difference from the last one, and counts what the spool has no room for.
 *
 * It copies all text, so a label may be freed as soon as a call returns. One thread at a time.
 */
#ifndef VMT_FORMAT_STREAM_H
#define VMT_FORMAT_STREAM_H

#include "format/encode.h"
#include "format/label.h"
#include "format/spool.h"

#include <vmtap/trace.h>

/* Labels with the head of <vmtap/label.h>, outermost first; at most VMT_MAX_DEPTH. */
struct vmt_stack {
    const char *const *labels;
    size_t depth;
};

struct vmt_stream {
    struct vmt_encoder encoder;
    uint8_t *end; /* NULL without a block, so that the short forms find no room */
    struct vmt_block *block;
    uint32_t depth;
    uint32_t serial;       /* of the block */
    uint32_t stack_serial; /* of the last block that was given a stack */
    struct vmt_spool *spool;
    uint32_t number;
    uint32_t next_size;
    /* Repeated at the head of each block. A stream without a name is no context's. */
    struct vmt_record context;
    /* These grow with the blocks and the stacks, so that a quiet context costs little. */
    struct vmtap_traced_label_ *cache; /* of the block's labels */
    uint64_t cache_mask;
    uint64_t *shown; /* the label ids of the stack as the block has it */
    uint32_t *pushed;
    uint32_t stack_room;
    bool met_bad_label;
};

/* `name` must outlive the stream; it is NULL for a stream that is no context's. NULL: no memory. */
struct vmt_stream *vmt_stream_open(struct vmt_spool *spool, uint64_t context, const char *name);
void vmt_stream_close(struct vmt_stream *stream);

/*
 * Writes `record`, after making `stack` the stream's stack unless that is NULL. A trace passes its
 * stack with every record, because any of them may open a block. VMT_STACK and VMT_RETURN write the
 * stack alone; VMT_CALL counts a call of its top frame. Returns false if the record was dropped.
 */
bool vmt_stream_put(struct vmt_stream *stream, const struct vmt_record *record,
                    const struct vmt_stack *stack);

/* Gives the block back, for a stream that has gone idle. The next record opens a small one. */
void vmt_stream_rest(struct vmt_stream *stream);

/* Tells the reader that `events` were lost here, before they reached the stream. */
void vmt_stream_lose(struct vmt_stream *stream, uint64_t events);

static inline void vmt_stream_commit(struct vmt_stream *stream, uint8_t *at)
{
    stream->encoder.at = at;
    atomic_store_explicit(&stream->block->committed, (uint32_t)(at - stream->block->bytes),
                          memory_order_release);
}

/* Defines a label in the open block, if that has room for it and one more record. */
bool vmt_stream_define(struct vmt_stream *stream, const char *label);

/* The short forms. They return false, having written no record, when vmt_stream_put() is needed. */
static inline bool vmt_stream_call(struct vmt_stream *stream, uint64_t time, const char *label)
{
    uint64_t id = vmtap_label_id(label);
    uint64_t step = time - stream->encoder.time;
    const struct vmtap_traced_label_ *cached = &stream->cache[id & stream->cache_mask];
    if ((uintptr_t)stream->encoder.at + 4 > (uintptr_t)stream->end || step >= VMT_SHORT_TIME ||
        stream->depth == stream->stack_room ||
        (cached->id != id && !vmt_stream_define(stream, label)))
        return false;
    uint8_t *at = stream->encoder.at;
    uint32_t depth = stream->depth;
    stream->encoder.time = time;
    stream->shown[depth] = id;
    vmt_put32(at, (uint32_t)cached->call | (uint32_t)step << 2);
    vmt_stream_commit(stream, at + 4);
    stream->depth = depth + 1;
    return true;
}

static inline bool vmt_stream_return(struct vmt_stream *stream, uint64_t time)
{
    uint64_t step = time - stream->encoder.time;
    uint8_t *at = stream->encoder.at;
    if ((uintptr_t)at + 2 > (uintptr_t)stream->end || step >= VMT_SHORT_TIME || stream->depth == 0)
        return false;
    stream->encoder.time = time;
    stream->depth--;
    vmt_put16(at, VMT_FORM_RETURN | (uint32_t)step << 2);
    vmt_stream_commit(stream, at + 2);
    return true;
}

/* Moves the time on, and notes `label` as the top frame. Returns its call, or 0 with nothing done.
 */
VMTAP_INLINE_ uint32_t vmt_stream_swap_top(struct vmt_stream *stream, uint64_t time,
                                           const char *label)
{
    uint64_t id = vmtap_label_id(label);
    const struct vmtap_traced_label_ *cached = &stream->cache[id & stream->cache_mask];
    if (VMTAP_UNLIKELY_(cached->id != id) || VMTAP_UNLIKELY_(cached->call >= 1U << 30) ||
        VMTAP_UNLIKELY_(time - stream->encoder.time >= 1U << 13) ||
        VMTAP_UNLIKELY_((uintptr_t)stream->encoder.at + 8 > (uintptr_t)stream->end))
        return 0;
    stream->encoder.time = time;
    stream->shown[stream->depth - 1] = id;
    return (uint32_t)cached->call;
}

/* A return and a call at once, of a label that the block has. The stream must have a frame. */
VMTAP_INLINE_ bool vmt_stream_call_instead(struct vmt_stream *stream, uint64_t time,
                                           const char *label)
{
    uint32_t step = (uint32_t)(time - stream->encoder.time);
    uint32_t call = vmt_stream_swap_top(stream, time, label);
    if (VMTAP_UNLIKELY_(!call))
        return false;
    uint8_t *at = stream->encoder.at;
    vmt_put16(at, VMT_FORM_RETURN + step * 4);
    vmt_put32(at + 2, call);
    vmt_stream_commit(stream, at + 6);
    return true;
}

/*
 * The same, but it counts no call: a VMT_STACK record of a fixed length, as its step, its `keep`
 * and its label take two bytes each even where one would do.
 */
VMTAP_INLINE_ bool vmt_stream_show_instead(struct vmt_stream *stream, uint64_t time,
                                           const char *label)
{
    uint64_t step = time - stream->encoder.time;
    uint64_t call = vmt_stream_swap_top(stream, time, label);
    if (VMTAP_UNLIKELY_(!call))
        return false;
    uint64_t numbers = step << 17 | (uint64_t)(stream->depth - 1) << 32 | call >> 16 << 48;
    /* In each of the three, the bits from the 8th on move up, and the 8th says that they follow. */
    uint64_t record =
        numbers + (numbers & 0x3f803f803f800000U) + (0x0080008000800600U | VMT_STACK << 2);
    uint8_t *at = stream->encoder.at;
    vmt_put32(at, (uint32_t)record);
    vmt_put32(at + 4, (uint32_t)(record >> 32));
    vmt_stream_commit(stream, at + 8);
    return true;
}

/* Drops the top `frames`, then pushes `label` unless it is NULL, and counts no call. */
bool vmt_stream_show(struct vmt_stream *stream, uint64_t time, uint32_t frames, const char *label);
bool vmt_stream_thread(struct vmt_stream *stream, uint64_t time, uint64_t id);

#endif
