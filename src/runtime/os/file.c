#include "runtime/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_FLAGS = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, MAX_NAMES = 10000 };

int vmt_absolute_path(char absolute[PATH_MAX], const char *path)
{
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return -errno;
    int length = snprintf(absolute, PATH_MAX, "%s%s%s", folder, *path == '/' ? "" : "/", path);
    return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

static int create(const char *path)
{
    struct stat status;
    int fd = open(path, OPEN_FLAGS | O_CREAT | O_TRUNC, 0600);
    if (fd < 0) {
        int error = errno;
        return error == ENXIO && stat(path, &status) == 0 && S_ISFIFO(status.st_mode) ? -EAGAIN
                                                                                      : -error;
    }
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        fchmod(fd, 0600);
    return fd;
}

static int create_beside(char name[PATH_MAX], const char *path)
{
    for (int tries = 0; tries < MAX_NAMES; tries++) {
        int length = tries == 0 ? snprintf(name, PATH_MAX, "%s", path)
                     : tries == 1
                         ? snprintf(name, PATH_MAX, "%s.%ld", path, (long)getpid())
                         : snprintf(name, PATH_MAX, "%s.%ld.%d", path, (long)getpid(), tries);
        if (length >= PATH_MAX)
            return -ENAMETOOLONG;
        int fd = open(name, OPEN_FLAGS | O_CREAT | O_EXCL, 0600);
        if (fd >= 0 || errno != EEXIST)
            return fd >= 0 ? fd : -errno;
    }
    return -EEXIST;
}

/* A host that closed its standard streams expects to get their numbers back. */
int vmt_file_keep(struct vmt_out_file *file, int fd)
{
    struct stat status;
    if (!file->isolated && fd >= 0 && fd <= STDERR_FILENO) {
        int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        int error = errno;
        close(fd);
        fd = moved < 0 ? -error : moved;
    }
    if (fd >= 0 && fstat(fd, &status) == 0) {
        file->device = status.st_dev;
        file->inode = status.st_ino;
    }
    return file->fd = fd;
}

int vmt_file_open(struct vmt_out_file *file, const char *path, bool beside)
{
    if (!beside)
        snprintf(file->path, sizeof file->path, "%s", path);
    int fd = vmt_file_keep(file, beside ? create_beside(file->path, path) : create(path));
    return fd < 0 ? fd : 0;
}

static bool is_ours(const struct vmt_out_file *file, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == file->device && status.st_ino == file->inode;
}

int vmt_file_fd(struct vmt_out_file *file)
{
    if (file->isolated || is_ours(file, file->fd))
        return file->fd;
    int fd = open(file->path, OPEN_FLAGS);
    if (fd < 0)
        return -errno;
    if (is_ours(file, fd))
        return vmt_file_keep(file, fd);
    close(fd);
    return -ESTALE;
}

int vmt_file_close(const struct vmt_out_file *file)
{
    return is_ours(file, file->fd) && close(file->fd) != 0 ? -errno : 0;
}

/* A write at the size limit raises SIGXFSZ. The margin is for others who append meanwhile. */
static bool may_append(int fd, bool own)
{
    enum { MARGIN = 64 << 10 };
    struct stat status;
    struct rlimit limit;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || getrlimit(RLIMIT_FSIZE, &limit) != 0)
        return false;
    rlim_t margin = limit.rlim_cur / 2 < MARGIN ? limit.rlim_cur / 2 : MARGIN;
    return (rlim_t)status.st_size < limit.rlim_cur - margin &&
           (!own || (status.st_uid == geteuid() && status.st_nlink == 1));
}

bool vmt_append(const char *path, const void *bytes, size_t size, bool own)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = open(path, OPEN_FLAGS | O_NOFOLLOW | (own ? O_CREAT : 0), 0600);
    bool written = fd >= 0 && may_append(fd, own) && write(fd, bytes, size) == (ssize_t)size;
    if (fd >= 0)
        close(fd);
    pthread_setcancelstate(cancel_state, &cancel_state);
    return written;
}
