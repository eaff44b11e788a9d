#include "script/mounts.h"

#ifdef VMT_LINUX

#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

uint64_t vmt_pid_namespace(pid_t pid)
{
    const ino_t first = 0xeffffffc; /* the kernel's PROC_PID_INIT_INO */
    char path[32];
    struct stat about;
    snprintf(path, sizeof path, "/proc/%d/ns/pid", (int)pid);
    return stat(path, &about) == 0 && about.st_ino != first ? about.st_ino : 0;
}

/* The root of a chroot is no mount point, so only `folder`'s mounts can be kept from spreading. */
static bool mount_privately(const char *folder, const char *type, const char *place)
{
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, folder, NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount(type, place, type, 0, NULL) == 0;
}

void vmt_provide_tracefs(void)
{
    if (access("/sys/kernel/tracing/events", F_OK) != 0 &&
        access("/sys/kernel/debug/tracing/events", F_OK) != 0)
        mount_privately("/sys", "tracefs", "/sys/kernel/tracing");
}

/* What a link holds, or "". */
static void read_link(int folder, const char *name, char target[PATH_MAX])
{
    ssize_t length = readlinkat(folder, name, target, PATH_MAX - 1);
    target[length < 0 ? 0 : length] = '\0';
}

static bool same_file(int folder, const char *one, const char *other)
{
    struct stat first, second;
    return fstatat(folder, one, &first, 0) == 0 && fstatat(folder, other, &second, 0) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* The next of the process's mapped files, with its name as seen from here; or NULL. Free it. */
static char *next_mapping(DIR *mappings, char name[PATH_MAX])
{
    for (const struct dirent *entry; mappings && (entry = readdir(mappings));) {
        read_link(dirfd(mappings), entry->d_name, name);
        if (*name == '/')
            return vmt_format("map_files/%s", entry->d_name);
    }
    return NULL;
}

static DIR *list(int folder, const char *name)
{
    return fdopendir(openat(folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static bool finds_files(int process, const struct vmt_probe_file *files, size_t count)
{
    char name[PATH_MAX];
    read_link(process, "root", name);
    bool found = !strcmp(name, "/");
    DIR *mappings = list(process, "map_files");
    for (char *mapping; (mapping = next_mapping(mappings, name)); free(mapping)) {
        char *rooted = vmt_format("root%s", name);
        for (size_t at = 0; at < count; at++)
            found &=
                !same_file(process, mapping, files[at].path) || same_file(process, mapping, rooted);
        free(rooted);
    }
    if (mappings)
        closedir(mappings);
    return found;
}

/* Links `files/NAME` of the copy to `target` of the real folder, and makes the folders between. */
static void link_below_root(int copy, const char *name, int process, const char *target)
{
    char *path = vmt_format("files%s", name);
    char *real = vmt_format("/proc/self/fd/%d/%s", process, target);
    for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdirat(copy, path, 0700);
    }
    (void)!symlinkat(real, copy, path);
    free(real);
    free(path);
}

/*
 * Every link leads to a file, until the last: the process's root, which also serves the files that
 * it maps later. So nothing is ever made outside the copy.
 */
static void fill_root(int copy, int process)
{
    char root[PATH_MAX];
    char name[PATH_MAX];
    read_link(process, "root", root);
    size_t length = strlen(root);
    DIR *mappings = list(process, "map_files");
    for (char *mapping; (mapping = next_mapping(mappings, name)); free(mapping)) {
        if (length <= 1 || strncmp(name, root, length) != 0 || name[length] != '/')
            link_below_root(copy, name, process, mapping);
    }
    if (mappings)
        closedir(mappings);
    if (length > 1)
        link_below_root(copy, root, process, "root");
}

bool vmt_provide_files(pid_t pid, const struct vmt_probe_file *files, size_t count)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%d", (int)pid);
    /* bpftrace inherits it, and the copy's links lead through it. */
    int process = open(folder, O_PATH);
    if (process < 0 || finds_files(process, files, count))
        return process >= 0 && close(process) == 0;
    DIR *entries = mount_privately("/proc", "tmpfs", folder) ? list(process, ".") : NULL;
    if (!entries)
        return false;
    int copy = open(folder, O_PATH | O_CLOEXEC);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char *real = vmt_format("/proc/self/fd/%d/%s", process, entry->d_name);
        (void)!symlinkat(strcmp(entry->d_name, "root") ? real : "files", copy, entry->d_name);
        free(real);
    }
    closedir(entries);
    fill_root(copy, process);
    return true;
}

#else

uint64_t vmt_pid_namespace(pid_t pid)
{
    (void)pid;
    return 0;
}

#endif
