#include "runtime/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_FLAGS = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY, MAX_NAMES = 10000 };

int vmt_absolute_path(char absolute[PATH_MAX], const char *path)
{
    char folder[PATH_MAX] = "";
    if (*path != '/' && !getcwd(folder, sizeof folder))
        return -errno;
    int length = snprintf(absolute, PATH_MAX, "%s%s%s", folder, *path == '/' ? "" : "/", path);
    return length < PATH_MAX ? 0 : -ENAMETOOLONG;
}

int vmt_create_file(const char *path)
{
    struct stat file;
    int fd = open(path, OPEN_FLAGS | O_CREAT | O_TRUNC, 0600);
    if (fd < 0)
        return -errno;
    if (fstat(fd, &file) == 0 && S_ISREG(file.st_mode))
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
static int keep(struct vmt_output *output, int fd)
{
    struct stat file;
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        int error = errno;
        close(fd);
        fd = moved < 0 ? -error : moved;
    }
    if (fd >= 0 && fstat(fd, &file) == 0) {
        output->device = file.st_dev;
        output->inode = file.st_ino;
    }
    return output->fd = fd;
}

int vmt_output_open(struct vmt_output *output, const char *path, bool beside)
{
    if (!beside)
        snprintf(output->path, sizeof output->path, "%s", path);
    int fd = keep(output, beside ? create_beside(output->path, path) : vmt_create_file(path));
    return fd < 0 ? fd : 0;
}

static bool is_ours(const struct vmt_output *output, int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && file.st_dev == output->device && file.st_ino == output->inode;
}

int vmt_output_fd(struct vmt_output *output)
{
    if (output->isolated || is_ours(output, output->fd))
        return output->fd;
    int fd = open(output->path, OPEN_FLAGS | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    if (is_ours(output, fd))
        return keep(output, fd);
    close(fd);
    return -ESTALE;
}

int vmt_output_close(const struct vmt_output *output)
{
    return is_ours(output, output->fd) && close(output->fd) != 0 ? -errno : 0;
}
