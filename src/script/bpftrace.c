/* Runs a script with bpftrace, 0.17 or later. */
#include "script/tracer.h"

#include "base/file.h"
#include "base/text.h"
#include "script/bpftrace_read.h"
#include "script/mounts.h"
#include "script/program.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef VMT_LINUX

#include <dirent.h>
#include <sys/syscall.h>

static void set_number(const char *variable, uint64_t number)
{
    char text[32];
    snprintf(text, sizeof text, "%" PRIu64, number);
    setenv(variable, text, 1);
}

/* Each limit has an old name and a new one. */
static void raise_limits(const struct vmt_trace *trace)
{
    /* The buffer is for each CPU, and its size is a power of two. */
    uint64_t pages = trace->streams ? 16384 : 256;
    for (long cpus = sysconf(_SC_NPROCESSORS_ONLN); cpus > 2 && pages > 256; cpus /= 2)
        pages /= 2;
    set_number("BPFTRACE_STRLEN", 200);
    set_number("BPFTRACE_MAX_STRLEN", 208);
    set_number("BPFTRACE_MAP_KEYS_MAX", trace->max_keys);
    set_number("BPFTRACE_MAX_MAP_KEYS", trace->max_keys);
    set_number("BPFTRACE_PERF_RB_PAGES", pages);
    set_number("BPFTRACE_CACHE_USER_SYMBOLS", 1);
    if (strstr(trace->text, "ustack") || strstr(trace->text, "usym"))
        setenv("GLIBC_TUNABLES", VMT_BCC_TUNABLES, 1);
    set_number("BPFTRACE_MAX_PROBES", 8192);
    set_number("BPFTRACE_MAX_BPF_PROGS", 8192);
}

/* The start of union bpf_attr, for each of the commands that are used here. */
enum { MAP_UPDATE = 2, MAP_BY_ID = 14, OBJECT_INFO = 15 };
struct map_request {
    uint32_t id_or_descriptor;
    uint32_t info_size;
    uint64_t info_or_key;
    uint64_t value;
    uint64_t flags;
};
struct map_info {
    uint32_t type, id, key_size, value_size, entries, flags;
    char name[16];
};

static bool close_if_gate(uint32_t id)
{
    struct map_info info = {0};
    struct map_request request = {.id_or_descriptor = id};
    uint64_t key = 0;
    uint64_t value = UINT64_MAX;
    int map = (int)syscall(SYS_bpf, MAP_BY_ID, &request, sizeof request);
    bool closed = false;
    if (map < 0)
        return false;
    request = (struct map_request){(uint32_t)map, sizeof info, (uintptr_t)&info, 0, 0};
    if (syscall(SYS_bpf, OBJECT_INFO, &request, sizeof request) == 0 &&
        !strcmp(info.name, "AT__attached") && info.key_size <= sizeof key &&
        info.value_size <= sizeof value) {
        request = (struct map_request){(uint32_t)map, 0, (uintptr_t)&key, (uintptr_t)&value, 0};
        closed = syscall(SYS_bpf, MAP_UPDATE, &request, sizeof request) == 0;
    }
    close(map);
    return closed;
}

/*
 * Sets the script's @_attached. SIGINT is worse in two ways: bpftrace detaches while the script
 * still counts, and 0.17 misses a signal that comes while it is not waiting for output.
 */
static bool end_script(pid_t tracer)
{
    char line[320];
    bool closed = false;
    snprintf(line, sizeof line, "/proc/%d/fdinfo", (int)tracer);
    DIR *folder = opendir(line);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        snprintf(line, sizeof line, "/proc/%d/fdinfo/%s", (int)tracer, entry->d_name);
        FILE *info = fopen(line, "re");
        if (!info)
            continue;
        while (fgets(line, sizeof line, info))
            if (!strncmp(line, "map_id:", 7))
                closed |= close_if_gate((uint32_t)strtoul(line + 7, NULL, 10));
        fclose(info);
    }
    closedir(folder);
    return closed;
}

static void exec_bpftrace(const struct vmt_trace *trace)
{
    const char *const options[] = {trace->program, "-q", "--no-warnings", "-B", "line", "-p"};
    VMT_ARRAY(const char *) words = {0};
    if (!trace->file) {
        errno = ENOTSUP;
        return;
    }
    for (size_t at = 0; at < trace->file_count; at++) {
        const struct vmt_probe_file *file = &trace->file[at];
        if (strstr(file->name, " (deleted)") && !strstr(file->path, " (deleted)")) {
            fprintf(stderr, "cannot attach to %s, for the file is gone; try vmtap record -p\n",
                    file->name);
            _exit(1);
        }
    }
    FILE *text = vmt_temporary_file();
    if (!text || fputs(trace->text, text) < 0 || fseek(text, 0, SEEK_SET) != 0 ||
        dup2(fileno(text), STDIN_FILENO) < 0)
        return;
    raise_limits(trace);
    if (strstr(trace->text, "tracepoint:") || trace->arguments)
        vmt_provide_tracefs();
    if (!vmt_provide_files(trace->pid, trace->file, trace->file_count)) {
        fprintf(stderr,
                "cannot attach to %s, which is not below the process's root, for a mount failed: "
                "%s; try vmtap record -p\n",
                trace->file->name, strerror(errno));
        _exit(1);
    }
    for (size_t at = 0; at < sizeof options / sizeof *options; at++)
        *VMT_APPEND(words) = options[at];
    *VMT_APPEND(words) = vmt_format("%d", (int)trace->pid);
    *VMT_APPEND(words) = "--";
    *VMT_APPEND(words) = "-";
    *VMT_APPEND(words) = trace->file->name;
    if (trace->threshold_us)
        *VMT_APPEND(words) = vmt_format("%" PRIu64, trace->threshold_us);
    for (char *const *argument = trace->arguments; argument && *argument; argument++)
        *VMT_APPEND(words) = *argument;
    *VMT_APPEND(words) = NULL;
    execv(trace->program, (char *const *)words.at);
    free(words.at);
}

#else

static bool end_script(pid_t tracer)
{
    (void)tracer;
    return false;
}

static void exec_bpftrace(const struct vmt_trace *trace)
{
    (void)trace;
    fputs("this build of vmtap leaves out what only Linux has, and so cannot run it\n", stderr);
    _exit(1);
}

#endif

static bool is_noise(const char *line)
{
    return strstr(line, "RLIMIT_MEMLOCK") || strstr(line, "failed to detach") ||
           strstr(line, " generated.") || strstr(line, "uprobe_events");
}

const struct vmt_script_tracer vmt_bpftrace = {
    .name = "bpftrace",
    .folder = "bpftrace/source",
    .suffix = ".bt",
    .package = "bpftrace",
    .watches = true,
    /* It may miss SIGTERM. */
    .abort_signal = SIGKILL,
    .exec = exec_bpftrace,
    .read_line = vmt_bpftrace_read_line,
    .end_script = end_script,
    .is_noise = is_noise,
};
