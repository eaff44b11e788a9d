/*
 * Reads a recording one record at a time, in memory that follows its labels and not its size.
 *
 * The file is untrusted. What the reader returns is sound: labels exist, a stream's first record is
 * VMT_CONTEXT or it has no stack, no frame is popped that was not pushed, and no stack is deeper
 * than VMT_MAX_DEPTH. Times and the other numbers are whatever the file says.
 */
#ifndef VMT_FORMAT_READER_H
#define VMT_FORMAT_READER_H

#include "base/memory.h"
#include "format/records.h"

#include <stdio.h>

struct vmt_reader;

struct vmt_text {
    const char *text; /* NUL-terminated, with no NUL inside; it may not be UTF-8 */
    /* What tells it from other labels: its text, then any place, as in <vmtap/label.h>. */
    const char *key;
    uint32_t length;
    uint32_t key_length : 28;
    enum vmt_kind kind : 4;
};

enum vmt_read {
    VMT_READ_RECORD,
    VMT_READ_END,
    VMT_READ_CUT, /* the end of a file that was never finished; all before it was whole */
    VMT_READ_EMPTY,
    VMT_READ_FOREIGN,
    VMT_READ_NEWER,
    VMT_READ_DAMAGED,
    VMT_READ_FAILED, /* an I/O error */
};

/* The reader never seeks and does not close `file`. */
struct vmt_reader *vmt_reader_new(FILE *file);
void vmt_reader_free(struct vmt_reader *reader);

/*
 * The first record is VMT_PROCESS. Fields that the file lacks are 0, and types that this version
 * does not know are skipped. After any result but VMT_READ_RECORD, the same result repeats.
 */
enum vmt_read vmt_reader_next(struct vmt_reader *reader, struct vmt_record *record);

/*
 * Passes over any calls and returns that come next in the chunk, and returns how many were calls.
 * It is several times faster than reading them. What is not sound is left for vmt_reader_next().
 */
uint64_t vmt_reader_skip_calls(struct vmt_reader *reader);

/* Says why the file is cut or unreadable, in words that follow its name and a colon. */
const char *vmt_reader_message(const struct vmt_reader *reader);

/*
 * Labels are numbered densely from 0 across the file, and their text lives as long as the reader.
 */
struct vmt_text vmt_reader_label(const struct vmt_reader *reader, uint32_t label);

/*
 * Before the first record: numbers labels in `labels` instead, so that whoever keeps them needs no
 * copy. Each is a byte for its kind and then its key. The first must be the empty text.
 */
void vmt_reader_share_labels(struct vmt_reader *reader, struct vmt_interner *labels);
struct vmt_text vmt_interned_label(const struct vmt_interner *labels, uint32_t label);

/* How many bytes of the file have been read. */
uint64_t vmt_reader_position(const struct vmt_reader *reader);

#endif
