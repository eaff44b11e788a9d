#include "script/session.h"

#include "attach/calls.h"
#include "attach/explain.h"
#include "attach/semaphores.h"
#include "base/child.h"
#include "base/message.h"
#include "script/mounts.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef VMT_LINUX
#include <sys/prctl.h>
#endif

static bool has_probe(const struct vmt_probe_files *found, const char *name)
{
    for (size_t at = 0; at < found->count; at++)
        if (vmt_probe_sites(&found->files[at], name))
            return true;
    return false;
}

static int find_probes(const struct vmt_script_session *session, struct vmt_probe_files *found)
{
#if defined(VMT_LINUX) && defined(VMT_LIBELF)
    const struct vmt_script *script = session->job->summary.script;
    int status = vmt_find_probes(session->target.pid, "vmtap", found);
    for (size_t at = 0; at < found->count; at++)
        vmt_check_operands(&found->files[at]);
    if (!status && script && script->probe &&
        (!strcmp(script->probe, "function__entry") || !strcmp(script->probe, "stack__publish")))
        status = vmt_need_calls(found, script->name);
    if (status || !script || !script->probe || has_probe(found, script->probe))
        return status;
    bool needs_library =
        !strcmp(script->probe, "stack__publish") || !strcmp(script->probe, "counter__value");
    return vmt_error("%s has no %s probe, which `%s` needs; %s", found->files[0].name,
                     script->probe, script->name,
                     needs_library ? "a probes-only build lacks it: link libvmtap, or try `stacks`"
                                   : "vmtap list shows what it has");
#else
    (void)session, (void)found;
    return 0;
#endif
}

/* A script is expanded for the probes that the process has. */
static int expand_script(struct vmt_script_session *session, const struct vmt_probe_files *found)
{
    const struct vmt_script_job *job = session->job;
    struct vmt_engine_fit fit = {.files = found->files,
                                 .file_count = found->count,
                                 .probes_only = !has_probe(found, "stack__publish"),
                                 .from_start = session->holding,
                                 .in_namespace = vmt_pid_namespace(getpid()) != 0,
                                 .lenient = job->summary.script != NULL};
    session->program = vmt_program_new(job->name, job->text, &fit);
    if (!session->program)
        return VMT_FAILURE;
    if (fit.in_namespace && vmt_pid_namespace(session->target.pid) != vmt_pid_namespace(getpid()))
        vmt_note("warning: process %d is in a pid namespace below this one, where a newer bpftrace "
                 "misses tracepoints and timers; run vmtap in that namespace, or on the host",
                 (int)session->target.pid);
    session->results.table_prefix = session->program->expansion.table_prefix;
    session->reader = (struct vmt_own_reader){.maps = &session->program->maps,
                                              .contexts = job->summary.contexts,
                                              .max_keys = job->trace.max_keys};
    return 0;
}

struct start {
    const struct vmt_script_tracer *tracer;
    struct vmt_trace trace;
};

static void become_tracer(void *data)
{
    const struct start *start = data;
#ifdef VMT_LINUX
    prctl(PR_SET_PDEATHSIG, start->tracer->abort_signal);
#endif
    start->tracer->exec(&start->trace);
    fprintf(stderr, "cannot run %s: %s\n", start->trace.program, strerror(errno));
    _exit(127);
}

static int spawn(struct vmt_script_session *session, struct start *start)
{
    int ends[VMT_SCRIPT_PIPES][2];
    if (!vmt_pipe(ends[VMT_SCRIPT_OUTPUT]) || !vmt_pipe(ends[VMT_SCRIPT_ERRORS]))
        return vmt_error("cannot make a pipe: %s", strerror(errno));
    /* Ctrl-C must not reach the tracer, which may then detach while its script still counts. */
    session->tracer = vmt_spawn(&(struct vmt_child){.detached = true,
                                                    .output = ends[VMT_SCRIPT_OUTPUT][1],
                                                    .errors = ends[VMT_SCRIPT_ERRORS][1],
                                                    .prepare = become_tracer,
                                                    .data = start});
    if (session->tracer < 0)
        return vmt_error("cannot start %s: %s", start->trace.program, strerror(errno));
    for (int at = 0; at < VMT_SCRIPT_PIPES; at++) {
        close(ends[at][1]);
        session->pipes[at].descriptor = ends[at][0];
    }
    return 0;
}

int vmt_script_session_start(struct vmt_script_session *session)
{
    const struct vmt_script_job *job = session->job;
    struct vmt_probe_files found = {0};
    struct start start = {job->tracer, job->trace};
    int status = find_probes(session, &found);
    if (!status && job->text)
        status = expand_script(session, &found);
    start.trace.text = session->program ? session->program->text : NULL;
    start.trace.pid = session->target.pid;
    start.trace.file = found.files;
    start.trace.file_count = found.count;
    start.trace.from_start = session->holding;
    session->results.out = job->out;
    if (!status)
        status = spawn(session, &start);
    if (status)
        vmt_program_free(session->program);
    vmt_probe_files_free(&found);
    return status;
}

static void take_line(struct vmt_script_session *session, int pipe, char *line)
{
    const struct vmt_script_tracer *tracer = session->job->tracer;
    if (pipe == VMT_SCRIPT_OUTPUT && session->job->summary.script)
        tracer->read_line(&session->results, line);
    else if (pipe == VMT_SCRIPT_OUTPUT)
        vmt_own_read_line(&session->reader, &session->results, line);
    else if (!line || !*line)
        return;
    else if (session->program && vmt_program_explain(session->program, line))
        session->explained |= strcasestr(line, "error") != NULL;
    else if (tracer->is_noise && tracer->is_noise(line))
        *VMT_APPEND(session->noise) = vmt_copy_text(line, strlen(line));
    else
        vmt_note("%s: %s", tracer->name, line);
}

static void release(struct vmt_script_session *session)
{
    if (session->holding)
        vmt_follow_release(&session->target);
    session->holding = false;
}

void vmt_script_session_read(struct vmt_script_session *session, int pipe)
{
    enum { CHUNK = 1 << 16 };
    size_t kept = session->pipes[pipe].text.count;
    VMT_EXTEND(session->pipes[pipe].text, kept + CHUNK + 1);
    char *text = session->pipes[pipe].text.at;
    ssize_t got = read(session->pipes[pipe].descriptor, text + kept, CHUNK);
    bool ended = got == 0 || (got < 0 && errno != EINTR);
    char *end = text + kept + (got > 0 ? got : 0);
    char *line = text;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        take_line(session, pipe, line);
    }
    session->pipes[pipe].text.count = (size_t)(end - line);
    memmove(text, line, (size_t)(end - line));
    if (ended) {
        text[end - line] = '\0';
        if (*text)
            take_line(session, pipe, text);
        take_line(session, pipe, NULL);
        close(session->pipes[pipe].descriptor);
        session->pipes[pipe].descriptor = -1;
    }
    if (session->results.ready && !session->announced) {
        session->announced = true;
        if (!session->holding)
            vmt_note("tracing process %d%s", (int)session->target.pid,
                     session->job->duration_ns ? "" : "; Ctrl-C ends it");
        release(session);
    }
}

void vmt_script_session_stop(struct vmt_script_session *session)
{
    const struct vmt_script_tracer *tracer = session->job->tracer;
    if (session->stopping || !session->tracer)
        return;
    session->stopping = true;
    if (session->results.ready && tracer->watches && kill(session->target.pid, 0) != 0)
        return;
    if (session->results.ready && tracer->end_script && tracer->end_script(session->tracer))
        return;
    kill(session->tracer, session->results.ready ? SIGINT : tracer->abort_signal);
    release(session);
}

bool vmt_script_session_is_over(const struct vmt_script_session *session)
{
    return !session->tracer && session->pipes[VMT_SCRIPT_OUTPUT].descriptor < 0 &&
           session->pipes[VMT_SCRIPT_ERRORS].descriptor < 0;
}

int vmt_script_session_finish(struct vmt_script_session *session)
{
    struct vmt_script_job *job = session->job;
    bool ready = session->results.ready;
    bool failed = ready ? session->status != 0 : !session->stopping;
    int error = job->tracer->leaves_semaphores ? vmt_lower_idle_semaphores(session->target.pid) : 0;
    if (error && error != -ESRCH)
        vmt_note("%s may have left the semaphores of process %d raised: %s", job->tracer->name,
                 (int)session->target.pid, strerror(-error));
    vmt_script_results_flush(&session->results, true);
    for (size_t at = 0; at < session->noise.count; at++) {
        if (failed && !session->explained)
            vmt_note("%s: %s", job->tracer->name, session->noise.at[at]);
        free(session->noise.at[at]);
    }
    free(session->noise.at);
    for (int at = 0; at < VMT_SCRIPT_PIPES; at++)
        free(session->pipes[at].text.at);
    if (ready && !failed) {
        *VMT_APPEND(job->results) = session->results;
        *VMT_APPEND(job->programs) = session->program;
    } else {
        vmt_script_results_free(&session->results);
        vmt_program_free(session->program);
    }
    if (failed && session->explained)
        return VMT_FAILURE;
    if (failed)
        return vmt_error("%s ended with status %d %s process %d", job->tracer->name,
                         vmt_exit_status(session->status),
                         ready ? "while it traced" : "before it had attached to",
                         (int)session->target.pid);
    return ready ? 0 : vmt_error("stopped before %s had attached", job->tracer->name);
}
