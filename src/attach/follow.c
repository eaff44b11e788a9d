#include "attach/follow.h"

#include "attach/probes.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

struct set {
    pid_t *ids;
    size_t count;
};

struct vmt_follower {
    struct set loading; /* tasks that have mapped code, and not yet closed its file */
    struct set probed;  /* processes that have been held */
};

void vmt_follow_free(struct vmt_follower *follower)
{
    if (follower) {
        free(follower->loading.ids);
        free(follower->probed.ids);
    }
    free(follower);
}

static bool has(const struct set *set, pid_t id)
{
    for (size_t at = 0; at < set->count; at++)
        if (set->ids[at] == id)
            return true;
    return false;
}

static void add(struct set *set, pid_t id)
{
    pid_t *ids = has(set, id) ? NULL : realloc(set->ids, (set->count + 1) * sizeof *ids);
    if (ids) {
        set->ids = ids;
        ids[set->count++] = id;
    }
}

#if defined(VMT_LINUX) && defined(VMT_LIBELF)

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SYS_mmap2
#define MAP_CALL SYS_mmap2
#else
#define MAP_CALL SYS_mmap
#endif

/* From <linux/ptrace.h>, which clashes with <sys/ptrace.h>. Linux has had it since 5.3. */
enum { GET_SYSCALL_INFO = 0x420e, SYSCALL_ENTRY = 1, EVENT_STOP = 128 };
struct call {
    uint8_t stage;
    uint8_t unused[23];
    uint64_t number;
    uint64_t arguments[6];
};

static long trace(int request, pid_t task, uintptr_t address, uintptr_t data)
{
    return syscall(SYS_ptrace, (long)request, (long)task, address, data);
}

static bool take(struct set *set, pid_t id)
{
    for (size_t at = 0; at < set->count; at++) {
        if (set->ids[at] == id) {
            set->ids[at] = set->ids[--set->count];
            return true;
        }
    }
    return false;
}

static pid_t process_of(pid_t task)
{
    char line[256];
    pid_t pid = task;
    snprintf(line, sizeof line, "/proc/%d/status", (int)task);
    FILE *status = fopen(line, "re");
    if (!status)
        return pid;
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, "Tgid:", 5))
            pid = (pid_t)strtol(line + 5, NULL, 10);
    fclose(status);
    return pid;
}

static bool has_probes(const char *path)
{
    struct vmt_probe_files found = {0};
    bool any = vmt_probes_of_file(path, "vmtap", &found) == 0 && found.count > 0;
    vmt_probe_files_free(&found);
    return any;
}

/* A loader closes a library after it has mapped every segment, and before it runs any of it. */
static bool has_loaded_probes(struct vmt_follower *follower, pid_t task)
{
    char path[64];
    struct call call = {0};
    if (trace(GET_SYSCALL_INFO, task, sizeof call, (uintptr_t)&call) < 0 ||
        call.stage != SYSCALL_ENTRY)
        return false;
    if (call.number == MAP_CALL && (call.arguments[2] & PROT_EXEC) &&
        !(call.arguments[3] & MAP_ANONYMOUS))
        add(&follower->loading, task);
    if (call.number != SYS_close || !take(&follower->loading, task))
        return false;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)task, (int)call.arguments[0]);
    return has_probes(path);
}

struct vmt_follower *vmt_follow(pid_t command)
{
    if (trace(PTRACE_SEIZE, command, 0,
              PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK |
                  PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE) != 0)
        return NULL;
    return calloc(1, sizeof(struct vmt_follower));
}

bool vmt_follow_event(struct vmt_follower *follower, pid_t task, int status, struct vmt_held *held)
{
    if (!WIFSTOPPED(status)) {
        take(&follower->loading, task);
        return false;
    }
    int event = status >> 16;
    bool in_call = WSTOPSIG(status) == (SIGTRAP | 0x80);
    uintptr_t pending = event || in_call ? 0 : (uintptr_t)WSTOPSIG(status);
    bool probed = in_call && has_loaded_probes(follower, task);
    if (event == PTRACE_EVENT_EXEC) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/exe", (int)task);
        take(&follower->probed, task);
        probed = has_probes(path);
    }
    /* The other OS threads of a process that has been held are let go as they next stop. */
    pid_t pid = probed || follower->probed.count ? process_of(task) : task;
    if (has(&follower->probed, pid)) {
        trace(PTRACE_DETACH, task, 0, pending);
        return false;
    }
    if (probed) {
        add(&follower->probed, pid);
        *held = (struct vmt_held){.pid = pid, .task = task};
    } else if (event == EVENT_STOP && WSTOPSIG(status) != SIGTRAP) {
        trace(PTRACE_LISTEN, task, 0, 0);
    } else {
        trace(PTRACE_SYSCALL, task, 0, pending);
    }
    return probed;
}

void vmt_follow_hand_over(struct vmt_held *held)
{
    kill(held->pid, SIGSTOP);
    trace(PTRACE_DETACH, held->task, 0, 0);
    held->task = 0;
}

void vmt_follow_release(const struct vmt_held *held)
{
    if (held->task)
        trace(PTRACE_DETACH, held->task, 0, 0);
    else
        kill(held->pid, SIGCONT);
}

#else

struct vmt_follower *vmt_follow(pid_t command)
{
    return kill(command, SIGSTOP) == 0 ? calloc(1, sizeof(struct vmt_follower)) : NULL;
}

bool vmt_follow_event(struct vmt_follower *follower, pid_t task, int status, struct vmt_held *held)
{
    if (!WIFSTOPPED(status) || has(&follower->probed, task))
        return false;
    add(&follower->probed, task);
    *held = (struct vmt_held){.pid = task};
    return true;
}

void vmt_follow_hand_over(struct vmt_held *held)
{
    (void)held;
}

void vmt_follow_release(const struct vmt_held *held)
{
    kill(held->pid, SIGCONT);
}

#endif
