#include "format/write.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum { LOOK_UP_MILLISECONDS = 20 };

static _Thread_local struct vmt_write_watch *watching;

void vmt_write_watch(struct vmt_write_watch *watch)
{
    watching = watch;
}

int vmt_write_all(int fd, const void *bytes, size_t size)
{
    for (const char *at = bytes; size > 0;) {
        if (watching && watching->called_off)
            return -ETIMEDOUT;
        ssize_t written = write(fd, at, size);
        if (written > 0) {
            at += written;
            size -= (size_t)written;
            if (watching)
                watching->written += (size_t)written;
        } else if (written < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, LOOK_UP_MILLISECONDS);
        } else if (written == 0 || errno != EINTR) {
            return written < 0 ? -errno : -EIO;
        }
    }
    return 0;
}
