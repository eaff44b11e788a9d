/* The one writer fills a file in memory, and the one reader empties it. */
#include "attach/listen.h"

#include "base/file.h"
#include "base/message.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PERIOD UINT64_C(50000000)

/* What a reader may hold for a process that never stops making functions or contexts. */
enum { MOST_LABEL_BYTES = 64 << 20, MOST_STREAMS = 1 << 19 };

struct line {
    const struct vmt_listener *listener;
    void *process;
    FILE *file;
    struct vmt_reader *reader;
    struct vmt_interner labels;
    size_t labels_counted, label_bytes;
    uint64_t read_at;
    bool overlaps;            /* two streams may have samples of one context's time */
    struct vmt_index streams; /* the id of each one's context */
    struct vmt_index covered; /* the end of each context's last sample */
};

static uint64_t *number_at(struct vmt_index *index, uint64_t key)
{
    uint64_t *number = vmt_index_get(index, key);
    return number ? number : vmt_index_add(index, key, sizeof *number);
}

/* Cuts from a sample what drive/stalls.h has already given. Returns false if nothing is left. */
static bool count_once(struct line *line, struct vmt_record *record)
{
    if (record->type == VMT_SAMPLE && line->overlaps) {
        uint64_t *covered = number_at(&line->covered, *number_at(&line->streams, record->stream));
        uint64_t weight = record->as.sample.weight, wait = record->as.sample.wait;
        if (record->time <= *covered)
            return false;
        if (record->time - *covered < weight) {
            record->as.sample.weight = record->time - *covered;
            record->as.sample.wait =
                (uint64_t)((double)record->as.sample.weight *
                           (wait < weight ? (double)wait / (double)weight : 1));
        }
        *covered = record->time;
    } else if (record->type == VMT_CONTEXT_FREE) {
        uint64_t context = *number_at(&line->streams, record->stream);
        number_at(&line->covered, context);
        vmt_index_remove(&line->covered, context);
        vmt_index_remove(&line->streams, record->stream);
    } else if (record->type == VMT_CONTEXT) {
        *number_at(&line->streams, record->stream) = record->as.context.id;
    }
    return true;
}

static bool is_outgrown(struct line *line)
{
    enum { OVERHEAD = 64 };
    for (; line->labels_counted < line->labels.texts.count; line->labels_counted++)
        line->label_bytes += OVERHEAD + line->labels.texts.at[line->labels_counted].length;
    return line->label_bytes > MOST_LABEL_BYTES ||
           line->streams.count + line->covered.count > MOST_STREAMS;
}

/* A flush ends with a status, so the reader never meets the end of the file. */
static void hand_over(struct line *line, struct vmt_target *target)
{
    struct vmt_record record;
    rewind(line->file);
    do {
        if (vmt_reader_next(line->reader, &record) != VMT_READ_RECORD) {
            vmt_error("process %d: %s", (int)target->pid, vmt_reader_message(line->reader));
            target->state = VMT_TARGET_FAILED;
            return;
        }
        if (count_once(line, &record))
            line->listener->record(line->process, &record);
    } while (record.stream || record.type != VMT_STATUS);
    rewind(line->file);
    (void)!ftruncate(fileno(line->file), 0);
    if (target->state == VMT_TARGET_RUNS && is_outgrown(line))
        target->state = VMT_TARGET_OUTGROWN;
}

static int cannot_buffer(int error)
{
    return error ? vmt_error("cannot buffer records: %s", strerror(-error)) : 0;
}

static int begin(void *data, struct vmt_target *target)
{
#ifdef VMT_LINUX
    FILE *file = fdopen(memfd_create("vmtap", MFD_CLOEXEC), "w+");
#else
    FILE *file = vmt_temporary_file();
#endif
    if (!file)
        return cannot_buffer(-errno);
    setvbuf(file, NULL, _IONBF, 0);
    struct line *line = target->user = vmt_allocate(1, sizeof *line);
    line->listener = data;
    line->file = file;
    line->overlaps = !(target->process.as.process.mode & VMT_MODE_KERNEL);
    line->reader = vmt_reader_new(file);
    vmt_reader_share_labels(line->reader, &line->labels);
    line->process = line->listener->begin(line->listener->data, target->pid, line->reader);
    return cannot_buffer(vmt_writer_begin(&target->writer, fileno(file), &target->process));
}

static int step(void *data, struct vmt_target *target, enum vmt_step step)
{
    struct line *line = target->user;
    struct vmt_record status = vmt_target_status(target, step == VMT_FINAL_STEP);
    (void)data;
    if (!line || target->state == VMT_TARGET_FAILED ||
        (step == VMT_ROUTINE_STEP && target->now < line->read_at + PERIOD &&
         !vmt_spool_has_sealed(target->writer.spool)))
        return 0;
    line->read_at = target->now;
    int error = vmt_writer_flush(&target->writer, fileno(line->file), &status, false);
    if (!error)
        hand_over(line, target);
    return cannot_buffer(error);
}

static int end(void *data, struct vmt_target *target)
{
    struct line *line = target->user;
    (void)data;
    if (!line)
        return 0;
    line->listener->end(line->process);
    vmt_reader_free(line->reader);
    vmt_interner_clear(&line->labels);
    vmt_index_clear(&line->streams);
    vmt_index_clear(&line->covered);
    fclose(line->file);
    free(line);
    return 0;
}

struct vmt_group *vmt_listen(const struct vmt_attach_options *options,
                             struct vmt_listener *listener)
{
    return vmt_group_open(options, (struct vmt_sink){listener, true, begin, step, end});
}
