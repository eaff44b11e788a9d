/* vmtap record -p: writes the recording of a running process, from outside it. */
#include "record/record.h"

#include "attach/target.h"
#include "base/caller.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"
#include "format/writer.h"
#include "record/claim.h"
#include "record/summary.h"

#ifdef VMT_LIBBPF

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum { IDLE_WARNING_AFTER = 1000000000 };

struct recording {
    struct vmt_target target;
    const struct vmtap_options *options;
    struct vmt_writer writer;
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
                             (recording->writer.spool->flight ? VMT_MODE_FLIGHT : 0);
    record.as.process.interval = tracer->trace ? 0 : tracer->interval;
    record.as.process.alloc_bytes = tracer->alloc_bytes;
    record.as.process.clock.text = "CLOCK_MONOTONIC";
    record.as.process.command.text = target->command;
    record.as.process.host.text = recording->host;
    return record;
}

static int write_out(struct recording *recording, bool final)
{
    const struct vmt_target *target = &recording->target;
    struct vmt_record status = {
        VMT_STATUS, .time = target->now,
        .as.status = {.final = final, .active = target->now - target->start}};
    return final ? vmt_writer_flush(&recording->writer, recording->fd, &status, false)
                 : vmt_writer_step(&recording->writer, recording->fd, &status);
}

static void warn_of_no_stack(const struct vmt_target *target, const char *consequence)
{
    vmt_note("process %d has shown no stack since the attach%s: it is idle, in one long call, or "
             "forbids profiling",
             (int)target->options.tracer.pid, consequence);
}

static int follow(struct recording *recording)
{
    struct vmt_target *target = &recording->target;
    uint64_t duration = recording->options->duration_ns;
    uint64_t deadline =
        duration && duration < UINT64_MAX - target->start ? target->start + duration : UINT64_MAX;
    bool warned = false;
    int error = 0;
    while (!error && vmt_target_follow(target, -1, deadline) && vmt_tracer_now() < deadline) {
        error = write_out(recording, false);
        const char *kind = vmt_session_shed(target->session, vmt_tracer_now());
        if (kind)
            vmt_note(
                "%s are so frequent that trapping them slows the process, so from here on they "
                "are neither recorded nor counted; samples go on",
                kind);
        if (!warned && target->now - target->start > IDLE_WARNING_AFTER) {
            warned = true;
            if (!vmt_session_totals(target->session).reached_site)
                warn_of_no_stack(target, "");
        }
    }
    return error;
}

static int finish(struct recording *recording)
{
    struct vmt_target *target = &recording->target;
    int error = 0;
    vmt_tracer_stop(target->tracer);
    uint64_t end = vmt_tracer_now();
    while (!error && vmt_session_read(target->session))
        error = write_out(recording, false);
    target->now = end;
    vmt_session_catch_up(target->session, end, true);
    return error ? error : write_out(recording, true);
}

static int record(struct recording *recording, char *path)
{
    const struct vmt_target *target = &recording->target;
    int pid = (int)target->options.tracer.pid;
    recording->fd = vmt_create(path, O_EXCL);
    if (recording->fd < 0)
        return vmt_cannot_write(path);
    signal(SIGXFSZ, SIG_IGN);
    if (isatty(STDERR_FILENO))
        vmt_note("recording process %d; Ctrl-C stops", pid);
    struct vmt_record process = describe_process(recording);
    int error = vmt_writer_begin(&recording->writer, recording->fd, &process);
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
        warn_of_no_stack(target, ", so the recording has none");
    vmt_record_summary(&path, 1, 0);
    return 0;
}

int vmt_record_process(pid_t pid, const struct vmtap_options *options)
{
    struct recording recording = {.options = options};
    if (!vmt_writer_init(&recording.writer, options))
        vmt_out_of_memory();
    recording.target.options.spool = recording.writer.spool;
    recording.target.options.tracer = (struct vmt_tracer_options){
        .pid = pid,
        .trace = options->flags & VMTAP_TRACE,
        .interval = options->interval_ns,
        .alloc_bytes = options->alloc_bytes,
        .buffer_bytes = options->buffer_bytes,
    };
    int status = vmt_target_open(&recording.target);
    if (!status) {
        /* Only now, so that a failure to attach spares an older file, and scripts can wait. */
        vmt_act_as_caller();
        char *path = vmt_claim_name(options->path);
        vmt_act_as_self();
        status = path ? record(&recording, path) : VMT_FAILURE;
        free(path);
    }
    vmt_target_close(&recording.target);
    vmt_spool_release(recording.writer.spool);
    return status;
}

#else

int vmt_record_process(pid_t pid, const struct vmtap_options *options)
{
    (void)pid, (void)options;
    return vmt_cannot_attach();
}

#endif
