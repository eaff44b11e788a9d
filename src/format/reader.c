#include "format/reader.h"

#include "format/wire.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct stream {
    uint32_t number;
    bool is_context, freed;
    uint32_t offset; /* where the next chunk of the block must begin */
    uint32_t depth;
    uint64_t time;
    VMT_ARRAY(uint32_t) labels; /* the file's number for each of the block's */
};

struct vmt_reader {
    const uint8_t *at, *end;
    struct stream *stream;
    FILE *file;
    enum vmt_read result;
    uint64_t position, chunk_position;
    bool described, finished;
    VMT_ARRAY(uint8_t) chunk;
    struct vmt_index streams;
    struct vmt_interner *labels, own_labels;
    uint32_t pushed[VMT_MAX_DEPTH];
    char message[200];
};

__attribute__((format(printf, 3, 4))) static bool
stop(struct vmt_reader *reader, enum vmt_read result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->message, sizeof reader->message, format, arguments);
    va_end(arguments);
    reader->result = result;
    reader->at = reader->end;
    return false;
}

static bool damaged(struct vmt_reader *reader, const char *why)
{
    return stop(reader, VMT_READ_DAMAGED, "the recording is damaged at byte %" PRIu64 ": %s",
                reader->chunk_position, why);
}

static uint32_t intern(struct vmt_reader *reader, uint8_t kind, const char *text, size_t length)
{
    char key[1 + VMT_MAX_TEXT];
    key[0] = (char)kind;
    memcpy(key + 1, text, length);
    return vmt_intern(reader->labels, key, length + 1);
}

struct vmt_reader *vmt_reader_new(FILE *file)
{
    struct vmt_reader *reader = vmt_allocate(1, sizeof *reader);
    reader->file = file;
    vmt_reader_share_labels(reader, &reader->own_labels);
    return reader;
}

void vmt_reader_share_labels(struct vmt_reader *reader, struct vmt_interner *labels)
{
    reader->labels = labels;
    intern(reader, VMT_KIND_TEXT, "", 0);
}

static void free_stream(struct vmt_reader *reader, struct stream *stream)
{
    free(stream->labels.at);
    vmt_index_remove(&reader->streams, stream->number);
}

void vmt_reader_free(struct vmt_reader *reader)
{
    if (!reader)
        return;
    while (reader->streams.count)
        free_stream(reader, reader->streams.at[0].item);
    vmt_index_clear(&reader->streams);
    vmt_interner_clear(&reader->own_labels);
    free(reader->chunk.at);
    free(reader);
}

static size_t read_bytes(struct vmt_reader *reader, uint8_t *bytes, size_t size)
{
    size_t got = fread(bytes, 1, size, reader->file);
    reader->position += got;
    return got;
}

static bool reached_end(struct vmt_reader *reader)
{
    if (ferror(reader->file))
        return stop(reader, VMT_READ_FAILED, "%s", strerror(errno));
    if (reader->position == 0)
        return stop(reader, VMT_READ_EMPTY, "the file is empty");
    if (reader->position > reader->chunk_position)
        return stop(reader, VMT_READ_CUT,
                    "the recording is cut at byte %" PRIu64 "; it is whole up to byte %" PRIu64,
                    reader->position, reader->chunk_position);
    if (!reader->finished)
        return stop(reader, VMT_READ_CUT,
                    "the recording was not finished: its process still runs, was killed, called "
                    "exec or _exit, or could not write; its last moments are missing");
    return stop(reader, VMT_READ_END, "the recording is whole");
}

static bool read_file_header(struct vmt_reader *reader)
{
    uint8_t header[VMT_FILE_HEADER_SIZE];
    size_t got = read_bytes(reader, header, sizeof header);
    if (memcmp(header, VMT_MAGIC, got < VMT_MAGIC_SIZE ? got : VMT_MAGIC_SIZE) != 0)
        return stop(reader, VMT_READ_FOREIGN, "this is not a vmtap recording");
    if (got < sizeof header)
        return reached_end(reader);
    uint32_t version = vmt_get32(header + 8);
    if (vmt_get32(header + 12) != vmt_checksum(header, 12) || version == 0)
        return damaged(reader, "the file's header fails its checksum");
    if (version > VMT_VERSION)
        return stop(reader, VMT_READ_NEWER,
                    "the recording has format version %" PRIu32
                    ", and this vmtap reads up to %d; use a newer vmtap",
                    version, VMT_VERSION);
    return true;
}

static bool enter_stream(struct vmt_reader *reader, uint32_t number, uint32_t offset, uint32_t size)
{
    struct stream *stream = reader->stream;
    if (stream && stream->freed)
        free_stream(reader, stream);
    reader->stream = NULL;
    stream = vmt_index_get(&reader->streams, number);
    if (!stream)
        stream = vmt_index_add(&reader->streams, number, sizeof *stream);
    stream->number = number;
    if (offset == 0) {
        stream->time = 0;
        stream->depth = 0;
        stream->labels.count = 0;
    } else if (offset != stream->offset) {
        return damaged(reader, "a chunk before this one is missing");
    }
    if (offset + size > VMT_MAX_CHUNK)
        return damaged(reader, "a block is larger than the limit of 4 MiB");
    stream->offset = offset + size;
    reader->stream = stream;
    return true;
}

static bool read_chunk(struct vmt_reader *reader)
{
    uint8_t header[VMT_CHUNK_HEADER_SIZE];
    if (reader->result != VMT_READ_RECORD || (reader->position == 0 && !read_file_header(reader)))
        return false;
    reader->chunk_position = reader->position;
    if (read_bytes(reader, header, sizeof header) < sizeof header)
        return reached_end(reader);
    if (vmt_get32(header + 16) != vmt_checksum(header, 16))
        return damaged(reader, "a chunk's header fails its checksum");
    uint32_t size = vmt_get32(header);
    if (size == 0 || size > VMT_MAX_CHUNK)
        return damaged(reader, "a chunk is empty or larger than the limit of 4 MiB");
    reader->at = reader->end = NULL;
    VMT_EXTEND(reader->chunk, size);
    if (read_bytes(reader, reader->chunk.at, size) < size)
        return reached_end(reader);
    if (vmt_get32(header + 12) != vmt_checksum(reader->chunk.at, size))
        return damaged(reader, "a chunk fails its checksum");
    if (!enter_stream(reader, vmt_get32(header + 4), vmt_get32(header + 8), size))
        return false;
    reader->at = reader->chunk.at;
    reader->end = reader->chunk.at + size;
    return true;
}

static bool resolve(struct vmt_reader *reader, uint64_t number, uint32_t *label)
{
    if (number > reader->stream->labels.count)
        return damaged(reader, "a record names a label that was never defined");
    *label = number ? reader->stream->labels.at[number - 1] : 0;
    return true;
}

/* The text, and the place after it if that is whole. Later versions may add more. */
static size_t label_length(const char *bytes, size_t count)
{
    size_t text = strnlen(bytes, count);
    const char *end = text < count ? memchr(bytes + text + 1, '\0', count - text - 1) : NULL;
    return end && text ? (size_t)(end - bytes) + 1 : text;
}

static bool define_label(struct vmt_reader *reader, const struct vmt_record *record)
{
    struct stream *stream = reader->stream;
    if (stream->labels.count == VMT_MAX_LABELS)
        return damaged(reader, "a block has more than the limit of 65535 labels");
    uint64_t kind = record->as.at[0].number;
    *VMT_APPEND(stream->labels) =
        intern(reader, kind <= VMT_KIND_TEXT ? (uint8_t)kind : VMT_KIND_FUNCTION, record->text,
               label_length(record->text, record->count));
    return true;
}

static bool decode_tail(struct vmt_reader *reader, char form, const uint8_t *at, const uint8_t *end,
                        struct vmt_record *record)
{
    if (form != 'L') {
        record->text = (const char *)at;
        record->count = (size_t)(end - at);
        if (form == 'T' && record->count > VMT_MAX_TEXT)
            return damaged(reader, "a text is longer than the limit of 4096 bytes");
        return true;
    }
    record->labels = reader->pushed;
    for (uint64_t number; at < end; record->count++) {
        if (record->count == VMT_MAX_DEPTH)
            return damaged(reader, "a stack is deeper than the limit of 4096 frames");
        at = vmt_get_varint(at, end, &number);
        if (!at)
            return damaged(reader, "a number runs past the end of its record");
        if (!resolve(reader, number, &reader->pushed[record->count]))
            return false;
    }
    return true;
}

static bool decode_fields(struct vmt_reader *reader, const char *signature, const uint8_t *at,
                          const uint8_t *end, struct vmt_record *record)
{
    memset(&record->as, 0, sizeof record->as);
    record->text = "";
    record->count = 0;
    for (size_t field = 0; signature[field] && at < end; field++) {
        char form = signature[field];
        uint64_t number;
        if (form == 'T' || form == 'B' || form == 'L')
            return decode_tail(reader, form, at, end, record);
        at = vmt_get_varint(at, end, &number);
        if (!at)
            return damaged(reader, "a number runs past the end of its record");
        if (form != 'n')
            record->as.at[field].number = form == 'i' ? vmt_unzigzag(number) : number;
        else if (!resolve(reader, number, &record->as.at[field].name.label))
            return false;
    }
    return true;
}

static bool change_stack(struct vmt_reader *reader, uint64_t keep, size_t pushed)
{
    struct stream *stream = reader->stream;
    if (!stream->is_context)
        return damaged(reader, "a stack belongs to no context");
    if (keep > stream->depth)
        return damaged(reader, "a record keeps or pops a frame that was never pushed");
    if (keep + pushed > VMT_MAX_DEPTH)
        return damaged(reader, "a stack is deeper than the limit of 4096 frames");
    stream->depth = (uint32_t)(keep + pushed);
    return true;
}

/* Returns whether the caller is to see the record. */
static bool admit(struct vmt_reader *reader, const struct vmt_record *record)
{
    if (record->type == VMT_LABEL) {
        define_label(reader, record);
        return false;
    }
    if (reader->described == (record->type == VMT_PROCESS))
        return damaged(reader, "the process must be described once, and first");
    reader->described = true;
    if (record->type == VMT_STATUS)
        reader->finished = record->as.status.final != 0;
    if (record->type == VMT_CONTEXT)
        reader->stream->is_context = true;
    if (record->type == VMT_CONTEXT && record->as.context.gap)
        reader->stream->depth = 0;
    if (record->type == VMT_CONTEXT_FREE)
        reader->stream->freed = true;
    return record->type != VMT_STACK || change_stack(reader, record->as.stack.keep, record->count);
}

static bool decode_general(struct vmt_reader *reader, struct vmt_record *record)
{
    unsigned type = *reader->at >> 2;
    uint64_t length;
    uint64_t step;
    const uint8_t *at = vmt_get_varint(reader->at + 1, reader->end, &length);
    if (!at || length > (uint64_t)(reader->end - at))
        return damaged(reader, "a record runs past the end of its chunk");
    const uint8_t *end = reader->at = at + length;
    at = vmt_get_varint(at, end, &step);
    if (!at)
        return damaged(reader, "a record has no time");
    record->time = reader->stream->time += vmt_unzigzag(step);
    record->type = (enum vmt_type)type;
    const char *signature = vmt_signature(type);
    return signature && decode_fields(reader, signature, at, end, record) && admit(reader, record);
}

static bool decode_short(struct vmt_reader *reader, struct vmt_record *record)
{
    const uint8_t *at = reader->at;
    struct stream *stream = reader->stream;
    bool call = (*at & 3) == VMT_FORM_CALL;
    if ((*at & 3) == 3 || reader->end - at < (call ? 4 : 2))
        return damaged(reader, "a record has no known form, or runs past the end of its chunk");
    reader->at += call ? 4 : 2;
    record->time = stream->time += vmt_get16(at) >> 2;
    record->type = call ? VMT_CALL : VMT_RETURN;
    if (!call)
        return change_stack(reader, (uint64_t)stream->depth - 1, 0);
    return resolve(reader, vmt_get16(at + 2), &record->as.call.function.label) &&
           change_stack(reader, stream->depth, 1);
}

enum vmt_read vmt_reader_next(struct vmt_reader *reader, struct vmt_record *record)
{
    while (reader->at != reader->end || read_chunk(reader)) {
        record->stream = reader->stream->number;
        if ((*reader->at & 3) == VMT_FORM_GENERAL ? decode_general(reader, record)
                                                  : decode_short(reader, record))
            return VMT_READ_RECORD;
    }
    return reader->result;
}

uint64_t vmt_reader_skip_calls(struct vmt_reader *reader)
{
    struct stream *stream = reader->stream;
    const uint8_t *at = reader->at;
    if (at == reader->end || !stream->is_context)
        return 0;
    uint64_t calls = 0;
    uint64_t time = stream->time;
    uint32_t depth = stream->depth;
    while (reader->end - at >= 4) {
        uint32_t bits = vmt_get32(at);
        if ((bits & 3) == VMT_FORM_CALL && bits >> 16 <= stream->labels.count &&
            depth < VMT_MAX_DEPTH) {
            at += 4;
            depth++;
            calls++;
        } else if ((bits & 3) == VMT_FORM_RETURN && depth > 0) {
            at += 2;
            depth--;
        } else {
            break;
        }
        time += (bits & 0xffff) >> 2;
    }
    reader->at = at;
    stream->time = time;
    stream->depth = depth;
    return calls;
}

const char *vmt_reader_message(const struct vmt_reader *reader)
{
    return reader->message;
}

struct vmt_text vmt_interned_label(const struct vmt_interner *labels, uint32_t label)
{
    const struct vmt_interned *found = &labels->texts.at[label];
    const char *text = found->text + 1;
    return (struct vmt_text){text, text, (uint32_t)strlen(text), (uint32_t)found->length - 1,
                             (enum vmt_kind)found->text[0]};
}

struct vmt_text vmt_reader_label(const struct vmt_reader *reader, uint32_t label)
{
    return vmt_interned_label(reader->labels, label);
}

uint64_t vmt_reader_position(const struct vmt_reader *reader)
{
    return reader->position;
}
