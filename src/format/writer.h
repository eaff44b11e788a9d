/*
 * Turns a spool into a file, for every recorder: when to flush, when to turn to the next file,
 * and where a flight recorder's window begins.
 *
 * One thread at a time calls those that take a descriptor. They return 0 or a negative errno. The
 * caller fills in a status record's time, `final`, and what it measured; the losses are added here.
 */
#ifndef VMT_FORMAT_WRITER_H
#define VMT_FORMAT_WRITER_H

#include "format/parts.h"
#include "format/spool.h"

#include <vmtap/control.h>

/* The most that a file lacks when its recorder is killed, in nanoseconds. */
#define VMT_FLUSH_PERIOD UINT64_C(100000000)

struct vmt_writer {
    struct vmt_spool *spool;
    uint64_t window; /* how much time a flight recorder keeps; 0 for all that fits */
    struct vmt_record process;
    uint64_t flushed_at;
    /* For rotation. The caller's totals are those of the whole recording, and a file has its own.
     */
    uint64_t period, turn_at;
    uint64_t named_at; /* the time in the last part's name */
    struct vmt_keep keep;
    union vmt_fields earlier; /* the totals of the files before */
    int turn_error;           /* why the last turn was left out, or 0 */
};

/* Makes the spool, which the caller releases. `options` have their defaults. False: no memory. */
bool vmt_writer_init(struct vmt_writer *writer, const struct vmtap_options *options);

/* Keeps `process`, whose text must last, and writes the head of the file. */
int vmt_writer_begin(struct vmt_writer *writer, int fd, const struct vmt_record *process);

/* Lets a flight recorder forget what has left its window. Any thread; it writes nothing. */
void vmt_writer_cut(const struct vmt_writer *writer, uint64_t now);

/* Routine: writes the blocks that are full, and flushes if that is due. A flight recorder cuts. */
int vmt_writer_step(struct vmt_writer *writer, int fd, struct vmt_record *status);

/*
 * Brings the file up to the status. A flight recorder replaces its content, and so can take any
 * descriptor. With `crashing`, it does not count on a lock ever being released.
 */
int vmt_writer_flush(struct vmt_writer *writer, int fd, struct vmt_record *status, bool crashing);

static inline bool vmt_writer_turn_is_due(const struct vmt_writer *writer, uint64_t now)
{
    return writer->period && now >= writer->turn_at;
}

/* How long the caller may sleep: `most`, or less if a turn comes first. */
static inline uint64_t vmt_writer_until_turn(const struct vmt_writer *writer, uint64_t now,
                                             uint64_t most)
{
    if (!vmt_writer_turn_is_due(writer, now + most))
        return most;
    return now < writer->turn_at ? writer->turn_at - now : 0;
}

/*
 * Finishes the file at the status and makes it a part, removes old parts, and goes on in a new file
 * with another `*fd`. `path` gains the process id if another process has taken it meanwhile. If no
 * new file can be had, the old one goes on and `turn_error` tells why.
 */
int vmt_writer_turn(struct vmt_writer *writer, int *fd, char path[PATH_MAX],
                    const struct vmt_record *status);

/* After the final flush: makes the last file a part, if the recording rotates. */
void vmt_writer_put_away(struct vmt_writer *writer, int fd, const char *path);

#endif
