#include "runtime/record/output.h"

#include "runtime/os/journal.h"

#include <stdio.h>
#include <string.h>

#define STALLED (1500 * VMT_MILLISECOND)
/* What a writer gets to notice that it was called off. */
#define GRACE (100 * VMT_MILLISECOND)
#define SLICE (20 * VMT_MILLISECOND)

static atomic_bool hurried;
static _Atomic uint64_t hurried_for;

/* The thread */

static struct vmt_record status_of(const struct vmt_output *output, bool final)
{
    /* A trace's reader gives its stacks the time up to here, so a pause must not be in it. */
    uint64_t paused_since = output->totals.paused_since;
    uint64_t time = paused_since ? paused_since : vmt_clock_now(&output->clock);
    return (struct vmt_record){
        .type = VMT_STATUS,
        .time = time,
        .as.status = {.final = final,
                      .ticks = output->totals.ticks,
                      .timer_cpu = output->totals.timer_cpu,
                      .active = time - output->process.time - output->totals.paused_total}};
}

static int open_file(struct vmt_output *output, struct vmt_out_file *file, const char *path,
                     bool beside)
{
    int error;
    file->isolated = output->thread.isolated;
    while ((error = vmt_file_open(file, path, beside)) == -EAGAIN) {
        if (output->watch.called_off)
            return -ETIMEDOUT;
        vmt_nap(5 * VMT_MILLISECOND);
    }
    return error;
}

static int turn(struct vmt_output *output, int fd, const struct vmt_record *status)
{
    struct vmt_writer *writer = &output->writer;
    bool told = writer->turn_error;
    int error = vmt_writer_turn(writer, &fd, output->file.path, status);
    if (writer->turn_error && !told)
        vmt_journal_failed("cannot rotate %s, so it goes on growing: %s", output->file.path,
                           writer->turn_error == -EINVAL ? "it is no regular file"
                                                         : strerror(-writer->turn_error));
    fd = vmt_file_keep(&output->file, fd);
    return error ? error : fd < 0 ? fd : 0;
}

/* A chunk that was written in part ends the file. A flight recorder starts its file afresh. */
static int write_own(struct vmt_output *output, bool flush, bool final, bool crashing)
{
    struct vmt_writer *writer = &output->writer;
    struct vmt_record status = status_of(output, final || writer->spool->flight);
    if (output->error && !writer->spool->flight)
        return output->error;
    int fd = vmt_file_fd(&output->file);
    int error = fd < 0  ? fd
                : flush ? vmt_writer_flush(writer, fd, &status, crashing)
                : vmt_writer_turn_is_due(writer, status.time)
                    ? turn(output, fd, &status)
                    : vmt_writer_step(writer, fd, &status);
    output->error = error;
    return error;
}

static int write_elsewhere(struct vmt_output *output, const char *path)
{
    struct vmt_out_file file;
    struct vmt_record status = status_of(output, true);
    int error = open_file(output, &file, path, false);
    if (error)
        return error;
    error = vmt_writer_flush(&output->writer, file.fd, &status, false);
    int closing = vmt_file_close(&file);
    return error ? error : closing;
}

static void answer(struct vmt_output *output, struct vmt_request *request, int result)
{
    request->result = result;
    request->pending = false;
    vmt_bell_ring(&output->done);
}

/* Whoever abandons the thread sets `abandoned` first, so that is never undone here. */
static void start_afresh(struct vmt_output *output)
{
    output->watch.called_off = false;
    if (output->abandoned)
        output->watch.called_off = true;
}

static void serve(struct vmt_output *output, struct vmt_request *request)
{
    if (!request->pending)
        return;
    start_afresh(output);
    answer(output, request,
           *request->path ? write_elsewhere(output, request->path)
                          : write_own(output, true, false, request == &output->crash));
}

static void keep_writing(struct vmt_output *output)
{
    bool flight = output->writer.spool->flight;
    for (;;) {
        uint32_t rings = vmt_bell_rings(&output->work);
        uint64_t rest = 3600 * VMT_SECOND;
        if (output->finishing)
            return;
        serve(output, &output->crash);
        serve(output, &output->dump);
        if (!flight) {
            bool paused = output->totals.paused_since;
            write_own(output, paused, false, false);
            uint64_t since = vmt_clock_now(&output->clock) - output->writer.flushed_at;
            uint64_t period = output->idle ? VMT_IDLE_FLUSH_PERIOD : VMT_FLUSH_PERIOD;
            rest = paused || output->error ? period : since < period ? period - since : 0;
            if (!paused && !output->error)
                rest =
                    vmt_writer_until_turn(&output->writer, output->writer.flushed_at + since, rest);
        }
        output->totals.writer_cpu = vmt_read_clock(CLOCK_THREAD_CPUTIME_ID);
        vmt_bell_wait(&output->work, rings, rest);
    }
}

static void run(void *argument)
{
    struct vmt_output *output = argument;
    vmt_write_watch(&output->watch);
    int error = open_file(output, &output->file, output->opening.path, output->beside);
    if (!error)
        error = vmt_writer_begin(&output->writer, output->file.fd, &output->process);
    if (!error && (output->process.as.process.mode & VMT_MODES_WITH_CALLS))
        vmt_spool_stock(output->writer.spool);
    answer(output, &output->opening, error);
    if (!error) {
        keep_writing(output);
        start_afresh(output);
        error = write_own(output, true, true, false);
        if (!error)
            vmt_writer_put_away(&output->writer, output->file.fd, output->file.path);
    }
    int closing = vmt_file_close(&output->file);
    output->error = error ? error : closing;
    output->runs = false;
    vmt_bell_ring(&output->done);
}

/* Its callers */

void vmt_output_hurry(void)
{
    hurried = true;
}

/* Returns whether `busy` was cleared before the thread had stalled for `limit`. */
static bool await(struct vmt_output *output, const atomic_bool *busy, uint64_t limit)
{
    size_t written = output->watch.written;
    for (uint64_t stalled = 0;;) {
        uint32_t rings = vmt_bell_rings(&output->done);
        if (!*busy || !output->runs)
            return true;
        if (stalled >= limit || (limit == STALLED && hurried_for >= STALLED))
            return false;
        uint64_t slept = vmt_bell_wait(&output->done, rings, SLICE);
        size_t now_written = output->watch.written;
        stalled = now_written == written ? stalled + slept : 0;
        written = now_written;
        if (hurried)
            hurried_for += slept;
    }
}

static void call_off(struct vmt_output *output, const atomic_bool *busy)
{
    output->watch.called_off = true;
    await(output, busy, GRACE);
}

int vmt_output_open(struct vmt_output *output, const char *path, bool beside)
{
    snprintf(output->opening.path, sizeof output->opening.path, "%s", path);
    output->beside = beside;
    output->file.fd = -1;
    output->opening.pending = output->runs = true;
    output->thread = (struct vmt_own_thread){
        .name = "vmtap-writer", .run = run, .argument = output, .kind = VMT_APART};
    int error = vmt_own_thread_start(&output->thread);
    if (error) {
        output->thread.run = NULL;
        output->runs = false;
        return error;
    }
    if (await(output, &output->opening.pending, STALLED))
        return output->opening.result;
    output->abandoned = output->watch.called_off = true;
    return -ETIMEDOUT;
}

void vmt_output_step(struct vmt_output *output, bool idle)
{
    bool was_idle = output->idle;
    if (idle != was_idle)
        output->idle = idle;
    if (output->writer.spool->flight)
        vmt_writer_cut(&output->writer, status_of(output, false).time);
    else if ((was_idle && !idle) || vmt_spool_has_sealed(output->writer.spool))
        vmt_bell_ring(&output->work);
}

/* A flight recorder's dump can be called off; any other write is part of the one file. */
static int ask(struct vmt_output *output, struct vmt_request *request, const char *path)
{
    if (!await(output, &request->pending, STALLED))
        return -ETIMEDOUT;
    if (!output->runs)
        return -ESRCH;
    memcpy(request->path, path, strlen(path) + 1);
    request->pending = true;
    vmt_bell_ring(&output->work);
    if (await(output, &request->pending, STALLED))
        return request->pending ? -ESRCH : request->result;
    if (output->writer.spool->flight)
        call_off(output, &request->pending);
    return -ETIMEDOUT;
}

int vmt_output_dump(struct vmt_output *output, const char *path)
{
    char absolute[PATH_MAX] = "";
    int error = path ? vmt_absolute_path(absolute, path) : 0;
    return error ? error : ask(output, &output->dump, absolute);
}

void vmt_output_dump_crash(struct vmt_output *output)
{
    ask(output, &output->crash, "");
}

void vmt_output_finish(struct vmt_output *output)
{
    output->finishing = true;
    vmt_bell_ring(&output->work);
}

bool vmt_output_await_end(struct vmt_output *output)
{
    return await(output, &output->runs, STALLED);
}

int vmt_output_close(struct vmt_output *output)
{
    if (!output->thread.run)
        return 0;
    vmt_output_finish(output);
    if (output->abandoned || !vmt_output_await_end(output)) {
        output->abandoned = true;
        call_off(output, &output->runs);
    }
    if (output->runs) {
        pthread_detach(output->thread.handle);
        return -ETIMEDOUT;
    }
    pthread_join(output->thread.handle, NULL);
    return output->error;
}
