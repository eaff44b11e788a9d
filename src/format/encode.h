/* Turns records into bytes, in memory that the caller has made sure of. Allocates nothing. */
#ifndef VMT_FORMAT_ENCODE_H
#define VMT_FORMAT_ENCODE_H

#include "format/wire.h"

enum {
    /* The most that a record takes beside its tail and the labels that it defines. */
    VMT_RECORD_ROOM = 4 + VMT_MAX_VARINT * (1 + VMT_MAX_FIELDS),
    /* The most that a label's definition takes beside its text. */
    VMT_LABEL_ROOM = 8,
};

/* The state of one block: all but `at` starts at 0. */
struct vmt_encoder {
    uint8_t *at;
    uint64_t time;
    uint32_t labels;
};

/* How much of `text` is recorded: at most VMT_MAX_TEXT bytes, and whole characters. */
size_t vmt_text_length(const char *text);

/* Defines the block's next label and returns its number. */
uint32_t vmt_encode_label(struct vmt_encoder *encoder, enum vmt_kind kind, const char *text,
                          size_t length);

/* Any record but VMT_STACK. `names` holds the label number of each name among its fields. */
void vmt_encode_record(struct vmt_encoder *encoder, const struct vmt_record *record,
                       const uint32_t *names);

void vmt_encode_stack(struct vmt_encoder *encoder, uint64_t time, uint64_t keep,
                      const uint32_t *labels, size_t count);
/* These are as vmt_encode_record(), but faster. */
void vmt_encode_thread(struct vmt_encoder *encoder, uint64_t time, uint64_t id);
void vmt_encode_sample(struct vmt_encoder *encoder, const struct vmt_record *record);
/* For either end of a pause or a phase. */
void vmt_encode_gc(struct vmt_encoder *encoder, const struct vmt_record *record, uint32_t name);

/* Writes a record of stream 0, with no tail, as a block of its own. Safe in a signal handler. */
int vmt_write_record(int fd, const struct vmt_record *record);

#endif
