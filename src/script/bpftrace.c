/* Runs a script with bpftrace, 0.17 or later. */
#include "script/bpftrace_read.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef VMT_LINUX

#include <dirent.h>
#include <sched.h>
#include <sys/mount.h>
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
    /* Without its cache, 0.17 closes a wrong descriptor when it names a frame of a dead process. */
    set_number("BPFTRACE_CACHE_USER_SYMBOLS", 1);
    set_number("BPFTRACE_MAX_PROBES", 8192);
    set_number("BPFTRACE_MAX_BPF_PROGS", 8192);
}

/* Where tracefs is not mounted, bpftrace gets it in a mount namespace of its own. */
static void provide_tracefs(void)
{
    if (access("/sys/kernel/tracing/events", F_OK) == 0 ||
        access("/sys/kernel/debug/tracing/events", F_OK) == 0)
        return;
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
        mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL);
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
        !strcmp(info.name, "AT_attached") && info.key_size <= sizeof key &&
        info.value_size <= sizeof value) {
        request = (struct map_request){(uint32_t)map, 0, (uintptr_t)&key, (uintptr_t)&value, 0};
        closed = syscall(SYS_bpf, MAP_UPDATE, &request, sizeof request) == 0;
    }
    close(map);
    return closed;
}

/*
 * Sets the script's @attached. SIGINT is worse in two ways: bpftrace detaches while the script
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

static const char attach_point[] = "usdt:$1:vmtap:";

/* Writes the attach point for each file that has its probe. Returns how many the clause now has. */
static size_t write_attach_points(FILE *to, const struct vmt_trace *trace, char *name, size_t count)
{
    name[strcspn(name, ",\n")] = '\0';
    if (!strcmp(name, "object__mov*"))
        name[strlen(name) - 1] = 'e';
    /* A trace that begins with the process needs no replay, which costs a trap for each frame. */
    if (trace->from_start && !strcmp(name, "stack__frame"))
        return count;
    for (size_t at = 0; at < trace->file_count; at++)
        if (vmt_probe_sites(&trace->file[at], name))
            fprintf(to, "%susdt:\"%s\":vmtap:%s\n", count++ ? "," : "", trace->file[at].name, name);
    return count;
}

/* Copies the script with its parameters filled in, and without clauses that no file could fire. */
static void fit_script(FILE *from, FILE *to, const struct vmt_trace *trace)
{
    char *line = NULL;
    size_t room = 0;
    size_t points = 0;
    bool in_clause = false;
    while (getline(&line, &room, from) > 0) {
        if (!strncmp(line, attach_point, sizeof attach_point - 1)) {
            points = write_attach_points(to, trace, line + sizeof attach_point - 1, points);
            in_clause = true;
        } else if ((!in_clause || points > 0) && strncmp(line, "#!", 2) != 0) {
            const char *rest = line;
            for (const char *next; (next = strstr(rest, "$2")); rest = next + 2)
                fprintf(to, "%.*s%" PRIu64, (int)(next - rest), rest, trace->threshold_us);
            fputs(rest, to);
        }
        if (line[0] == '}') {
            in_clause = false;
            points = 0;
        }
    }
    free(line);
}

/*
 * With -p, bpftrace looks a path up under the process's own root. The process chose that path, and
 * it goes into a program that root runs.
 */
static void check_paths(const struct vmt_trace *trace)
{
    for (size_t at = 0; at < trace->file_count; at++) {
        const struct vmt_probe_file *file = &trace->file[at];
        const char *fault = NULL;
        if (strstr(file->name, " (deleted)") && !strstr(file->path, " (deleted)"))
            fault = "the file is gone";
        else if (strpbrk(file->name, "\"\\\n*$"))
            fault = "its path has a quote, a backslash, a newline, * or $";
        if (fault) {
            fprintf(stderr, "cannot attach to %s, for %s; try vmtap record -p\n", file->name,
                    fault);
            _exit(1);
        }
    }
}

static void exec_bpftrace(const struct vmt_trace *trace)
{
    char pid[16];
    if (!trace->file) {
        errno = ENOTSUP;
        return;
    }
    check_paths(trace);
    FILE *script = fopen(trace->script, "re");
    FILE *fitted = script ? tmpfile() : NULL;
    if (!fitted)
        return;
    fit_script(script, fitted, trace);
    if (fseek(fitted, 0, SEEK_SET) != 0 || dup2(fileno(fitted), STDIN_FILENO) < 0)
        return;
    raise_limits(trace);
    provide_tracefs();
    snprintf(pid, sizeof pid, "%d", (int)trace->pid);
    execl(trace->program, trace->program, "-q", "--no-warnings", "-B", "line", "-p", pid, "-",
          (char *)NULL);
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

const struct vmt_tracer vmt_bpftrace = {
    .name = "bpftrace",
    .folder = "bpftrace",
    .suffix = ".bt",
    .package = "bpftrace",
    .watches = true,
    .exec = exec_bpftrace,
    .read_line = vmt_bpftrace_read_line,
    .end_script = end_script,
    .is_noise = is_noise,
};
