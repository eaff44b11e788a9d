#include "attach/bpf/tracer.h"

#include "attach/bpf/sites.h"
#include "attach/privilege.h"
#include "base/clock.h"
#include "base/message.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <vmtap/stack.h>

#define SAME_PLACE(member)                                                                         \
    (offsetof(struct vmt_published, member) == offsetof(struct vmtap_stack, member))
_Static_assert(VMT_EVENT_FRAMES == VMTAP_STACK_CAPACITY, "an event holds a whole stack");
_Static_assert(SAME_PLACE(entry_size) && SAME_PLACE(capacity) && SAME_PLACE(sequence) &&
                   SAME_PLACE(depth) && SAME_PLACE(flags) && SAME_PLACE(context) &&
                   SAME_PLACE(thread) &&
                   sizeof(struct vmt_published) == offsetof(struct vmtap_stack, entries) &&
                   sizeof(struct vmtap_stack_entry) == VMT_PUBLISHED_WORDS * sizeof(uint64_t) &&
                   VMT_PUBLISHED_VERSION == VMTAP_STACK_VERSION &&
                   VMT_PUBLISHED_INCOMPLETE == VMTAP_STACK_INCOMPLETE,
               "events.h must follow <vmtap/stack.h>");

/* bpf_loop came with 5.17, and AArch64's atomic exchange with 5.18. */
#ifdef __aarch64__
#define OLDEST_LINUX "5.18"
#else
#define OLDEST_LINUX "5.17"
#endif

enum { BATCH = 1 << 16, SMALLEST_RING = 64 << 10, SAMPLING_RING = 8 << 20, OBJECTS = 1 << 19 };

static _Alignas(8) const unsigned char bpf_object[] = {
#include "bpf/tracer.bytes"
};

struct vmt_tracer {
    struct vmt_tracer_options options;
    struct vmt_settings settings;
    struct vmt_probe_files found;
    struct bpf_object *object;
    struct ring_buffer *ring;
    struct vmt_links links;
    int process;
    vmt_receiver *receiver;
    void *data;
    unsigned batch;
    char message[1024];
};

/* libbpf's first complaint about the present step. Its logger takes no argument. */
static char complaint[300];

__attribute__((format(printf, 2, 0))) static int
keep_complaint(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level == LIBBPF_WARN && !*complaint && !strstr(format, "RLIMIT_MEMLOCK")) {
        vsnprintf(complaint, sizeof complaint, format, arguments);
        complaint[strcspn(complaint, "\n")] = '\0';
    }
    return 0;
}

__attribute__((format(printf, 2, 3))) static bool fail(struct vmt_tracer *tracer,
                                                       const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(tracer->message, sizeof tracer->message, format, arguments);
    va_end(arguments);
    return false;
}

/* Explains `error`, by the capabilities among `needs` if it can. */
static bool refused(struct vmt_tracer *tracer, const char *action, int error, unsigned needs)
{
    bool denied = error == -EPERM || error == -EACCES;
    const char *missing = denied ? vmt_missing_capabilities(needs) : NULL;
    int pid = (int)tracer->options.pid;
    if (vmt_tracer_target_exited(tracer))
        return fail(tracer, "process %d has exited", pid);
    if (missing)
        return fail(tracer, "cannot %s process %d without %s; run it with sudo", action, pid,
                    missing);
    return fail(tracer,
                "cannot %s process %d: %s%s%s; it takes Linux " OLDEST_LINUX
                " or later, with BPF and uprobes allowed",
                action, pid, strerror(-error), *complaint ? "; " : "", complaint);
}

static bool has_probe(const struct vmt_probe_files *found, const char *name)
{
    for (size_t at = 0; at < found->count; at++)
        if (vmt_probe_sites(&found->files[at], name))
            return true;
    return false;
}

static bool accept_python(struct vmt_tracer *tracer, struct vmt_tracer_options *options)
{
    int pid = (int)options->pid;
    bool calls = has_probe(&tracer->found, "function__entry");
    if (options->only_samples || options->alloc_bytes)
        return fail(tracer,
                    "process %d is CPython, whose probes give only %s; try vmtap record --trace "
                    "-p %d, or start it with vmtap run --python",
                    pid, calls ? "calls and GC pauses" : "GC pauses", pid);
    if (!calls)
        vmt_note("process %d is a CPython with no call probes, like every one since 3.12: the "
                 "recording will hold its GC pauses and no functions; start it with vmtap run "
                 "--python",
                 pid);
    else if (!options->trace)
        vmt_note("CPython publishes no stack to sample, so every call is traced, which slows it; "
                 "to sample it, start it with vmtap run --python");
    options->trace = true;
    return true;
}

static bool find_probes(struct vmt_tracer *tracer, struct vmt_tracer_options *options)
{
    struct vmt_probe_files *found = &tracer->found;
    int pid = (int)options->pid;
    int error = vmt_probes_of_process(pid, "vmtap", found);
    bool python = !error && !found->count;
    if (python)
        error = vmt_probes_of_process(pid, "python", found);
    if (error)
        return refused(tracer, "look into", error,
                       VMT_NEED_PTRACE | VMT_NEED_BPF | VMT_NEED_PERFMON);
    if (!found->count && found->unreadable)
        return refused(tracer, "open the files of", -EACCES, VMT_NEED_ADMIN);
    if (!found->count)
        return fail(tracer, "process %d has no vmtap probes; see vmtap list -p %d", pid, pid);
    if (python)
        return accept_python(tracer, options);
    if (options->trace || has_probe(found, "stack__publish"))
        return true;
    return fail(tracer,
                "%s has only probes, and publishes no stack to sample; vmtap record --trace "
                "-p %d works, at a trap for each call and return",
                found->files[0].name, pid);
}

static struct bpf_map *map_of(const struct vmt_tracer *tracer, const char *name)
{
    return bpf_object__find_map_by_name(tracer->object, name);
}

static int write_settings(struct vmt_tracer *tracer)
{
    return bpf_map_update_elem(bpf_map__fd(map_of(tracer, "settings")), &(uint32_t){0},
                               &tracer->settings, BPF_ANY);
}

static int receive(void *data, void *bytes, size_t size)
{
    struct vmt_tracer *tracer = data;
    const struct vmt_event *event = bytes;
    struct vmt_received received = {event, (const uint64_t *)(event + 1), {"", ""}};
    const char *text = (const char *)(received.keys + event->depth);
    const char *end = (const char *)bytes + size;
    for (int number = 0; number < 2 && text < end; number++) {
        const char *nul = memchr(text, '\0', (size_t)(end - text));
        if (!nul)
            break;
        received.text[number] = text;
        text = nul + 1;
    }
    tracer->receiver(tracer->data, &received);
    return ++tracer->batch < BATCH ? 0 : -EAGAIN;
}

static uint32_t ring_bytes(const struct vmt_tracer_options *options)
{
    uint32_t limit = options->trace || options->alloc_bytes ? 1U << 30 : SAMPLING_RING;
    uint32_t bytes = SMALLEST_RING;
    while (bytes < limit && (uint64_t)bytes * 4 <= options->buffer_bytes)
        bytes *= 2;
    return bytes;
}

static int load(struct vmt_tracer *tracer)
{
    const struct vmt_tracer_options *options = &tracer->options;
    struct bpf_object_open_opts named = {.sz = sizeof named, .object_name = "vmtap"};
    tracer->object = bpf_object__open_mem(bpf_object, sizeof bpf_object, &named);
    if (!tracer->object)
        return -errno;
    bpf_map__set_max_entries(map_of(tracer, "ring"), ring_bytes(options));
    if (options->alloc_bytes > 1)
        bpf_map__set_max_entries(map_of(tracer, "objects"), OBJECTS);
    int error = bpf_object__load(tracer->object);
    if (error)
        return error;
    tracer->ring = ring_buffer__new(bpf_map__fd(map_of(tracer, "ring")), receive, tracer, NULL);
    return tracer->ring ? 0 : -errno;
}

bool vmt_tracer_open(struct vmt_tracer *tracer, struct vmt_tracer_options *options)
{
    struct rlimit files;
    tracer->options = *options;
    tracer->process = (int)syscall(SYS_pidfd_open, options->pid, 0);
    if (tracer->process < 0 && errno == ESRCH)
        return fail(tracer, "there is no process %d", (int)options->pid);
    if (tracer->process < 0 && (errno == EINVAL || errno == ENOENT))
        return fail(tracer, "%d is a thread; name its process", (int)options->pid);
    if (tracer->process < 0)
        return refused(tracer, "watch", -errno, 0);
    if (!find_probes(tracer, options))
        return false;
    tracer->options = *options;
    tracer->settings.alloc_bytes = options->alloc_bytes;
    /* Each site and each CPU takes two descriptors. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    libbpf_set_print(keep_complaint);
    int error = load(tracer);
    if (error)
        return refused(tracer, "load the BPF programs for", error, VMT_NEED_BPF | VMT_NEED_PERFMON);
    if (vmt_sites_miss_threads(tracer->object))
        vmt_note("with this kernel, libbpf %s sees only the main thread of process %d; for the "
                 "others, use libbpf 1.5 or Linux 6.10",
                 libbpf_version_string(), (int)options->pid);
    return true;
}

static bool attach_stage(struct vmt_tracer *tracer, enum vmt_stage stage)
{
    const struct vmt_tracer_options *options = &tracer->options;
    struct vmt_site_choice choice = {options->pid, options->trace, options->only_samples,
                                     options->alloc_bytes != 0};
    for (size_t at = 0; at < tracer->found.count; at++) {
        const char *probe = "";
        char action[100];
        *complaint = '\0';
        int error = vmt_attach_sites(&tracer->links, tracer->object, &tracer->found.files[at],
                                     &choice, stage, &probe);
        /* A target that ends once events have begun leaves a short recording, not an error. */
        if (error && !(stage == VMT_STAGE_STATE && vmt_tracer_target_exited(tracer))) {
            snprintf(action, sizeof action, "attach to %s in", probe);
            return refused(tracer, action, error, VMT_NEED_ADMIN);
        }
    }
    return true;
}

static int attach_hook(struct vmt_tracer *tracer, const char *name)
{
    return vmt_links_add(&tracer->links, bpf_program__attach(bpf_object__find_program_by_name(
                                             tracer->object, name)));
}

bool vmt_tracer_start(struct vmt_tracer *tracer, uint64_t *start)
{
    if (!attach_stage(tracer, VMT_STAGE_EVENTS))
        return false;
    int error = attach_hook(tracer, "on_thread_exit");
    if (!error)
        error = attach_hook(tracer, "on_exec");
    if (!error && !tracer->options.trace)
        error = attach_hook(tracer, "on_switch");
    if (!error && !tracer->options.trace)
        error = vmt_attach_timers(&tracer->links, tracer->object, tracer->options.interval);
    *start = vmt_tracer_now();
    tracer->settings.armed = 1;
    if (!error)
        error = write_settings(tracer);
    if (error)
        return refused(tracer, "follow the threads of", error, VMT_NEED_PERFMON);
    return attach_stage(tracer, VMT_STAGE_STATE);
}

void vmt_tracer_stop(struct vmt_tracer *tracer)
{
    if (tracer->settings.armed) {
        tracer->settings.armed = 0;
        write_settings(tracer);
    }
}

void vmt_tracer_shed(struct vmt_tracer *tracer, uint64_t types)
{
    tracer->settings.shed = types;
    write_settings(tracer);
    vmt_links_close_probes(&tracer->links, types);
}

void vmt_tracer_resend_labels(struct vmt_tracer *tracer)
{
    tracer->settings.epoch++;
    write_settings(tracer);
}

bool vmt_tracer_read(struct vmt_tracer *tracer, vmt_receiver *receiver, void *data)
{
    tracer->receiver = receiver;
    tracer->data = data;
    tracer->batch = 0;
    return ring_buffer__consume(tracer->ring) == -EAGAIN;
}

bool vmt_tracer_target_exited(const struct vmt_tracer *tracer)
{
    return poll(&(struct pollfd){tracer->process, POLLIN, 0}, 1, 0) > 0;
}

struct vmt_tallies vmt_tracer_tallies(const struct vmt_tracer *tracer)
{
    struct vmt_tallies tallies = {0};
    bpf_map_lookup_elem(bpf_map__fd(map_of(tracer, "tallies")), &(uint32_t){0}, &tallies);
    return tallies;
}

/* What this process's time namespace adds to CLOCK_MONOTONIC. BPF programs see none of it. */
static int64_t namespace_offset(void)
{
    static const char name[] = "monotonic";
    FILE *file = fopen("/proc/self/timens_offsets", "re");
    char line[100];
    int64_t offset = 0;
    while (file && fgets(line, sizeof line, file)) {
        char *rest;
        if (strncmp(line, name, strlen(name)) != 0)
            continue;
        offset = strtoll(line + strlen(name), &rest, 10) * 1000000000;
        offset += strtoll(rest, NULL, 10);
    }
    if (file)
        fclose(file);
    return offset;
}

static int64_t clock_offset;

uint64_t vmt_tracer_now(void)
{
    return vmt_nanoseconds(CLOCK_MONOTONIC) - (uint64_t)clock_offset;
}

const char *vmt_tracer_message(const struct vmt_tracer *tracer)
{
    return tracer->message;
}

struct vmt_tracer *vmt_tracer_new(void)
{
    struct vmt_tracer *tracer = calloc(1, sizeof *tracer);
    if (tracer)
        tracer->process = -1;
    clock_offset = namespace_offset();
    return tracer;
}

void vmt_tracer_free(struct vmt_tracer *tracer)
{
    if (!tracer)
        return;
    vmt_tracer_stop(tracer);
    vmt_links_close(&tracer->links);
    ring_buffer__free(tracer->ring);
    bpf_object__close(tracer->object);
    vmt_probe_files_free(&tracer->found);
    if (tracer->process >= 0)
        close(tracer->process);
    free(tracer);
}
