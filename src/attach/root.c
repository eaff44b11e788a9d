#include "attach/root.h"

#include "attach/process.h"
#include "base/message.h"

#include <errno.h>
#include <unistd.h>

struct vmt_root {
    int folder; /* or -1 */
    int error;
    uid_t user;
    gid_t group;
    VMT_ARRAY(gid_t) groups;
};

void vmt_root_free(struct vmt_root *root)
{
    if (!root)
        return;
    if (root->folder >= 0)
        close(root->folder);
    free(root->groups.at);
    free(root);
}

#ifdef VMT_LINUX

#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* From <linux/openat2.h>, which musl systems often lack. Linux has had it since 5.6. */
enum { OPENAT2 = 437, NO_MAGIC_LINKS = 0x02, IN_ROOT = 0x10 };

/* The fourth id of each line is the one for files. */
static bool read_ids(struct vmt_root *root, pid_t thread)
{
    char text[8192];
    vmt_process_text(thread, "status", text, sizeof text);
    const char *user = strstr(text, "\nUid:"), *group = strstr(text, "\nGid:");
    char *at = strstr(text, "\nGroups:\t");
    if (!user || !group || !at || sscanf(user, " Uid: %*u %*u %*u %u", &root->user) != 1 ||
        sscanf(group, " Gid: %*u %*u %*u %u", &root->group) != 1)
        return false;
    for (at += strlen("\nGroups:\t"); *at >= '0' && *at <= '9'; at += *at == ' ') {
        gid_t each = (gid_t)strtoul(at, &at, 10);
        if (*at)
            *VMT_APPEND(root->groups) = each;
    }
    return true;
}

struct vmt_root *vmt_root_of(pid_t pid)
{
    struct vmt_root *root = vmt_allocate(1, sizeof *root);
    pid_t thread = vmt_process_live_thread(pid);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/root", (int)thread);
    errno = ESRCH;
    root->folder = read_ids(root, thread) ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    root->error = errno;
    return root;
}

/* A device can act on being opened, so the file is looked at first, through the same inode. */
static int open_regular(int folder, const char *path)
{
    const uint64_t how[] = {O_PATH | O_CLOEXEC, 0, IN_ROOT | NO_MAGIC_LINKS};
    struct stat about;
    char again[64];
    int found = (int)syscall(OPENAT2, folder, path, how, sizeof how);
    if (found < 0)
        return -1;
    snprintf(again, sizeof again, "/proc/self/fd/%d", found);
    errno = ENOEXEC;
    int fd = fstat(found, &about) == 0 && S_ISREG(about.st_mode)
                 ? open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                 : -1;
    int error = errno;
    close(found);
    errno = error;
    return fd;
}

int vmt_root_open(const struct vmt_root *root, const char *path)
{
    errno = root->error;
    if (root->folder < 0)
        return -1;
    if (geteuid() == root->user)
        return open_regular(root->folder, path);
    uid_t user = geteuid();
    gid_t group = getegid();
    int count = getgroups(0, NULL);
    gid_t *groups = vmt_allocate((size_t)count + 1, sizeof *groups);
    count = getgroups(count, groups);
    int fd = -1, error = EPERM;
    if (count >= 0 && setgroups(root->groups.count, root->groups.at) == 0) {
        if (setegid(root->group) == 0 && seteuid(root->user) == 0) {
            fd = open_regular(root->folder, path);
            error = errno;
        }
        if (seteuid(user) != 0 || setegid(group) != 0 || setgroups((size_t)count, groups) != 0)
            exit(vmt_error("cannot take back this command's rights: %s", strerror(errno)));
    }
    free(groups);
    errno = error;
    return fd;
}

#else

struct vmt_root *vmt_root_of(pid_t pid)
{
    struct vmt_root *root = vmt_allocate(1, sizeof *root);
    (void)pid;
    *root = (struct vmt_root){.folder = -1, .error = ENOTSUP};
    return root;
}

int vmt_root_open(const struct vmt_root *root, const char *path)
{
    (void)path;
    errno = root->error;
    return -1;
}

#endif
