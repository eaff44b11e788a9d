#include "format/writer.h"

#include "format/encode.h"

#include <unistd.h>

bool vmt_writer_init(struct vmt_writer *writer, const struct vmtap_options *options)
{
    uint64_t budget = options->buffer_bytes;
    if (options->last_bytes && options->last_bytes < budget)
        budget = options->last_bytes;
    *writer = (struct vmt_writer){
        .spool = vmt_spool_new((size_t)budget, options->last_ns || options->last_bytes),
        .window = options->last_ns};
    return writer->spool != NULL;
}

int vmt_writer_begin(struct vmt_writer *writer, int fd, const struct vmt_record *process)
{
    writer->process = *process;
    writer->flushed_at = process->time;
    int error = vmt_write_file_header(fd);
    return error ? error : vmt_write_record(fd, process);
}

static uint64_t window_start(const struct vmt_writer *writer, uint64_t now)
{
    uint64_t start = writer->process.time;
    return writer->window && now > start && now - start > writer->window ? now - writer->window : 0;
}

void vmt_writer_cut(const struct vmt_writer *writer, uint64_t now)
{
    if (writer->window)
        vmt_spool_discard(writer->spool, window_start(writer, now));
}

int vmt_writer_step(struct vmt_writer *writer, int fd, struct vmt_record *status)
{
    if (writer->spool->flight) {
        vmt_writer_cut(writer, status->time);
        return 0;
    }
    if (status->time - writer->flushed_at < VMT_FLUSH_PERIOD)
        return vmt_spool_drain(writer->spool, fd, false);
    return vmt_writer_flush(writer, fd, status, false);
}

int vmt_writer_flush(struct vmt_writer *writer, int fd, struct vmt_record *status, bool crashing)
{
    writer->flushed_at = status->time;
    if (!writer->spool->flight) {
        int error = vmt_spool_drain(writer->spool, fd, true);
        vmt_spool_losses(writer->spool, status);
        return error ? error : vmt_write_record(fd, status);
    }
    /* A pipe has neither a length nor a position. */
    if ((ftruncate(fd, 0) != 0 && errno != EINVAL) ||
        (lseek(fd, 0, SEEK_SET) < 0 && errno != ESPIPE))
        return -errno;
    struct vmt_record process = writer->process;
    process.as.process.from = window_start(writer, status->time);
    return vmt_spool_dump(writer->spool, fd, &process, status, crashing);
}
