/* Runs a command under the recorder, and finds the files that it and its children wrote. */
#include "record/record.h"

#include "attach/calls.h"
#include "base/child.h"
#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "format/options.h"
#include "native/job.h"
#include "record/claim.h"
#include "record/summary.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static bool set_environment(const struct vmtap_options *asked)
{
    char folder[PATH_MAX] = "";
    char path[2 * PATH_MAX];
    struct vmtap_options options = *asked;
    if (*asked->path != '/' && !getcwd(folder, sizeof folder))
        return false;
    snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", asked->path);
    options.path = path;
    for (const struct vmt_option *option = vmt_options; option->name; option++) {
        char buffer[32];
        const char *text = vmt_options_get(&options, option, buffer);
        if (text ? setenv(option->variable, text, 1) : unsetenv(option->variable))
            return false;
    }
    return true;
}

struct vmt_recorded vmt_run_recorded(char *const *command, const struct vmtap_options *options)
{
    struct vmt_recorded run = {.status = VMT_FAILURE};
    struct vmtap_options claimed = *options;
    char *path = vmt_claim_name(options->path);
    if (!path)
        return run;
    claimed.path = path;
    /* The command writes the file, with its own rights. This only learns whether it can. */
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, VMT_PRIVATE);
    if (fd < 0 || close(fd) != 0 || unlink(path) != 0 || !set_environment(&claimed)) {
        vmt_error("cannot write %s: %s", path, strerror(errno));
    } else {
        char *journal = vmt_journal_open();
        run.status = vmt_run(command, &run.ran);
        run.journal = vmt_journal_close(journal);
        run.files = vmt_find_family(path);
    }
    free(path);
    return run;
}

static int check_calls(char *const *command, const struct vmt_record_job *job)
{
    const char *option = vmt_option_needing_calls(job->options.flags);
    if (!option)
        return 0;
    struct vmt_executable executable = vmt_executable_of(command[0]);
    int status = executable.path
                     ? vmt_need_calls_of_program(executable.path, job->launch.engines, option)
                     : 0;
    vmt_executable_free(&executable);
    return status;
}

int vmt_record_command(char *const *command, const struct vmt_record_job *job)
{
    if (check_calls(command, job))
        return VMT_FAILURE;
    struct vmt_launch launch = job->launch;
    struct vmt_recorded run = {.status = vmt_launch_prepare(&launch, command)};
    if (!run.status)
        run = vmt_run_recorded(launch.command, &job->options);
    int failure = run.ran && !run.files.count;
    if (failure && run.journal.engines)
        vmt_error("%s left no recording", command[0]);
    else if (failure && launch.warned)
        vmt_error("%s wrote no recording, for the reason above", command[0]);
    else if (failure)
        vmt_error("%s wrote no recording: it ran no engine that is linked with libvmtap and can "
                  "reach %s%s",
                  command[0], job->options.path,
                  launch.engines
                      ? "; vmtap-run(1) says which can be replaced"
                      : "; add --python for CPython, or --lua if a plug-in or a child of "
                        "it uses Lua");
    vmt_launch_free(&launch);
    bool finishes = (job->options.flags & VMTAP_NATIVE) && !job->finish_later;
    /* The command wrote as root, if it ran under sudo, so its files are finished as root. */
    unsetenv("SUDO_UID");
    for (size_t at = 0; at < run.files.count && finishes; at++)
        failure |= vmt_finish_file(run.files.at[at], NULL, job->keep_dispatch);
    if (run.files.count)
        vmt_record_summary(run.files.at, run.files.count, run.journal.losses);
    vmt_paths_clear(&run.files);
    return run.status ? run.status : failure;
}
