#include "script/launch.h"

#include "attach/explain.h"
#include "attach/privilege.h"
#include "base/file.h"
#include "base/message.h"
#include "base/paths.h"
#include "base/text.h"
#include "script/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* In the order of preference. */
static const struct vmt_script_tracer *const tracers[] = {&vmt_bpftrace, &vmt_stap, &vmt_dtrace};

enum { TRACERS = sizeof tracers / sizeof tracers[0], DEFAULT_KEYS = 1 << 17 };

const struct vmt_script_tracer *vmt_tracer_named(const char *name)
{
    for (size_t at = 0; at < TRACERS; at++)
        if (!strcmp(name, tracers[at]->name))
            return tracers[at];
    return NULL;
}

static char *path_of(const struct vmt_script_tracer *tracer, const char *name)
{
    char *relative = vmt_format("%s/%s%s", tracer->folder, name, tracer->suffix);
    char *path = vmt_script_path(relative);
    free(relative);
    return path;
}

static const char *file_of(const struct vmt_script *script)
{
    return script->file ? script->file : script->name;
}

static bool has_script(const struct vmt_script_tracer *tracer, const struct vmt_script *script)
{
    char *path = script ? path_of(tracer, file_of(script)) : NULL;
    bool found = script ? path != NULL : tracer == &vmt_bpftrace;
    free(path);
    return found;
}

int vmt_script_list(void)
{
    printf("%-9s %-21s %s\n", "SCRIPT", "TRACERS", "SHOWS");
    for (const struct vmt_script *script = vmt_scripts; script->name; script++) {
        int width = printf("%-9s", script->name);
        for (size_t at = 0; at < TRACERS; at++)
            if (has_script(tracers[at], script))
                width += printf(" %s", tracers[at]->name);
        printf("%*s%s\n", 32 - width, "", script->summary);
    }
    return 0;
}

static int report_missing_scripts(void)
{
    return vmt_error("the scripts are missing from " VMT_SCRIPTS "; install vmtap again");
}

/* The source of a script for bpftrace, where `file` names a bundled one. NULL after reporting. */
static char *read_source(const struct vmt_script_job *job, const char *file)
{
    if (job->text)
        return vmt_format("%s", job->text);
    if (!file)
        return vmt_script_text(job->name);
    char *path = path_of(&vmt_bpftrace, file);
    char *text = path ? vmt_script_text(path) : NULL;
    if (!path)
        report_missing_scripts();
    free(path);
    return text;
}

static int open_output(struct vmt_script_job *job)
{
    if (!job->output || !strcmp(job->output, "-")) {
        job->out = stdout;
        return 0;
    }
    int descriptor = vmt_create(job->output, O_TRUNC);
    job->out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    return job->out ? 0 : vmt_cannot_write(job->output);
}

static int close_output(const struct vmt_script_job *job, int status)
{
    if (!job->out || job->out == stdout)
        return status;
    bool broken = ferror(job->out);
    if (fclose(job->out) != 0 || broken)
        return vmt_error("cannot write all of %s; is its disk full?", job->output);
    return status;
}

int vmt_script_write_plain(struct vmt_script_job *job, bool probes_only)
{
    struct vmt_probe_files found = {0};
    int status = job->trace.pid ? vmt_find_probes(job->trace.pid, "vmtap", &found) : 0;
    struct vmt_engine_fit fit = {
        .plain = true,
        .files = found.files,
        .file_count = found.count,
        .probes_only =
            probes_only || (found.count && !vmt_probe_sites(found.files, "stack__publish")),
        .lenient = job->summary.script != NULL};
    char *text = status ? NULL : read_source(job, job->summary.script ? job->name : NULL);
    struct vmt_bpftrace_program *program = text ? vmt_program_new(job->name, text, &fit) : NULL;
    vmt_probe_files_free(&found);
    status = program ? open_output(job) : VMT_FAILURE;
    if (program && !status)
        fputs(program->text, job->out);
    vmt_program_free(program);
    free(text);
    return close_output(job, status);
}

/* Sets the job's tracer, and returns the path of its program; or NULL after reporting. */
static char *choose_tracer(struct vmt_script_job *job)
{
    const struct vmt_script_tracer *asked = job->tracer;
    const struct vmt_script_tracer *missing = NULL;
    for (size_t at = 0; at < TRACERS; at++) {
        const struct vmt_script_tracer *tracer = job->tracer = tracers[at];
        if ((asked && asked != tracer) || !has_script(tracer, job->summary.script))
            continue;
        char *program = vmt_find_program(getenv("PATH"), tracer->name, tracer->is_real);
        if (program || (program = vmt_find_program("/usr/sbin", tracer->name, tracer->is_real)))
            return program;
        missing = missing ? missing : tracer;
    }
    if (missing)
        vmt_error("%s is not installed (Debian: apt install %s); vmtap record needs no tracer",
                  missing->name, missing->package);
    else if (asked)
        vmt_error("there is no %s script for %s; `vmtap script` lists what each tracer has",
                  job->name, asked->name);
    else
        report_missing_scripts();
    return NULL;
}

static int check_rights(const struct vmt_script_job *job)
{
    pid_t pid = job->trace.pid;
    if (pid && kill(pid, 0) != 0 && errno == ESRCH)
        return vmt_error("there is no running process %d; check the id with ps", (int)pid);
    if (geteuid() != 0)
        return vmt_error("%s needs root: run this with sudo, or use vmtap record -- COMMAND, which "
                         "needs no privilege",
                         job->tracer->name);
    const char *missing = vmt_missing_capabilities(VMT_NEED_BPF | VMT_NEED_PERFMON);
    if (missing)
        return vmt_error("%s needs %s, which root lacks here; a container must be given it",
                         job->tracer->name, missing);
    return 0;
}

/* Finds the faults that no engine could mend before the command starts. */
static int check_own_script(struct vmt_script_job *job)
{
    struct vmt_bpftrace_program *program =
        vmt_program_new(job->name, job->text, &(struct vmt_engine_fit){0});
    job->trace.streams = program && vmt_program_says(program, "printf");
    int status = program ? 0 : VMT_FAILURE;
    vmt_program_free(program);
    return status;
}

int vmt_script_launch(struct vmt_script_job *job)
{
    const struct vmt_script *script = job->summary.script;
    char *program = choose_tracer(job);
    char *path = script ? path_of(job->tracer, file_of(script)) : NULL;
    char *text = NULL;
    int status = program ? 0 : VMT_FAILURE;
    job->trace.program = program;
    job->trace.script = path;
    job->trace.streams = script && script->streams;
    if (!job->trace.max_keys)
        job->trace.max_keys = script && script->max_keys ? script->max_keys : DEFAULT_KEYS;
    if (!status && job->tracer == &vmt_bpftrace) {
        job->text = text = read_source(job, script ? file_of(script) : NULL);
        status = text ? 0 : VMT_FAILURE;
    }
    if (!status && !script)
        status = check_own_script(job);
    if (!status)
        status = check_rights(job);
    if (!status)
        status = open_output(job);
    if (!status)
        status = vmt_script_run(job);
    free(program);
    free(path);
    free(text);
    return close_output(job, status);
}
