#include "attach/kernel.h"

#include "attach/privilege.h"
#include "base/message.h"

#ifdef VMT_LIBBPF

#include "attach/bpf/session.h"

#include <stdio.h>

struct kernel {
    struct vmt_tracer *tracer;
    struct vmt_session *session;
    uint64_t end;
};

static void take_totals(struct vmt_target *target, const struct kernel *kernel)
{
    struct vmt_session_totals totals = vmt_session_totals(kernel->session);
    target->has_stack = totals.reached_site;
    target->has_events = target->writer.spool->blocks > 0;
    if (totals.replaced)
        target->state = VMT_TARGET_REPLACED;
}

static bool read_events(struct vmt_target *target)
{
    struct kernel *kernel = target->part;
    if (vmt_tracer_target_exited(kernel->tracer))
        target->state = VMT_TARGET_EXITED;
    uint64_t now = vmt_tracer_now();
    bool more = vmt_session_read(kernel->session);
    if (!more) {
        vmt_session_catch_up(kernel->session, now, false);
        target->now = now;
    }
    const char *kind = vmt_session_shed(kernel->session, vmt_tracer_now());
    if (kind)
        vmt_note("%s are so frequent that trapping them slows the process, so from here on they "
                 "are neither recorded nor counted; samples go on",
                 kind);
    take_totals(target, kernel);
    return more;
}

static void stop(struct vmt_target *target)
{
    struct kernel *kernel = target->part;
    vmt_tracer_stop(kernel->tracer);
    kernel->end = vmt_tracer_now();
}

static bool drain(struct vmt_target *target)
{
    struct kernel *kernel = target->part;
    if (vmt_session_read(kernel->session))
        return true;
    target->now = kernel->end;
    vmt_session_catch_up(kernel->session, kernel->end, true);
    take_totals(target, kernel);
    return false;
}

static void detach(struct vmt_target *target)
{
    struct kernel *kernel = target->part;
    vmt_session_free(kernel->session);
    vmt_tracer_free(kernel->tracer);
    free(kernel);
}

const char *vmt_kernel_lack(void)
{
    static char text[128];
    const char *missing = vmt_missing_capabilities(VMT_NEED_BPF | VMT_NEED_PERFMON);
    snprintf(text, sizeof text, "but not without root, or %s", missing ? missing : "");
    return missing ? text : NULL;
}

int vmt_kernel_attach(struct vmt_target *target, const struct vmt_attach_options *options)
{
    static const struct vmt_recorder recorder = {read_events, stop, drain, detach};
    const struct vmtap_options *asked = &options->recording;
    struct vmt_session_options session = {.engine = target->name,
                                          .spool = target->writer.spool,
                                          .tracer = {.pid = target->pid,
                                                     .trace = asked->flags & VMTAP_TRACE,
                                                     .only_samples = options->only_samples,
                                                     .interval = asked->interval_ns,
                                                     .alloc_bytes = asked->alloc_bytes,
                                                     .buffer_bytes = asked->buffer_bytes}};
    struct kernel *kernel = target->part = vmt_allocate(1, sizeof *kernel);
    uint64_t start;
    target->recorder = &recorder;
    target->silence = "it is idle, in one long call, or forbids profiling";
    kernel->tracer = vmt_must(vmt_tracer_new());
    if (!vmt_tracer_open(kernel->tracer, &session.tracer))
        return vmt_error("%s", vmt_tracer_message(kernel->tracer));
    kernel->session = vmt_session_new(kernel->tracer, &session);
    if (!vmt_tracer_start(kernel->tracer, &start))
        return vmt_error("%s", vmt_tracer_message(kernel->tracer));
    vmt_target_describe(target, start, vmt_tracer_now() - start,
                        VMT_MODE_KERNEL | (session.tracer.trace ? VMT_MODE_TRACE : 0),
                        "CLOCK_MONOTONIC");
    target->process.as.process.interval = session.tracer.trace ? 0 : asked->interval_ns;
    target->process.as.process.alloc_bytes = asked->alloc_bytes;
    return 0;
}

#else

const char *vmt_kernel_lack(void)
{
    return "but this vmtap was built without libbpf";
}

int vmt_kernel_attach(struct vmt_target *target, const struct vmt_attach_options *options)
{
    (void)target, (void)options;
    return vmt_error(
        "this build cannot attach to a process from the kernel: that takes Linux, and libbpf, "
        "libelf and clang when vmtap is configured; try vmtap script, or vmtap record -- COMMAND");
}

#endif
