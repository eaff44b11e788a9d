#include "attach/follow.h"

#include "attach/probes.h"
#include "base/memory.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

struct vmt_follower {
    struct vmt_map loading; /* tasks that have mapped code, and not yet closed its file */
    struct vmt_map probed;  /* processes that have been held */
};

void vmt_follow_free(struct vmt_follower *follower)
{
    if (follower) {
        free(follower->loading.slots);
        free(follower->probed.slots);
    }
    free(follower);
}

/* Puts `id` into a set or takes it out, and returns whether it was there. */
static bool mark(struct vmt_map *set, pid_t id, bool member)
{
    bool was = vmt_map_get(set, (uint64_t)id, 0);
    vmt_map_set(set, (uint64_t)id, 0, member);
    return was;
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
        mark(&follower->loading, task, true);
    if (call.number != SYS_close || !mark(&follower->loading, task, false))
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
    return vmt_allocate(1, sizeof(struct vmt_follower));
}

bool vmt_follow_event(struct vmt_follower *follower, pid_t task, int status, struct vmt_held *held)
{
    if (!WIFSTOPPED(status)) {
        mark(&follower->loading, task, false);
        return false;
    }
    int event = status >> 16;
    bool in_call = WSTOPSIG(status) == (SIGTRAP | 0x80);
    uintptr_t pending = event || in_call ? 0 : (uintptr_t)WSTOPSIG(status);
    bool probed = in_call && has_loaded_probes(follower, task);
    if (event == PTRACE_EVENT_EXEC) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/exe", (int)task);
        mark(&follower->probed, task, false);
        probed = has_probes(path);
    }
    /* The other OS threads of a process that has been held are let go as they next stop. */
    pid_t pid = probed || follower->probed.count ? process_of(task) : task;
    if (vmt_map_get(&follower->probed, (uint64_t)pid, 0)) {
        trace(PTRACE_DETACH, task, 0, pending);
        return false;
    }
    if (probed) {
        mark(&follower->probed, pid, true);
        *held = (struct vmt_held){.pid = pid, .task = task};
    } else if (event == EVENT_STOP && WSTOPSIG(status) != SIGTRAP) {
        trace(PTRACE_LISTEN, task, 0, 0);
    } else {
        trace(PTRACE_SYSCALL, task, 0, pending);
    }
    return probed;
}

void vmt_follow_release(const struct vmt_held *held)
{
    trace(PTRACE_DETACH, held->task, 0, 0);
}

#else

struct vmt_follower *vmt_follow(pid_t command)
{
    return kill(command, SIGSTOP) == 0 ? vmt_allocate(1, sizeof(struct vmt_follower)) : NULL;
}

bool vmt_follow_event(struct vmt_follower *follower, pid_t task, int status, struct vmt_held *held)
{
    if (!WIFSTOPPED(status) || mark(&follower->probed, task, true))
        return false;
    *held = (struct vmt_held){.pid = task};
    return true;
}

void vmt_follow_release(const struct vmt_held *held)
{
    kill(held->pid, SIGCONT);
}

#endif
