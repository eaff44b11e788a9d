#include "format/writer.h"

#include "format/encode.h"
#include "format/seam.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

bool vmt_writer_init(struct vmt_writer *writer, const struct vmtap_options *options)
{
    uint64_t budget = options->buffer_bytes;
    if (options->last_bytes && options->last_bytes < budget)
        budget = options->last_bytes;
    const char *path = options->path ? options->path : "";
    const char *slash = strrchr(path, '/');
    *writer = (struct vmt_writer){
        .spool = vmt_spool_new((size_t)budget, options->last_ns || options->last_bytes),
        .window = options->last_ns,
        .period = options->rotate_ns,
        .keep = {strlen(slash ? slash + 1 : path), options->keep_files, options->keep_bytes}};
    return writer->spool != NULL;
}

static int write_head(const struct vmt_writer *writer, int fd)
{
    int error = vmt_write_file_header(fd);
    return error ? error : vmt_write_record(fd, &writer->process);
}

int vmt_writer_begin(struct vmt_writer *writer, int fd, const struct vmt_record *process)
{
    writer->process = *process;
    writer->flushed_at = process->time;
    writer->turn_at = process->time + writer->period;
    return write_head(writer, fd);
}

static int write_status(const struct vmt_writer *writer, int fd, struct vmt_record status)
{
    /* Every field after `final` is a total. */
    for (size_t field = 1; field < sizeof status.as.status / sizeof(uint64_t); field++) {
        uint64_t *total = &status.as.at[field].number;
        uint64_t earlier = writer->earlier.at[field].number;
        *total = *total > earlier ? *total - earlier : 0;
    }
    return vmt_write_record(fd, &status);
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
        return error ? error : write_status(writer, fd, *status);
    }
    /* A pipe has neither a length nor a position. */
    if ((ftruncate(fd, 0) != 0 && errno != EINVAL) ||
        (lseek(fd, 0, SEEK_SET) < 0 && errno != ESPIPE))
        return -errno;
    struct vmt_record process = writer->process;
    process.as.process.from = window_start(writer, status->time);
    return vmt_spool_dump(writer->spool, fd, &process, status, crashing);
}

/* The names stay in order, even if the calendar is set back. */
static int make_part(struct vmt_writer *writer, int fd, const char *path, char part[PATH_MAX])
{
    if (writer->named_at < writer->process.as.process.unix_time)
        writer->named_at = writer->process.as.process.unix_time;
    return vmt_part_make(fd, path, &writer->named_at, part);
}

/* Returns a descriptor, or a negative errno with the old file as it was. */
static int open_next(struct vmt_writer *writer, int old, char path[PATH_MAX])
{
    enum { FLAGS = O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC };
    char part[PATH_MAX];
    char other[PATH_MAX];
    int error = make_part(writer, old, path, part);
    /* A file that the user has removed is no reason to lose the rest. */
    if (error && error != -ENOENT)
        return error;
    int fd = open(path, FLAGS, 0600);
    if (fd < 0 && errno == EEXIST &&
        snprintf(other, sizeof other, "%s.%ld", path, (long)writer->process.as.process.pid) <
            PATH_MAX &&
        (fd = open(other, FLAGS, 0600)) >= 0)
        memcpy(path, other, strlen(other) + 1);
    if (fd >= 0)
        return fd;
    fd = -errno;
    if (!error && access(path, F_OK) != 0)
        rename(part, path);
    return fd;
}

int vmt_writer_turn(struct vmt_writer *writer, int *fd, char path[PATH_MAX],
                    const struct vmt_record *status)
{
    struct timespec calendar;
    struct vmt_record last = *status;
    clock_gettime(CLOCK_REALTIME, &calendar);
    writer->turn_at += ((status->time - writer->turn_at) / writer->period + 1) * writer->period;
    int next = open_next(writer, *fd, path);
    writer->turn_error = next < 0 ? next : 0;
    if (next < 0)
        return 0;
    last.as.status.final = true;
    int error = vmt_writer_flush(writer, *fd, &last, false);
    if (close(*fd) != 0 && !error)
        error = -errno;
    *fd = next;
    vmt_parts_prune(path, &writer->keep);
    /* A reader knows that a file continues another by these equal times. */
    writer->process.time = last.time;
    writer->process.as.process.unix_time =
        (uint64_t)calendar.tv_sec * 1000000000 + (uint64_t)calendar.tv_nsec;
    writer->earlier = last.as;
    /* A coarse trace's file has the time up to its end, and the next sample has that again. */
    uint64_t begins = last.time;
    if (writer->process.as.process.mode & VMT_MODE_COARSE)
        writer->process.as.process.from = ++begins;
    error = error ? error : write_head(writer, next);
    return error ? error : vmt_seam_carry(writer->spool, next, begins);
}

void vmt_writer_put_away(struct vmt_writer *writer, int fd, const char *path)
{
    char part[PATH_MAX];
    if (writer->period && make_part(writer, fd, path, part) == 0)
        vmt_parts_prune(path, &writer->keep);
}
