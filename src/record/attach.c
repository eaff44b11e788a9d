/* vmtap record -p: writes a file for each process that it attaches to. */
#include "record/record.h"

#include "attach/calls.h"
#include "attach/group.h"
#include "attach/root.h"
#include "base/caller.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "native/job.h"
#include "record/claim.h"
#include "record/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* A file whose native frames are still to be named. */
struct unfinished {
    const char *path;
    struct vmt_root *root;
};

struct run {
    const struct vmt_record_job *job;
    char *path; /* of the first process; NULL until one is attached */
    vmt_paths files;
    VMT_ARRAY(struct unfinished) unfinished;
};

struct file {
    char *path;
    int fd;
    bool first, failed;
    struct vmt_root *root; /* or NULL */
};

/* The first process has FILE, and each other FILE.PID, or after an exec FILE.PID.N. */
static void create(struct run *run, struct file *file, pid_t pid)
{
    for (unsigned again = 0;; again++) {
        file->path = file->first ? vmt_format("%s", run->path)
                     : again     ? vmt_format("%s.%d.%u", run->path, (int)pid, again)
                                 : vmt_format("%s.%d", run->path, (int)pid);
        file->fd = vmt_create(file->path, O_EXCL);
        if (file->fd >= 0 || errno != EEXIST || file->first)
            return;
        free(file->path);
    }
}

static int wrote(struct file *file, int error)
{
    if (!error || file->failed)
        return 0;
    file->failed = true;
    return vmt_error("cannot write %s: %s", file->path, strerror(-error));
}

static int begin(void *data, struct vmt_target *target)
{
    struct run *run = data;
    struct file *file = target->user = vmt_allocate(1, sizeof *file);
    *file = (struct file){.fd = -1, .first = !run->path};
    if (file->first) {
        /* Only now, so that a failure to attach spares an older file, and scripts can wait. */
        vmt_act_as_caller();
        run->path = vmt_claim_name(run->job->options.path);
        vmt_act_as_self();
        run->path = run->path ? run->path : vmt_format("%s", "");
    }
    if (!*run->path)
        return VMT_FAILURE;
    if ((run->job->options.flags & VMTAP_NATIVE) && !run->job->finish_later)
        file->root = vmt_root_of(target->pid);
    create(run, file, target->pid);
    if (file->fd < 0)
        return vmt_cannot_write(file->path);
    if (isatty(STDERR_FILENO))
        vmt_note("recording process %d%s", (int)target->pid, file->first ? "; Ctrl-C stops" : "");
    return wrote(file, vmt_writer_begin(&target->writer, file->fd, &target->process));
}

static int turn(struct vmt_writer *writer, struct file *file, const struct vmt_record *status)
{
    char path[PATH_MAX];
    bool told = writer->turn_error;
    snprintf(path, sizeof path, "%s", file->path);
    vmt_act_as_caller();
    int error = vmt_writer_turn(writer, &file->fd, path, status);
    vmt_act_as_self();
    free(file->path);
    file->path = vmt_format("%s", path);
    if (writer->turn_error && !told)
        vmt_note("warning: cannot rotate %s, so it goes on growing: %s", path,
                 strerror(-writer->turn_error));
    return error;
}

static int step(void *data, struct vmt_target *target, enum vmt_step step)
{
    struct file *file = target->user;
    struct vmt_record status = vmt_target_status(target, step == VMT_FINAL_STEP);
    (void)data;
    /* A child that runs no engine leaves no file, so it has no parts either. */
    if (step == VMT_ROUTINE_STEP && (file->first || target->has_stack) &&
        vmt_writer_turn_is_due(&target->writer, status.time))
        return wrote(file, turn(&target->writer, file, &status));
    return wrote(file, step != VMT_ROUTINE_STEP
                           ? vmt_writer_flush(&target->writer, file->fd, &status, false)
                           : vmt_writer_step(&target->writer, file->fd, &status));
}

static int end(void *data, struct vmt_target *target)
{
    struct run *run = data;
    struct file *file = target->user;
    bool wanted = file->first || target->has_stack;
    vmt_act_as_caller();
    if (wanted && file->fd >= 0 && !file->failed)
        vmt_writer_put_away(&target->writer, file->fd, file->path);
    vmt_act_as_self();
    int status = file->fd >= 0 && close(file->fd) != 0 ? wrote(file, -errno) : 0;
    bool kept = file->fd >= 0 && !file->failed;
    /* Most children of a server only call exec, or wait. */
    if (kept && !wanted) {
        vmt_act_as_caller();
        kept = unlink(file->path) != 0;
        vmt_act_as_self();
    }
    if (kept) {
        char **last = VMT_APPEND(run->files), **place = file->first ? run->files.at : last;
        *last = *place;
        *place = file->path;
    } else {
        free(file->path);
    }
    if (kept && file->root)
        *VMT_APPEND(run->unfinished) = (struct unfinished){file->path, file->root};
    else
        vmt_root_free(file->root);
    free(file);
    return status;
}

static int open_in_root(const void *root, const char *path)
{
    return vmt_root_open(root, path);
}

/* Adds what is left of one process's recording. */
static void add_files(const struct run *run, vmt_paths *files, const char *path)
{
    if (run->job->options.rotate_ns)
        vmt_add_parts(files, path);
    if (!run->job->options.rotate_ns || access(path, F_OK) == 0)
        *VMT_APPEND(*files) = vmt_format("%s", path);
}

static int finish_files(struct run *run)
{
    int status = 0;
    for (size_t at = 0; at < run->unfinished.count; at++) {
        const struct unfinished *file = &run->unfinished.at[at];
        vmt_paths paths = {0};
        add_files(run, &paths, file->path);
        for (size_t part = 0; part < paths.count; part++)
            status |= vmt_finish_foreign_file(paths.at[part],
                                              &(struct vmt_opener){open_in_root, file->root},
                                              run->job->keep_dispatch);
        vmt_paths_clear(&paths);
        vmt_root_free(file->root);
    }
    free(run->unfinished.at);
    return status;
}

int vmt_record_processes(const struct vmt_attach_options *options, const struct vmt_record_job *job)
{
    struct run run = {.job = job};
    const char *option =
        options->kernel ? "--kernel" : vmt_option_needing_calls(options->recording.flags);
    for (size_t at = 0; option && at < options->count; at++)
        if (vmt_need_calls_of_process(options->pids[at], option))
            return VMT_FAILURE;
    signal(SIGXFSZ, SIG_IGN);
    struct vmt_group *group =
        vmt_group_open(options, (struct vmt_sink){&run, false, begin, step, end});
    if (!group)
        return VMT_FAILURE;
    uint64_t duration = options->recording.duration_ns;
    uint64_t deadline = duration ? vmt_nanoseconds(CLOCK_MONOTONIC) + duration : UINT64_MAX;
    while (vmt_group_step(group, -1, deadline) && vmt_nanoseconds(CLOCK_MONOTONIC) < deadline)
        continue;
    int status = vmt_group_close(group);
    status |= finish_files(&run);
    vmt_paths written = {0};
    for (size_t at = 0; at < run.files.count; at++)
        add_files(&run, &written, run.files.at[at]);
    if (written.count)
        vmt_record_summary(written.at, written.count, 0);
    vmt_paths_clear(&written);
    vmt_paths_clear(&run.files);
    free(run.path);
    return status;
}
