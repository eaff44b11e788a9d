#include "format/encode.h"

#include <string.h>

size_t vmt_text_length(const char *text)
{
    size_t length = text ? strnlen(text, VMT_MAX_TEXT + 1) : 0;
    if (length <= VMT_MAX_TEXT)
        return length;
    for (length = VMT_MAX_TEXT; length > VMT_MAX_TEXT - 3 && (text[length] & 0xc0) == 0x80;)
        length--;
    return length;
}

uint32_t vmt_encode_label(struct vmt_encoder *encoder, enum vmt_kind kind, const char *text,
                          size_t length)
{
    uint8_t *at = encoder->at;
    *at++ = VMT_LABEL << 2;
    at = vmt_put_varint(at, length + 2);
    *at++ = 0;
    *at++ = (uint8_t)kind;
    memcpy(at, text, length);
    encoder->at = at + length;
    return ++encoder->labels;
}

/* A record's type and length come first, and are written by finish(). */
static inline uint8_t *begin(const struct vmt_encoder *encoder, uint64_t time)
{
    return vmt_put_varint(encoder->at + 2, vmt_zigzag(time - encoder->time));
}

static inline void finish(struct vmt_encoder *encoder, enum vmt_type type, uint64_t time,
                          uint8_t *at)
{
    uint8_t *head = encoder->at;
    size_t length = (size_t)(at - head) - 2;
    /* Nearly every length fits the one byte that was left for it. */
    if (length >= 0x80) {
        size_t more = length < 0x4000 ? 1 : 2;
        memmove(head + 2 + more, head + 2, length);
        at += more;
    }
    *head = (uint8_t)(type << 2);
    vmt_put_varint(head + 1, length);
    encoder->at = at;
    encoder->time = time;
}

void vmt_encode_stack(struct vmt_encoder *encoder, uint64_t time, uint64_t keep,
                      const uint32_t *labels, size_t count)
{
    uint8_t *at = vmt_put_varint(begin(encoder, time), keep);
    for (size_t label = 0; label < count; label++)
        at = vmt_put_varint(at, labels[label]);
    finish(encoder, VMT_STACK, time, at);
}

void vmt_encode_thread(struct vmt_encoder *encoder, uint64_t time, uint64_t id)
{
    finish(encoder, VMT_THREAD, time, vmt_put_varint(begin(encoder, time), id));
}

void vmt_encode_sample(struct vmt_encoder *encoder, const struct vmt_record *record)
{
    uint8_t *at = vmt_put_varint(begin(encoder, record->time), record->as.sample.weight);
    finish(encoder, VMT_SAMPLE, record->time, vmt_put_varint(at, record->as.sample.wait));
}

void vmt_encode_gc(struct vmt_encoder *encoder, const struct vmt_record *record, uint32_t name)
{
    uint8_t *at = vmt_put_varint(begin(encoder, record->time), record->as.gc.zone);
    at = vmt_put_varint(vmt_put_varint(at, name), record->as.at[2].number);
    if (record->type >= VMT_PHASE_BEGIN)
        at = vmt_put_varint(at, record->as.at[3].number);
    finish(encoder, record->type, record->time, at);
}

void vmt_encode_record(struct vmt_encoder *encoder, const struct vmt_record *record,
                       const uint32_t *names)
{
    uint8_t *at = begin(encoder, record->time);
    const char *signature = vmt_signature(record->type);
    for (size_t field = 0; signature[field]; field++) {
        switch (signature[field]) {
        case 'u':
            at = vmt_put_varint(at, record->as.at[field].number);
            break;
        case 'i':
            at = vmt_put_varint(at, vmt_zigzag(record->as.at[field].number));
            break;
        case 'n':
            at = vmt_put_varint(at, *names++);
            break;
        default:
            if (record->count)
                memcpy(at, record->text, record->count);
            at += record->count;
        }
    }
    finish(encoder, record->type, record->time, at);
}

int vmt_write_record(int fd, const struct vmt_record *record)
{
    enum { NAMES = 3, NAME_BYTES = 1024 };
    uint8_t bytes[VMT_RECORD_ROOM + NAMES * (VMT_LABEL_ROOM + NAME_BYTES)];
    struct vmt_encoder encoder = {.at = bytes};
    uint32_t names[VMT_MAX_FIELDS] = {0};
    size_t named = 0;
    const char *signature = vmt_signature(record->type);
    for (size_t field = 0; signature[field] && named < NAMES; field++) {
        if (signature[field] != 'n')
            continue;
        const char *text = record->as.at[field].name.text;
        names[named++] =
            text ? vmt_encode_label(&encoder, VMT_KIND_TEXT, text, strnlen(text, NAME_BYTES)) : 0;
    }
    vmt_encode_record(&encoder, record, names);
    return vmt_write_chunk(fd, 0, 0, bytes, (size_t)(encoder.at - bytes));
}
