#include "format/seam.h"

#include "format/encode.h"
#include "format/heap.h"

#include <errno.h>
#include <string.h>

enum { CONTEXT_FIELDS = 6, ID = 0, NAME, GAP, RUNNING, OS_THREAD, THREAD };
/* No record has this type, so a reader takes its time and nothing else. */
enum { ONLY_TIME = 0 };

/* A walk through a block, which may have been copied from a process that is not trusted. */
struct walk {
    const uint8_t *at, *end;
    uint64_t time;
    /* Of the last general record: the bytes that follow its time. */
    unsigned type;
    const uint8_t *fields;
    size_t size;
};

/* What a reader knows at the end of the walk. */
struct state {
    bool is_context, freed;
    uint64_t context[CONTEXT_FIELDS];
    size_t depth;
    uint32_t stack[VMT_MAX_DEPTH];
    uint8_t bytes[]; /* the new beginning */
};

static void push(struct state *state, uint64_t label)
{
    if (state->depth < VMT_MAX_DEPTH)
        state->stack[state->depth++] = (uint16_t)label;
}

/* Goes to the next general record. It applies the calls and returns before it to `state`, if any.
 */
static bool next_record(struct walk *walk, struct state *state)
{
    while (walk->end - walk->at >= 2 && (*walk->at & 3) != VMT_FORM_GENERAL) {
        bool call = (*walk->at & 3) == VMT_FORM_CALL;
        if (call && walk->end - walk->at < 4)
            return false;
        walk->time += vmt_get16(walk->at) >> 2;
        if (state && call)
            push(state, vmt_get16(walk->at + 2));
        else if (state && state->depth)
            state->depth--;
        walk->at += call ? 4 : 2;
    }
    uint64_t length;
    uint64_t step;
    const uint8_t *at =
        walk->at < walk->end ? vmt_get_varint(walk->at + 1, walk->end, &length) : NULL;
    if (!at || length > (uint64_t)(walk->end - at) ||
        !(walk->fields = vmt_get_varint(at, at + length, &step)))
        return false;
    walk->type = *walk->at >> 2;
    walk->time += vmt_unzigzag(step);
    walk->at = at + length;
    walk->size = (size_t)(walk->at - walk->fields);
    return true;
}

/* Returns what follows them, or NULL if there were fewer. */
static const uint8_t *read_numbers(const struct walk *walk, uint64_t *numbers, size_t count)
{
    const uint8_t *at = walk->fields;
    for (size_t index = 0; at && index < count; index++)
        at = vmt_get_varint(at, walk->at, &numbers[index]);
    return at;
}

static void follow(struct state *state, const struct walk *walk)
{
    uint64_t number = 0;
    const uint8_t *at;
    switch (walk->type) {
    case VMT_CONTEXT:
        state->is_context = true;
        read_numbers(walk, state->context, CONTEXT_FIELDS);
        break;
    case VMT_CONTEXT_FREE:
        state->freed = true;
        break;
    case VMT_RUN:
        read_numbers(walk, &state->context[RUNNING], 2);
        break;
    case VMT_THREAD:
        read_numbers(walk, &state->context[THREAD], 1);
        break;
    case VMT_STACK:
        at = read_numbers(walk, &number, 1);
        state->depth = number < state->depth ? (size_t)number : state->depth;
        while (at && (at = vmt_get_varint(at, walk->at, &number)))
            push(state, number);
        break;
    default:
        break;
    }
}

static void put(struct vmt_encoder *encoder, unsigned type, uint64_t time, const uint8_t *fields,
                size_t size)
{
    uint8_t step[VMT_MAX_VARINT];
    size_t step_size = (size_t)(vmt_put_varint(step, vmt_zigzag(time - encoder->time)) - step);
    *encoder->at = (uint8_t)(type << 2);
    uint8_t *at = vmt_put_varint(encoder->at + 1, step_size + size);
    memcpy(at, step, step_size);
    if (size)
        memcpy(at + step_size, fields, size);
    encoder->at = at + step_size + size;
    encoder->time = time;
}

static void put_context(struct vmt_encoder *encoder, struct state *state, uint64_t time)
{
    uint8_t fields[CONTEXT_FIELDS * VMT_MAX_VARINT];
    uint8_t *at = fields;
    state->context[GAP] = 0;
    for (size_t field = 0; field < CONTEXT_FIELDS; field++)
        at = vmt_put_varint(at, state->context[field]);
    put(encoder, VMT_CONTEXT, time, fields, (size_t)(at - fields));
    vmt_encode_stack(encoder, time, 0, state->stack, state->depth);
}

/* A block has these once, or each as a difference from the last. None counts in a report. */
static bool is_leant_on(unsigned type)
{
    return type == VMT_NATIVE || type == VMT_MODULE || type == VMT_SOURCE;
}

/* Returns the size of the new beginning. */
static size_t shorten(struct state *state, struct walk whole, uint64_t time)
{
    struct vmt_encoder encoder = {.at = state->bytes};
    struct walk walk = whole;
    bool leans = false;
    while (next_record(&walk, state)) {
        follow(state, &walk);
        leans |= is_leant_on(walk.type);
        if (walk.type == VMT_LABEL)
            put(&encoder, VMT_LABEL, 0, walk.fields, walk.size);
    }
    uint64_t last = walk.time;
    /* A trace's time up to the seam is in the file before. */
    if (state->is_context)
        put_context(&encoder, state, time > last ? time : last);
    for (walk = whole; leans && next_record(&walk, NULL);)
        if (is_leant_on(walk.type))
            put(&encoder, walk.type, walk.time, walk.fields, walk.size);
    put(&encoder, ONLY_TIME, last, NULL, 0);
    return (size_t)(encoder.at - state->bytes);
}

static int carry(struct vmt_block *block, int fd, uint64_t time)
{
    /* The least record has 3 bytes, and its time may grow by 9 and its length by 1. */
    size_t room = 5 * (size_t)block->written + 3 * (size_t)(VMT_RECORD_ROOM + VMT_MAX_DEPTH);
    struct state *state = vmt_heap_new(sizeof *state + room);
    if (!state)
        return -ENOMEM;
    memset(state, 0, offsetof(struct state, stack));
    size_t size = shorten(
        state, (struct walk){.at = block->bytes, .end = block->bytes + block->written}, time);
    block->shift = (uint32_t)(size - block->written);
    int error = state->freed ? 0 : vmt_write_chunk(fd, block->stream, 0, state->bytes, size);
    vmt_heap_free(state);
    return error;
}

/* Only the thread that drains retires blocks, so they stay while the lock is released. */
int vmt_seam_carry(struct vmt_spool *spool, int fd, uint64_t time)
{
    int error = 0;
    vmt_lock(&vmt_spool_lock);
    for (struct vmt_block *block = spool->oldest; block && !error; block = block->next) {
        if (block->written) {
            vmt_unlock(&vmt_spool_lock);
            error = carry(block, fd, time);
            vmt_lock(&vmt_spool_lock);
        }
    }
    vmt_unlock(&vmt_spool_lock);
    return error;
}
