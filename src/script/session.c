#include "script/session.h"

#include "attach/explain.h"
#include "attach/semaphores.h"
#include "base/child.h"
#include "base/message.h"

#include <errno.h>
#include <fcntl.h>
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
    if (status || !script->probe || has_probe(found, script->probe))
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

/* bpftrace may miss SIGTERM. Unlike the others, it leaves nothing behind when it is killed. */
static int abort_signal(const struct vmt_tracer *tracer)
{
    return tracer == &vmt_bpftrace ? SIGKILL : SIGTERM;
}

_Noreturn static void become_tracer(const struct vmt_script_job *job, const struct vmt_trace *trace,
                                    int output, int errors)
{
    /* Ctrl-C must not reach the tracer, which may then detach while its script still counts. */
    setsid();
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
#ifdef VMT_LINUX
    prctl(PR_SET_PDEATHSIG, abort_signal(job->tracer));
#endif
    int nothing = open("/dev/null", O_RDONLY);
    if (nothing >= 0 && dup2(nothing, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
        dup2(errors, STDERR_FILENO) >= 0)
        job->tracer->exec(trace);
    fprintf(stderr, "cannot run %s: %s\n", trace->program, strerror(errno));
    _exit(127);
}

static int spawn(struct vmt_script_session *session, const struct vmt_trace *trace)
{
    int ends[VMT_SCRIPT_PIPES][2];
    for (int at = 0; at < VMT_SCRIPT_PIPES; at++) {
        if (pipe(ends[at]) != 0)
            return vmt_error("cannot make a pipe: %s", strerror(errno));
        fcntl(ends[at][0], F_SETFD, FD_CLOEXEC);
        fcntl(ends[at][1], F_SETFD, FD_CLOEXEC);
    }
    if (session->holding && session->job->tracer->grabs)
        vmt_follow_hand_over(&session->target);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        become_tracer(session->job, trace, ends[VMT_SCRIPT_OUTPUT][1], ends[VMT_SCRIPT_ERRORS][1]);
    if (child < 0)
        return vmt_error("cannot start %s: %s", trace->program, strerror(errno));
    session->tracer = child;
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
    struct vmt_trace trace = job->trace;
    int status = find_probes(session, &found);
    char *rebuilt = has_probe(&found, "stack__publish")
                        ? NULL
                        : vmt_script_path(job->tracer, job->summary.script->name, "-rebuilt");
    trace.script = rebuilt ? rebuilt : trace.script;
    trace.pid = session->target.pid;
    trace.file = found.files;
    trace.file_count = found.count;
    trace.from_start = session->holding;
    session->results.out = job->out;
    if (!status)
        status = spawn(session, &trace);
    free(rebuilt);
    vmt_probe_files_free(&found);
    return status;
}

static void take_line(struct vmt_script_session *session, int pipe, char *line)
{
    const struct vmt_tracer *tracer = session->job->tracer;
    if (pipe == VMT_SCRIPT_OUTPUT)
        (tracer->read_line ? tracer->read_line : vmt_script_results_read_line)(&session->results,
                                                                               line);
    else if (line && *line && tracer->is_noise && tracer->is_noise(line))
        *VMT_APPEND(session->noise) = vmt_copy_text(line, strlen(line));
    else if (line && *line)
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
    const struct vmt_tracer *tracer = session->job->tracer;
    if (session->stopping || !session->tracer)
        return;
    session->stopping = true;
    if (session->results.ready && tracer->watches && kill(session->target.pid, 0) != 0)
        return;
    if (session->results.ready && tracer->end_script && tracer->end_script(session->tracer))
        return;
    kill(session->tracer, session->results.ready ? SIGINT : abort_signal(tracer));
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
        if (failed)
            vmt_note("%s: %s", job->tracer->name, session->noise.at[at]);
        free(session->noise.at[at]);
    }
    if (ready && !failed) {
        vmt_script_summary_add(&job->summary, &session->results);
        job->traced = true;
    }
    free(session->noise.at);
    for (int at = 0; at < VMT_SCRIPT_PIPES; at++)
        free(session->pipes[at].text.at);
    vmt_script_results_free(&session->results);
    if (failed)
        return vmt_error("%s ended with status %d %s process %d", job->tracer->name,
                         vmt_exit_status(session->status),
                         ready ? "while it traced" : "before it had attached to",
                         (int)session->target.pid);
    return ready ? 0 : vmt_error("stopped before %s had attached", job->tracer->name);
}
