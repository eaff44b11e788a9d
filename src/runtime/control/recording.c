#include "runtime/control/recording.h"

#include "format/heap.h"
#include "format/mode.h"
#include "runtime/os/journal.h"
#include "runtime/os/proc.h"

#include <string.h>
#include <unistd.h>

static struct vmt_record_settings settings_of(const struct vmtap_options *options,
                                              struct vmt_spool *spool)
{
    uint64_t mode = vmt_mode_of(options);
    return (struct vmt_record_settings){.spool = spool,
                                        .mode = mode,
                                        .interval = vmt_tick_interval_of(options),
                                        .alloc_bytes = options->alloc_bytes,
                                        .clock = mode & VMT_MODE_TRACE ? vmt_fast_clock()
                                                                       : (struct vmt_clock){0}};
}

static struct vmt_record describe_process(struct vmt_recording *recording)
{
    const struct vmt_record_settings *settings = &recording->timer.settings;
    vmt_command_line(recording->command, sizeof recording->command);
    gethostname(recording->host, sizeof recording->host - 1);
    return (struct vmt_record){
        .type = VMT_PROCESS,
        .time = vmt_clock_now(&settings->clock),
        .as.process = {.pid = (uint64_t)getpid(),
                       .parent_pid = (uint64_t)getppid(),
                       .unix_time = vmt_read_clock(CLOCK_REALTIME),
                       .mode = settings->mode,
                       .interval = settings->interval,
                       .alloc_bytes = settings->alloc_bytes,
                       .clock = {settings->clock.scale ? "tsc" : "monotonic"},
                       .command = {recording->command},
                       .host = {recording->host}}};
}

void vmt_recording_free(struct vmt_recording *recording)
{
    vmt_spool_release(recording->output.writer.spool);
    vmt_heap_free(recording);
}

static int close_and_free(struct vmt_recording *recording, bool tell)
{
    int error = vmt_output_close(&recording->output);
    if (error && tell)
        vmt_journal_failed("cannot write %s: %s", recording->output.file.path, strerror(-error));
    if (!recording->output.runs)
        vmt_recording_free(recording);
    vmt_heap_collect();
    return error;
}

static int start_threads(struct vmt_recording *recording, bool beside)
{
    struct vmt_output *output = &recording->output;
    struct vmt_timer *timer = &recording->timer;
    timer->settings = settings_of(&recording->options, output->writer.spool);
    timer->duration = recording->options.duration_ns;
    timer->output = output;
    output->clock = timer->settings.clock;
    output->process = describe_process(recording);
    int error = vmt_output_open(output, recording->asked_path, beside);
    if (!error)
        error = vmt_timer_start(timer);
    if (!beside)
        return error;
    /* Nobody is there to take the result: the environment asked for it, or a parent did. */
    bool has_file = output->thread.run && !output->opening.pending && output->file.fd >= 0;
    if (!error)
        vmt_journal_began(output->file.path);
    else if (!output->thread.run || (has_file && !output->opening.result))
        vmt_journal_failed("cannot start a thread to record with: %s", strerror(-error));
    else
        vmt_journal_failed("cannot %s %s: %s", has_file ? "write" : "create", recording->asked_path,
                           strerror(-error));
    if (error && has_file)
        unlink(output->file.path);
    return error;
}

int vmt_recording_begin(struct vmt_recording **result, const struct vmtap_options *options,
                        bool beside)
{
    struct vmt_recording *recording = vmt_heap_zeroed(1, sizeof *recording);
    if (!recording && beside)
        vmt_journal_failed("cannot record to %s: %s", options->path, strerror(ENOMEM));
    if (!recording)
        return -ENOMEM;
    recording->options = *options;
    recording->options.path = recording->asked_path;
    int error = vmt_writer_init(&recording->output.writer, options)
                    ? vmt_absolute_path(recording->asked_path, options->path)
                    : -ENOMEM;
    if (!error)
        error = start_threads(recording, beside);
    else if (beside)
        vmt_journal_failed("cannot record to %s: %s", options->path, strerror(-error));
    if (error)
        close_and_free(recording, false);
    else
        *result = recording;
    return error;
}

int vmt_recording_end(struct vmt_recording *recording)
{
    vmt_timer_stop(&recording->timer);
    return close_and_free(recording, true);
}
