#include "attach/space.h"

#include "attach/core.h"
#include "attach/privilege.h"
#include "base/text.h"
#include "format/anchor.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A search reads this much of one binary's data at most, and of all together. */
enum { CHUNK = 1 << 16, MAX_DATA = 64 << 20, MAX_SEARCHED = 512 << 20 };

struct vmt_space {
    pid_t pid;
    int memory;  /* read-only */
    int writing; /* or -1 */
    struct vmt_core *core;
};

#ifdef VMT_LINUX

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

/* The folder of a thread that still has the memory, which a main thread that has exited has not. */
static int open_live_thread(pid_t pid)
{
    char *path = vmt_format("/proc/%d/task", (int)pid);
    DIR *threads = opendir(path);
    int error = threads || errno == ENOENT ? ESRCH : errno;
    int found = -1;
    free(path);
    for (const struct dirent *entry; threads && found < 0 && (entry = readdir(threads));) {
        char link;
        if (entry->d_name[0] == '.')
            continue;
        found = openat(dirfd(threads), entry->d_name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (found >= 0 && readlinkat(found, "exe", &link, 1) < 0 && errno == ENOENT) {
            close(found);
            found = -1;
        }
    }
    if (threads)
        closedir(threads);
    errno = error;
    return found;
}

static FILE *open_in_thread(pid_t pid, const char *name)
{
    int folder = open_live_thread(pid);
    if (folder < 0)
        return NULL;
    int descriptor = openat(folder, name, O_RDONLY | O_CLOEXEC);
    close(folder);
    return descriptor < 0 ? NULL : vmt_must(fdopen(descriptor, "r"));
}

struct vmt_space *vmt_space_of_process(pid_t pid, bool writable)
{
    int folder = open_live_thread(pid);
    if (folder < 0)
        return NULL;
    struct vmt_space *space = vmt_allocate(1, sizeof *space);
    space->pid = pid;
    /* First, so that after an exec between the two it is this one that reaches nothing. */
    space->writing = writable ? openat(folder, "mem", O_WRONLY | O_CLOEXEC) : -1;
    space->memory =
        writable && space->writing < 0 ? -1 : openat(folder, "mem", O_RDONLY | O_CLOEXEC);
    int error = errno == ENOENT ? ESRCH : errno;
    close(folder);
    if (space->memory >= 0)
        return space;
    vmt_space_free(space);
    errno = error;
    return NULL;
}

/* The private, writable mappings of the files that also have code mapped. */
static vmt_extents data_of_process(pid_t pid)
{
    vmt_extents data = {0};
    struct vmt_map has_code = {0};
    FILE *maps = open_in_thread(pid, "maps");
    char *line = NULL;
    size_t room = 0;
    while (maps && getline(&line, &room, maps) > 0) {
        struct vmt_extent extent = {.is_data = true};
        uint64_t inode;
        char modes[5];
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*s %*s %" SCNu64, &extent.start, &extent.end,
                   modes, &inode) != 4 ||
            !inode)
            continue;
        if (strchr(modes, 'x'))
            vmt_map_set(&has_code, inode, 0, 1);
        if (strchr(modes, 'w') && strchr(modes, 'p') && vmt_map_get(&has_code, inode, 0))
            *VMT_APPEND(data) = extent;
    }
    if (maps)
        fclose(maps);
    free(line);
    free(has_code.slots);
    return data;
}

static int yama_scope(void)
{
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    if (!file)
        return 0;
    int digit = fgetc(file);
    fclose(file);
    return digit >= '0' ? digit - '0' : 0;
}

static const char *missing_right(pid_t pid)
{
    unsigned long ids[3];
    bool other_user = false;
    bool other_group = false;
    bool sealed = false;
    struct stat about;
    char line[256];
    FILE *status = open_in_thread(pid, "status");
    while (status && fgets(line, sizeof line, status)) {
        if (sscanf(line, "Uid: %lu %lu %lu", &ids[0], &ids[1], &ids[2]) == 3)
            other_user = ids[0] != geteuid() || ids[1] != geteuid() || ids[2] != geteuid();
        if (sscanf(line, "Gid: %lu %lu %lu", &ids[0], &ids[1], &ids[2]) == 3)
            other_group = ids[0] != getegid() || ids[1] != getegid() || ids[2] != getegid();
    }
    if (status) {
        /* The kernel gives root the files of a process that is not dumpable. */
        sealed = fstat(fileno(status), &about) == 0 && about.st_uid != geteuid();
        fclose(status);
    }
    if (yama_scope() >= 3)
        return "kernel.yama.ptrace_scope is 3, which forbids all debugging until a reboot";
    if (!vmt_missing_capabilities(VMT_NEED_PTRACE))
        return geteuid() ? "its memory is open only to its user; that takes root, or "
                           "CAP_DAC_OVERRIDE beside CAP_SYS_PTRACE"
                         : "a security module or a user namespace forbids debugging it";
    if (other_user)
        return "it is another user's; that takes its user, or root with CAP_SYS_PTRACE";
    if (other_group)
        return "it runs in another group; that takes its group, or root with CAP_SYS_PTRACE";
    if (sealed)
        return "it is not dumpable, as after it has dropped root; that takes root with "
               "CAP_SYS_PTRACE, or prctl(PR_SET_DUMPABLE, 1) in the process";
    if (yama_scope())
        return "Yama forbids debugging it; that takes root with CAP_SYS_PTRACE, or "
               "`sysctl kernel.yama.ptrace_scope=0`";
    return "it has capabilities that this command lacks, or a security module forbids debugging "
           "it; that takes CAP_SYS_PTRACE";
}

#else

struct vmt_space *vmt_space_of_process(pid_t pid, bool writable)
{
    (void)pid, (void)writable;
    errno = ENOTSUP;
    return NULL;
}

static vmt_extents data_of_process(pid_t pid)
{
    (void)pid;
    return (vmt_extents){0};
}

static const char *missing_right(pid_t pid)
{
    (void)pid;
    return "that takes root";
}

#endif

char *vmt_space_refusal(pid_t pid, int error)
{
    if (error == ESRCH)
        return vmt_format("there is no process %d, or it has exited", (int)pid);
    if (error == ENOTSUP)
        return vmt_format("this build cannot read another process: that takes Linux");
    return vmt_format("cannot open the memory of process %d: %s", (int)pid,
                      error == EACCES || error == EPERM ? missing_right(pid) : strerror(error));
}

struct vmt_space *vmt_space_of_core(const char *path)
{
    struct vmt_core *core = vmt_core_open(path);
    if (!core)
        return NULL;
    struct vmt_space *space = vmt_allocate(1, sizeof *space);
    *space = (struct vmt_space){.pid = core->pid, .memory = -1, .writing = -1, .core = core};
    return space;
}

void vmt_space_free(struct vmt_space *space)
{
    if (!space)
        return;
    if (space->memory >= 0)
        close(space->memory);
    if (space->writing >= 0)
        close(space->writing);
    vmt_core_free(space->core);
    free(space);
}

bool vmt_space_read(const struct vmt_space *space, void *to, uint64_t from, size_t size)
{
    if (space->core)
        return vmt_core_read(space->core, to, from, size);
    return pread(space->memory, to, size, (off_t)from) == (ssize_t)size;
}

bool vmt_space_write(const struct vmt_space *space, uint64_t to, const void *from, size_t size)
{
    return pwrite(space->writing, from, size, (off_t)to) == (ssize_t)size;
}

int vmt_space_writer(const struct vmt_space *space)
{
    return space->writing;
}

/* An address that is not mapped is an error, and memory that is gone is the end of the file. */
bool vmt_space_is_gone(const struct vmt_space *space)
{
    char byte;
    return !space->core && pread(space->memory, &byte, 1, 0) == 0;
}

static bool is_anchor(const struct vmt_anchor *anchor, const char *magic, uint64_t address)
{
    return (uintptr_t)anchor->self == address && !strncmp(anchor->magic, magic, VMT_MAGIC_BYTES);
}

bool vmt_space_holds(const struct vmt_space *space, const char *magic, uint64_t anchor)
{
    struct vmt_anchor copy;
    return vmt_space_read(space, &copy, anchor, sizeof copy) && is_anchor(&copy, magic, anchor);
}

size_t vmt_space_find(const struct vmt_space *space, const char *magic, uint64_t *found,
                      size_t room)
{
    vmt_extents data = space->core ? space->core->dumped : data_of_process(space->pid);
    char *chunk = vmt_allocate(CHUNK, 1);
    char start[sizeof(uint64_t)] = "";
    size_t count = 0;
    size_t searched = 0;
    memcpy(start, magic, strnlen(magic, sizeof start));
    for (size_t index = 0; index < data.count; index++) {
        const struct vmt_extent *extent = &data.at[index];
        uint64_t size = extent->is_data ? extent->end - extent->start : 0;
        for (uint64_t done = 0; done < size && done < MAX_DATA; done += CHUNK) {
            uint64_t from = extent->start + done;
            size_t part = size - done < CHUNK ? (size_t)(size - done) : CHUNK;
            if ((searched += part) > MAX_SEARCHED || !vmt_space_read(space, chunk, from, part))
                break;
            for (size_t at = 0; at + sizeof start <= part; at += _Alignof(struct vmt_anchor))
                if (!memcmp(chunk + at, start, sizeof start) && count < room &&
                    vmt_space_holds(space, magic, from + at))
                    found[count++] = from + at;
        }
    }
    if (!space->core)
        free(data.at);
    free(chunk);
    return count;
}

pid_t vmt_space_pid(const struct vmt_space *space)
{
    return space->pid;
}

const char *vmt_space_core_gap(const struct vmt_space *space)
{
    if (!space->core)
        return NULL;
    return space->core->gap ? space->core->gap : "";
}

bool vmt_space_reads_through(const struct vmt_space *space, int descriptor)
{
    for (size_t at = 0; space->core && at < space->core->descriptors.count; at++)
        if (space->core->descriptors.at[at] == descriptor)
            return true;
    return descriptor == space->memory;
}
