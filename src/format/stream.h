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

/* A return and a call at once, of a label that the block has. The stream must have a frame. */
static inline bool vmt_stream_call_instead(struct vmt_stream *stream, uint64_t time,
                                           const char *label)
{
    uint64_t id = vmtap_label_id(label);
    uint64_t step = time - stream->encoder.time;
    const struct vmtap_traced_label_ *cached = &stream->cache[id & stream->cache_mask];
    uint8_t *at = stream->encoder.at;
    if ((uintptr_t)at + 6 > (uintptr_t)stream->end || step >= VMT_SHORT_TIME || cached->id != id)
        return false;
    uint32_t call = (uint32_t)cached->call;
    stream->encoder.time = time;
    stream->shown[stream->depth - 1] = id;
    vmt_put16(at, VMT_FORM_RETURN | (uint32_t)step << 2);
    vmt_put32(at + 2, call);
    vmt_stream_commit(stream, at + 6);
    return true;
}

/* A number below 2^14 as a varint of two bytes, even where one would do. */
static inline uint32_t vmt_wide_varint(uint32_t value)
{
    return value + (value & 0x3f80) + 0x80;
}

/* The same, but it counts no call: a VMT_STACK record whose length is known beforehand. */
static inline bool vmt_stream_show_instead(struct vmt_stream *stream, uint64_t time,
                                           const char *label)
{
    uint64_t id = vmtap_label_id(label);
    uint64_t step = time - stream->encoder.time;
    const struct vmtap_traced_label_ *cached = &stream->cache[id & stream->cache_mask];
    uint8_t *at = stream->encoder.at;
    uint32_t number = (uint32_t)cached->call >> 16;
    if ((uintptr_t)at + 8 > (uintptr_t)stream->end || step >= 1 << 13 || cached->id != id ||
        number >= 1 << 14)
        return false;
    uint32_t keep = stream->depth - 1;
    stream->encoder.time = time;
    stream->shown[keep] = id;
    vmt_put32(at, VMT_STACK << 2 | 6 << 8 | vmt_wide_varint((uint32_t)step * 2) << 16);
    vmt_put32(at + 4, vmt_wide_varint(keep) | vmt_wide_varint(number) << 16);
    vmt_stream_commit(stream, at + 8);
    return true;
}

/* Drops the top `frames`, then pushes `label` unless it is NULL, and counts no call. */
bool vmt_stream_show(struct vmt_stream *stream, uint64_t time, uint32_t frames, const char *label);
bool vmt_stream_thread(struct vmt_stream *stream, uint64_t time, uint64_t id);

#endif
