/* vmtap record -p: writes the recording of a running process, from outside it. */
#include "record/record.h"

#include "attach/target.h"
#include "base/caller.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"

#ifdef VMT_LIBBPF

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum {
    DEFAULT_INTERVAL = 1000000,
    DEFAULT_BUFFER = 64 << 20,
    FLUSH_INTERVAL = 250000000,
    PATIENCE = 1000000000,
};

struct recording {
    struct vmt_target target;
    const struct vmtap_options *options;
    struct vmt_spool *spool;
    int fd;
    char host[256];
};

static struct vmt_record describe_process(struct recording *recording)
{
    const struct vmt_target *target = &recording->target;
    const struct vmt_tracer_options *tracer = &target->options.tracer;
    struct vmt_record record = {VMT_PROCESS, .time = target->start};
    gethostname(recording->host, sizeof recording->host - 1);
    record.as.process.pid = (uint64_t)tracer->pid;
    record.as.process.unix_time =
        vmt_nanoseconds(CLOCK_REALTIME) - (vmt_tracer_now() - target->start);
    record.as.process.mode = VMT_MODE_KERNEL | (tracer->trace ? VMT_MODE_TRACE : 0) |
                             (recording->spool->flight ? VMT_MODE_FLIGHT : 0);
    record.as.process.interval = tracer->trace ? 0 : tracer->interval;
    record.as.process.alloc_bytes = tracer->alloc_bytes;
    record.as.process.clock.text = "CLOCK_MONOTONIC";
    record.as.process.command.text = target->command;
    record.as.process.host.text = recording->host;
    return record;
}

static struct vmt_record describe_status(struct recording *recording, bool final)
{
    const struct vmt_target *target = &recording->target;
    struct vmt_record record = {VMT_STATUS, .time = target->now};
    vmt_spool_losses(recording->spool, &record);
    record.as.status.final = final;
    record.as.status.active = target->now - target->start;
    return record;
}

static int flush(struct recording *recording, bool final)
{
    struct vmt_record status = describe_status(recording, final);
    int error = vmt_spool_drain(recording->spool, recording->fd, true);
    return error ? error : vmt_write_record(recording->fd, &status);
}

static uint64_t window_start(const struct recording *recording)
{
    uint64_t last = recording->options->last_ns;
    const struct vmt_target *target = &recording->target;
    return last && target->now - target->start > last ? target->now - last : 0;
}

static void warn_of_no_site(const struct vmt_target *target, const char *consequence)
{
    vmt_note("process %d has reached no site%s: it is idle, in one long call, or forbids profiling",
             (int)target->options.tracer.pid, consequence);
}

static int follow(struct recording *recording)
{
    struct vmt_target *target = &recording->target;
    uint64_t duration = recording->options->duration_ns;
    uint64_t deadline =
        duration && duration < UINT64_MAX - target->start ? target->start + duration : UINT64_MAX;
    uint64_t flushed = target->start;
    bool warned = false;
    int error = 0;
    while (!error && vmt_target_follow(target, -1, deadline) && vmt_tracer_now() < deadline) {
        if (recording->spool->flight) {
            vmt_spool_discard(recording->spool, window_start(recording));
        } else if (target->now - flushed < FLUSH_INTERVAL) {
            error = vmt_spool_drain(recording->spool, recording->fd, false);
        } else {
            flushed = target->now;
            error = flush(recording, false);
        }
        const char *kind = vmt_session_shed(target->session, vmt_tracer_now());
        if (kind)
            vmt_note(
                "%s are so frequent that trapping them slows the process, so from here on they "
                "are neither recorded nor counted; samples go on",
                kind);
        if (!warned && target->now - target->start > PATIENCE) {
            warned = true;
            if (!vmt_session_totals(target->session).reached_site)
                warn_of_no_site(target, " yet");
        }
    }
    return error;
}

static int finish(struct recording *recording)
{
    struct vmt_target *target = &recording->target;
    int error = 0;
    vmt_tracer_stop(target->tracer);
    target->now = vmt_tracer_now();
    while (!error && vmt_session_read(target->session))
        error =
            recording->spool->flight ? 0 : vmt_spool_drain(recording->spool, recording->fd, false);
    vmt_session_settle(target->session, target->now, true);
    if (error || !recording->spool->flight)
        return error ? error : flush(recording, true);
    struct vmt_record process = describe_process(recording);
    struct vmt_record status = describe_status(recording, true);
    process.as.process.from = window_start(recording);
    return vmt_spool_dump(recording->spool, recording->fd, &process, &status, false);
}

static int record(struct recording *recording)
{
    const struct vmt_target *target = &recording->target;
    const char *path = recording->options->path;
    int pid = (int)target->options.tracer.pid;
    int error = 0;
    /* Only now, so that a failure to attach spares an older file, and scripts can wait for it. */
    vmt_act_as_caller();
    int status = vmt_record_make_way(path);
    vmt_act_as_self();
    recording->fd = status ? -1 : vmt_create(path, O_EXCL);
    if (recording->fd < 0)
        return status ? status : vmt_cannot_write(path);
    signal(SIGXFSZ, SIG_IGN);
    if (isatty(STDERR_FILENO))
        vmt_note("recording process %d; Ctrl-C stops", pid);
    if (!recording->spool->flight) {
        struct vmt_record process = describe_process(recording);
        error = vmt_write_file_header(recording->fd);
        error = error ? error : vmt_write_record(recording->fd, &process);
    }
    error = error ? error : follow(recording);
    error = error ? error : finish(recording);
    if (close(recording->fd) != 0 && !error)
        error = -errno;
    if (error)
        return vmt_error("cannot write %s: %s", path, strerror(-error));
    struct vmt_session_totals totals = vmt_session_totals(target->session);
    if (totals.replaced)
        vmt_note("process %d called exec, which ends the recording", pid);
    if (!totals.reached_site)
        warn_of_no_site(target, ", so there are no stacks");
    vmt_record_summary((char *const[]){(char *)path}, 1);
    return 0;
}

int vmt_record_process(pid_t pid, const struct vmtap_options *options)
{
    uint64_t buffer = options->buffer_bytes ? options->buffer_bytes : DEFAULT_BUFFER;
    struct recording recording = {.options = options};
    recording.spool = vmt_must(vmt_spool_new(options->last_bytes ? options->last_bytes : buffer,
                                             options->last_bytes || options->last_ns));
    recording.target.options.spool = recording.spool;
    recording.target.options.tracer = (struct vmt_tracer_options){
        .pid = pid,
        .trace = options->flags & VMTAP_TRACE,
        .interval = options->interval_ns ? options->interval_ns : DEFAULT_INTERVAL,
        .alloc_bytes = options->alloc_bytes,
        .buffer_bytes = buffer,
    };
    int status = vmt_target_open(&recording.target);
    if (!status)
        status = record(&recording);
    vmt_target_close(&recording.target);
    vmt_spool_release(recording.spool);
    return status;
}

#else

int vmt_record_process(pid_t pid, const struct vmtap_options *options)
{
    (void)pid, (void)options;
    return vmt_cannot_attach();
}

#endif
