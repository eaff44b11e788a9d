#include "runtime/control/recording.h"

#include "runtime/context/execution.h"
#include "runtime/context/registry.h"
#include "runtime/control/settle.h"
#include "runtime/os/thread.h"

#include <stdlib.h>
#include <unistd.h>

static uint64_t mode_of(const struct vmtap_options *options)
{
    uint64_t flight = options->last_ns || options->last_bytes ? VMT_MODE_FLIGHT : 0;
    if (options->flags & VMTAP_CHECK)
        return VMT_MODE_CHECK;
    if (options->flags & (VMTAP_NATIVE | VMTAP_LINES))
        return flight | VMT_MODE_SIGNAL | (options->flags & VMTAP_NATIVE ? VMT_MODE_NATIVE : 0) |
               (options->flags & VMTAP_LINES ? VMT_MODE_LINES : 0);
    return flight | (options->flags & VMTAP_TRACE ? VMT_MODE_TRACE : VMT_MODE_TICK);
}

static void describe_process(struct vmt_recording *recording, const struct vmt_settings *settings)
{
    vmt_command_line(recording->command, sizeof recording->command);
    gethostname(recording->host, sizeof recording->host - 1);
    recording->process = (struct vmt_record){
        .type = VMT_PROCESS,
        .time = settings->since,
        .as.process = {.pid = (uint64_t)getpid(),
                       .parent_pid = (uint64_t)getppid(),
                       .unix_time = vmt_read_clock(CLOCK_REALTIME) - (vmt_now() - settings->since),
                       .mode = settings->mode,
                       .interval = settings->interval + settings->signal_interval,
                       .alloc_bytes = settings->alloc_bytes,
                       .clock = {settings->clock.scale ? "tsc" : "monotonic"},
                       .command = {recording->command},
                       .host = {recording->host}}};
}

static struct vmt_record status_of(struct vmt_recording *recording, bool final)
{
    /* A trace's reader gives its stacks the time up to here, so a pause must not be in it. */
    uint64_t paused_since = recording->paused_since;
    uint64_t time = paused_since ? paused_since : vmt_now();
    struct vmt_record status = {
        .type = VMT_STATUS,
        .time = time,
        .as.status = {.final = final,
                      .ticks = recording->ticks,
                      .timer_cpu = recording->timer_cpu,
                      .active = time - recording->process.time - recording->paused_total}};
    vmt_spool_losses(recording->spool, &status);
    return status;
}

static int dump_to(struct vmt_recording *recording, int fd, bool crashing)
{
    struct vmt_record process = recording->process;
    struct vmt_record status = status_of(recording, true);
    uint64_t last = recording->options.last_ns;
    if (last && status.time - process.time > last)
        process.as.process.from = status.time - last;
    return vmt_spool_dump(recording->spool, fd, &process, &status, crashing);
}

int vmt_recording_dump(struct vmt_recording *recording, const char *path, bool crashing)
{
    int fd = vmt_create_file(path);
    if (fd < 0)
        return fd;
    int error = dump_to(recording, fd, crashing);
    return close(fd) != 0 && !error ? -errno : error;
}

static int write_out(struct vmt_recording *recording, bool all, bool final)
{
    int fd = vmt_output_fd(&recording->output);
    if (fd < 0)
        return fd;
    if (recording->spool->flight)
        return ftruncate(fd, 0) != 0 && errno != EINVAL ? -errno : dump_to(recording, fd, false);
    struct vmt_record status = status_of(recording, final);
    int error = vmt_spool_drain(recording->spool, fd, all);
    return error || !all ? error : vmt_write_record(fd, &status);
}

/* A chunk that was written in part ends the file. A flight recorder starts its file afresh. */
void vmt_recording_write(struct vmt_recording *recording, bool all, bool final)
{
    if (recording->error && !recording->spool->flight)
        return;
    recording->error = write_out(recording, all, final);
    if (recording->error)
        recording->spool->waits_for_room = false;
}

static void free_recording(struct vmt_recording *recording)
{
    vmt_spool_release(recording->spool);
    pthread_cond_destroy(&recording->wake);
    pthread_mutex_destroy(&recording->lock);
    free(recording);
}

/* The timer thread writes the first records too, because a write can raise a signal. */
static int start_timer(struct vmt_recording *recording)
{
    recording->starters_cpu = vmt_this_cpu();
    int error = vmt_thread_start(&recording->timer, vmt_timer_run, recording);
    pthread_mutex_lock(&recording->lock);
    while (!error && !recording->ready)
        pthread_cond_wait(&recording->wake, &recording->lock);
    pthread_mutex_unlock(&recording->lock);
    if (error || recording->output.isolated)
        vmt_output_close(&recording->output);
    if (!error && recording->start_error) {
        pthread_join(recording->timer, NULL);
        error = recording->start_error;
    }
    return error;
}

int vmt_recording_begin(struct vmt_recording **result, const struct vmtap_options *options,
                        bool beside)
{
    struct vmt_recording *recording = calloc(1, sizeof *recording);
    if (!recording)
        return -ENOMEM;
    pthread_mutex_init(&recording->lock, NULL);
    vmt_condition_init(&recording->wake);
    recording->options = *options;
    recording->options.path = recording->asked_path;
    uint64_t mode = mode_of(options);
    uint64_t budget = options->buffer_bytes;
    if (options->last_bytes && options->last_bytes < budget)
        budget = options->last_bytes;
    recording->spool = vmt_spool_new((size_t)budget, mode & VMT_MODE_FLIGHT);
    int error =
        recording->spool ? vmt_absolute_path(recording->asked_path, options->path) : -ENOMEM;
    if (!error)
        error = vmt_output_open(&recording->output, recording->asked_path, beside);
    if (!error) {
        recording->spool->waits_for_room = mode == VMT_MODE_CHECK;
        recording->settings = (struct vmt_settings){
            .spool = recording->spool,
            .mode = mode,
            .interval = mode & VMT_MODE_TICK ? options->interval_ns : 0,
            .signal_interval = mode & VMT_MODE_SIGNAL ? options->interval_ns : 0,
            .alloc_bytes = options->alloc_bytes,
            .clock = mode & VMT_MODE_TRACE ? vmt_fast_clock() : (struct vmt_clock){0}};
        recording->settings.since = vmt_now();
        describe_process(recording, &recording->settings);
        error = start_timer(recording);
    }
    if (error) {
        free_recording(recording);
        return error;
    }
    *result = recording;
    return 0;
}

static void ask(struct vmt_recording *recording, atomic_bool *request)
{
    pthread_mutex_lock(&recording->lock);
    *request = true;
    pthread_cond_broadcast(&recording->wake);
    while (*request && !recording->ended)
        pthread_cond_wait(&recording->wake, &recording->lock);
    pthread_mutex_unlock(&recording->lock);
}

int vmt_recording_end(struct vmt_recording *recording)
{
    /* This thread's context is in here and can answer no later tick, so its time ends now. */
    vmt_recording_pause(recording, true);
    ask(recording, &recording->stop_asked);
    pthread_join(recording->timer, NULL);
    int error = recording->error;
    if (error)
        vmt_log("cannot write %s: %s", recording->output.path, strerror(-error));
    free_recording(recording);
    vmt_execution_poll();
    return error;
}

void vmt_recording_pause(struct vmt_recording *recording, bool paused)
{
    if (paused && !recording->paused_since)
        vmt_settle(true);
    vmt_registry_lock();
    struct vmt_settings settings = vmt_registry.settings;
    if (settings.spool && settings.paused != paused) {
        settings.paused = paused;
        settings.since = vmt_now();
        if (!paused)
            recording->paused_total += settings.since - recording->paused_since;
        recording->paused_since = paused ? settings.since : 0;
        vmt_registry_publish(&settings);
    }
    vmt_registry_unlock();
    vmt_execution_poll();
}

int vmt_recording_flush(struct vmt_recording *recording)
{
    ask(recording, &recording->dump_asked);
    return recording->error;
}
