#include "attach/target.h"

#include "base/message.h"

#ifdef VMT_LIBBPF

#include <errno.h>
#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interrupted;

static void interrupt(int signal)
{
    interrupted = signal;
}

/* Reads a short file of the process, with spaces for its NULs. */
static void read_text(pid_t pid, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, size - 1, file) : 0;
    if (file)
        fclose(file);
    while (length && (text[length - 1] == '\0' || text[length - 1] == '\n'))
        length--;
    text[length] = '\0';
    while (length--)
        if (!text[length])
            text[length] = ' ';
}

int vmt_target_open(struct vmt_target *target)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    struct vmt_tracer_options *options = &target->options.tracer;
    if (!options->trace && options->interval < VMT_TRACER_MIN_INTERVAL)
        return vmt_usage_error(options->only_samples ? "top" : "record",
                               "with -p, the kernel's timer needs an --interval of 10us or more");
    read_text(options->pid, "cmdline", target->command, sizeof target->command);
    read_text(options->pid, "comm", target->name, sizeof target->name);
    target->options.engine = target->name;
    target->tracer = vmt_must(vmt_tracer_new());
    if (!vmt_tracer_open(target->tracer, options))
        return vmt_error("%s", vmt_tracer_message(target->tracer));
    for (size_t at = 0; at < sizeof endings / sizeof *endings; at++)
        sigaction(endings[at], &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART},
                  NULL);
    target->session = vmt_session_new(target->tracer, &target->options);
    if (!vmt_tracer_start(target->tracer, &target->start))
        return vmt_error("%s", vmt_tracer_message(target->tracer));
    target->now = target->start;
    return 0;
}

void vmt_target_close(struct vmt_target *target)
{
    vmt_session_free(target->session);
    vmt_tracer_free(target->tracer);
}

bool vmt_target_follow(struct vmt_target *target, int fd, uint64_t deadline)
{
    if (!interrupted)
        vmt_tracer_wait(target->tracer, fd, deadline);
    bool exited = vmt_tracer_target_exited(target->tracer);
    uint64_t now = vmt_tracer_now();
    if (!vmt_session_read(target->session)) {
        vmt_session_catch_up(target->session, now, false);
        target->now = now;
    }
    return !interrupted && !exited && !vmt_session_totals(target->session).replaced;
}

#else

int vmt_cannot_attach(void)
{
    return vmt_error(
        "this build cannot attach to a process: that takes Linux, and libbpf, libelf "
        "and clang when vmtap is configured; try vmtap script, or vmtap record -- COMMAND");
}

#endif
