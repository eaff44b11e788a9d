#include "attach/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef VMT_LINUX
#include <sys/syscall.h>
#define PROCESSES "/proc"
#else
#define PROCESSES "/dev/null"
#endif

void vmt_process_text(pid_t pid, const char *name, char *text, size_t size)
{
    char path[128];
    snprintf(path, sizeof path, PROCESSES "/%d/%s", (int)pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd >= 0 ? read(fd, text, size - 1) : 0;
    size_t length = got > 0 ? (size_t)got : 0;
    if (fd >= 0)
        close(fd);
    while (length && (text[length - 1] == '\0' || text[length - 1] == '\n'))
        length--;
    text[length] = '\0';
    while (length--)
        if (!text[length])
            text[length] = ' ';
}

static uint64_t namespace_offset(pid_t pid)
{
    char text[256];
    int64_t seconds, nanoseconds;
    vmt_process_text(pid, "timens_offsets", text, sizeof text);
    if (sscanf(text, "monotonic %" SCNd64 " %" SCNd64, &seconds, &nanoseconds) != 2)
        return 0;
    return (uint64_t)seconds * 1000000000 + (uint64_t)nanoseconds;
}

uint64_t vmt_process_clock_offset(pid_t pid)
{
    return namespace_offset(pid) - namespace_offset(getpid());
}

uint64_t vmt_own_pid_namespace(void)
{
    struct stat about;
    return stat(PROCESSES "/self/ns/pid", &about) == 0 ? about.st_ino : 0;
}

/* The next entry of a folder whose name is a number. 0 after the last. */
static pid_t next_id(DIR *folder)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            return (pid_t)strtol(entry->d_name, NULL, 10);
    return 0;
}

static pid_t find_thread(pid_t pid, bool (*is_it)(pid_t thread, uint64_t wanted), uint64_t wanted)
{
    char path[64];
    snprintf(path, sizeof path, PROCESSES "/%d/task", (int)pid);
    DIR *folder = opendir(path);
    pid_t thread;
    while ((thread = next_id(folder)) && !is_it(thread, wanted))
        continue;
    if (folder)
        closedir(folder);
    return thread;
}

static bool has_memory(pid_t thread, uint64_t unused)
{
    char text[8];
    (void)unused;
    vmt_process_text(thread, "statm", text, sizeof text);
    return text[0] > '0';
}

pid_t vmt_process_live_thread(pid_t pid)
{
    pid_t thread = find_thread(pid, has_memory, 0);
    return thread ? thread : pid;
}

/* The line has its id in each namespace, and the innermost last. */
static bool is_known_as(pid_t thread, uint64_t os_thread)
{
    char text[4096];
    vmt_process_text(thread, "status", text, sizeof text);
    char *line = strstr(text, "\nNSpid:");
    if (!line)
        return (uint64_t)thread == os_thread;
    line[1 + strcspn(line + 1, "\n")] = '\0';
    const char *last = strrchr(line, '\t');
    return last && strtoull(last, NULL, 10) == os_thread;
}

pid_t vmt_process_thread(pid_t pid, uint64_t os_thread)
{
    char path[64];
    snprintf(path, sizeof path, PROCESSES "/%d/task/%" PRIu64, (int)pid, os_thread);
    if (access(path, F_OK) == 0 && is_known_as((pid_t)os_thread, os_thread))
        return (pid_t)os_thread;
    return find_thread(pid, is_known_as, os_thread);
}

int vmt_thread_clock(pid_t pid, pid_t thread)
{
    char path[64];
    snprintf(path, sizeof path, PROCESSES "/%d/task/%d/schedstat", (int)pid, (int)thread);
    return open(path, O_RDONLY | O_CLOEXEC);
}

uint64_t vmt_thread_cpu_time(int clock)
{
    char text[72] = "";
    return clock >= 0 && pread(clock, text, sizeof text - 1, 0) > 0 ? strtoull(text, NULL, 10) : 0;
}

bool vmt_thread_sleeps(pid_t pid, pid_t thread)
{
    char name[64], text[128];
    snprintf(name, sizeof name, "task/%d/stat", (int)thread);
    vmt_process_text(pid, name, text, sizeof text);
    const char *name_end = strrchr(text, ')');
    return name_end && strncmp(name_end, ") R", 3) != 0;
}

bool vmt_process_identify(pid_t pid, struct vmt_relative *process)
{
    char text[1024];
    char state;
    int parent, threads;
    vmt_process_text(pid, "stat", text, sizeof text);
    const char *name_end = strrchr(text, ')');
    if (!name_end ||
        sscanf(
            name_end,
            ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d %*s %" SCNu64,
            &state, &parent, &threads, &process->start) != 4)
        return false;
    process->pid = pid;
    process->parent = parent;
    return state != 'Z' || threads > 1;
}

bool vmt_process_is_borrower(pid_t pid)
{
#ifdef VMT_LINUX
    enum { MEMORY = 1 }; /* KCMP_VM */
    struct vmt_relative process;
    return vmt_process_identify(pid, &process) &&
           syscall(SYS_kcmp, pid, process.parent, MEMORY, 0UL, 0UL) == 0;
#else
    (void)pid;
    return false;
#endif
}

void vmt_add_descendants(vmt_relatives *family)
{
    vmt_relatives all = {0};
    struct vmt_map members = {0};
    struct vmt_relative process;
    size_t kept = 0;
    for (size_t at = 0; at < family->count; at++) {
        if (vmt_process_identify(family->at[at].pid, &process) &&
            process.start == family->at[at].start) {
            family->at[kept++] = process;
            vmt_map_set(&members, (uint64_t)process.pid, 0, 1);
        }
    }
    family->count = kept;
    DIR *folder = opendir(PROCESSES);
    for (pid_t pid; (pid = next_id(folder));)
        if (pid != getpid() && !vmt_map_get(&members, (uint64_t)pid, 0) &&
            vmt_process_identify(pid, &process))
            *VMT_APPEND(all) = process;
    if (folder)
        closedir(folder);
    /* Ids wrap round, so a child may be listed before its parent. */
    for (size_t before = 0; before != family->count;) {
        before = family->count;
        for (size_t at = 0; at < all.count; at++) {
            if (vmt_map_get(&members, (uint64_t)all.at[at].parent, 0) &&
                !vmt_map_get(&members, (uint64_t)all.at[at].pid, 0)) {
                *VMT_APPEND(*family) = all.at[at];
                vmt_map_set(&members, (uint64_t)all.at[at].pid, 0, 1);
            }
        }
    }
    free(all.at);
    free(members.slots);
}
