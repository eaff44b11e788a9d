#include "attach/bpf/sites.h"

#include "attach/bpf/events.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WATCH = 1, SAMPLE = 2, TRACE = 4, ALLOC = 8, STATE = 16, RECORD = SAMPLE | TRACE };

#define TEXT(argument) (VMT_COOKIE_TEXT << (argument))

struct probe {
    const char *name;
    unsigned cookie;
    unsigned modes;
};

/* Sampling needs no executions: outside them, no stack is published. */
static const struct probe vmtap_probes[] = {
    {"function__entry", VMT_EVENT_ENTRY | VMT_COOKIE_LABEL, TRACE},
    {"function__return", VMT_EVENT_RETURN, TRACE},
    {"function__unwind", VMT_EVENT_UNWIND, TRACE},
    {"thread__switch", VMT_EVENT_SWITCH, TRACE},
    {"thread__free", VMT_EVENT_THREAD_FREE, TRACE},
    {"context__new", VMT_EVENT_CONTEXT_NEW | TEXT(2), RECORD | WATCH},
    {"context__free", VMT_EVENT_CONTEXT_FREE, RECORD | WATCH},
    {"execute__begin", VMT_EVENT_EXECUTE_BEGIN | TEXT(2), TRACE},
    {"execute__end", VMT_EVENT_EXECUTE_END | TEXT(2), TRACE},
    {"compile__begin", VMT_EVENT_COMPILE_BEGIN | TEXT(2), RECORD},
    {"compile__end", VMT_EVENT_COMPILE_END | TEXT(2), RECORD},
    {"gc__begin", VMT_EVENT_GC_BEGIN | TEXT(3) | VMT_COOKIE_STACK, RECORD},
    {"gc__end", VMT_EVENT_GC_END | TEXT(3), RECORD},
    {"gc__phase__begin", VMT_EVENT_PHASE_BEGIN | TEXT(3), RECORD},
    {"gc__phase__end", VMT_EVENT_PHASE_END | TEXT(3), RECORD},
    {"object__alloc", VMT_EVENT_ALLOC | TEXT(4) | VMT_COOKIE_STACK, ALLOC},
    {"object__free", VMT_EVENT_FREE, ALLOC},
    {"object__move", VMT_EVENT_MOVE, ALLOC},
    {"task__schedule", VMT_EVENT_TASK_SCHEDULE | TEXT(3) | VMT_COOKIE_STACK, RECORD},
    {"task__cancel", VMT_EVENT_TASK_CANCEL | TEXT(3), RECORD},
    {"task__begin", VMT_EVENT_TASK_BEGIN | TEXT(3), RECORD},
    {"task__join", VMT_EVENT_TASK_JOIN, RECORD},
    {"task__end", VMT_EVENT_TASK_END | TEXT(3), RECORD},
    {"mark", VMT_EVENT_MARK | TEXT(2) | TEXT(3) | VMT_COOKIE_STACK, RECORD},
    {"code__load", VMT_EVENT_CODE_LOAD | TEXT(4), RECORD},
    {"code__unload", VMT_EVENT_CODE_UNLOAD | TEXT(4), RECORD},
    {"stack__frame", VMT_EVENT_FRAME | VMT_COOKIE_LABEL, STATE | TRACE},
    {"stack__publish", VMT_EVENT_PUBLISH, STATE | SAMPLE | WATCH},
    {"counter__value", VMT_EVENT_COUNTER | TEXT(2), STATE | RECORD | WATCH},
    {0},
};

static const struct probe python_probes[] = {
    {"function__entry", VMT_EVENT_PYTHON_ENTRY | TEXT(0) | TEXT(1), TRACE},
    {"function__return", VMT_EVENT_PYTHON_RETURN | TEXT(0) | TEXT(1), TRACE},
    {"gc__start", VMT_EVENT_PYTHON_GC_START, TRACE},
    {"gc__done", VMT_EVENT_PYTHON_GC_DONE, TRACE},
    {0},
};

int vmt_links_add(struct vmt_links *links, struct bpf_link *link)
{
    if (!link)
        return -errno;
    struct vmt_probe_link *grown = realloc(links->at, (links->count + 1) * sizeof *grown);
    if (!grown) {
        bpf_link__destroy(link);
        return -ENOMEM;
    }
    links->at = grown;
    links->at[links->count++] = (struct vmt_probe_link){link, 0};
    return 0;
}

void vmt_links_close_probes(struct vmt_links *links, uint64_t types)
{
    for (size_t at = 0; at < links->count; at++) {
        if (links->at[at].type & types) {
            bpf_link__destroy(links->at[at].link);
            links->at[at].link = NULL;
        }
    }
}

void vmt_links_close(struct vmt_links *links)
{
    for (size_t at = 0; at < links->count; at++)
        bpf_link__destroy(links->at[at].link);
    free(links->at);
    *links = (struct vmt_links){0};
}

/* Returns 0 if no segment holds the address. */
static size_t file_offset(const char *path, uint64_t address)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    GElf_Phdr segment;
    size_t offset = 0;
    for (int at = 0; elf && gelf_getphdr(elf, at, &segment); at++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            offset = address - segment.p_vaddr + segment.p_offset;
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return offset;
}

/*
 * CPython 3.11 fires function__entry only while the semaphore of its `line` probe is up. A uprobe
 * on a function that nobody calls raises it, without a trap for each line.
 */
static int raise_line_semaphore(struct vmt_links *links, struct bpf_object *object,
                                const struct vmt_probe_file *file, pid_t pid)
{
    struct bpf_uprobe_opts options = {.sz = sizeof options, .func_name = "Py_GetCopyright"};
    for (size_t at = 0; at < file->site_count && !options.ref_ctr_offset; at++)
        if (strcmp(file->sites[at].name, "line") == 0)
            options.ref_ctr_offset = file_offset(file->path, file->sites[at].semaphore);
    if (!options.ref_ctr_offset)
        return 0;
    return vmt_links_add(links, bpf_program__attach_uprobe_opts(
                                    bpf_object__find_program_by_name(object, "on_nothing"), pid,
                                    file->path, 0, &options));
}

int vmt_attach_sites(struct vmt_links *links, struct bpf_object *object,
                     const struct vmt_probe_file *file, const struct vmt_site_choice *choice,
                     enum vmt_stage stage, const char **failed)
{
    const char *provider = file->sites[0].provider;
    bool python = strcmp(provider, "python") == 0;
    unsigned mode = choice->trace ? TRACE : choice->only_samples ? WATCH : SAMPLE;
    struct bpf_program *program = bpf_object__find_program_by_name(object, "on_probe");
    int error = 0;
    if (choice->alloc)
        mode |= ALLOC;
    for (const struct probe *probe = python ? python_probes : vmtap_probes; probe->name && !error;
         probe++) {
        struct bpf_usdt_opts usdt = {.sz = sizeof usdt, .usdt_cookie = probe->cookie};
        if (!(probe->modes & mode) || !(probe->modes & STATE) != (stage == VMT_STAGE_EVENTS) ||
            !vmt_probe_sites(file, probe->name))
            continue;
        if (choice->trace)
            usdt.usdt_cookie &= ~(uint64_t)VMT_COOKIE_STACK;
        *failed = probe->name;
        error = vmt_links_add(links, bpf_program__attach_usdt(program, choice->pid, file->path,
                                                              provider, probe->name, &usdt));
        if (!error)
            links->at[links->count - 1].type = UINT64_C(1) << (probe->cookie & VMT_COOKIE_TYPE);
    }
    if (error || !python || stage != VMT_STAGE_EVENTS)
        return error;
    *failed = "line";
    return raise_line_semaphore(links, object, file, choice->pid);
}

/*
 * The first kernels with multi-uprobes took the process id for a thread's, and libbpf 1.3 and early
 * 1.4 use them there. A mended kernel refuses a negative id before it finds that / is no program.
 */
bool vmt_sites_miss_threads(const struct bpf_object *object)
{
#if LIBBPF_MAJOR_VERSION * 100 + LIBBPF_MINOR_VERSION >= 103
    /* BPF_TRACE_UPROBE_MULTI, which the kernel's headers may be too old to name. */
    const enum bpf_attach_type multi = (enum bpf_attach_type)48;
    const struct bpf_program *program = bpf_object__find_program_by_name(object, "on_probe");
    unsigned long offset = 0;
    struct bpf_link_create_opts link = {
        .sz = sizeof link, .uprobe_multi = {.path = "/", .offsets = &offset, .cnt = 1, .pid = -1U}};
    return bpf_program__expected_attach_type(program) == multi &&
           bpf_link_create(bpf_program__fd(program), -1, multi, &link) == -EBADF;
#else
    (void)object;
    return false;
#endif
}

/*
 * A timer for each thread would spare other processes its interrupts, but is set anew at each
 * context switch, which in a virtual machine costs more than the switch.
 */
int vmt_attach_timers(struct vmt_links *links, struct bpf_object *object, uint64_t interval)
{
    struct bpf_program *program = bpf_object__find_program_by_name(object, "on_timer");
    /* Slightly off the round figure, so that work with that very period is not always missed. */
    struct perf_event_attr timer = {.size = sizeof timer,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = interval - interval / 137,
                                    .disabled = 1};
    int cpus = libbpf_num_possible_cpus();
    int error = cpus < 0 ? cpus : 0;
    for (int cpu = 0; cpu < cpus && !error; cpu++) {
        int fd = (int)syscall(SYS_perf_event_open, &timer, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0) {
            error = errno == ENODEV ? 0 : -errno; /* it is offline */
            continue;
        }
        struct bpf_link *link = bpf_program__attach_perf_event(program, fd);
        error = vmt_links_add(links, link);
        if (!link)
            close(fd);
    }
    return error;
}
