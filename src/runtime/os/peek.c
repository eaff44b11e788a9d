#include "runtime/os/peek.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#ifdef VMT_LINUX
#include <sys/syscall.h>
#include <sys/uio.h>
#endif

/* The kernel checks the address that it copies from, and fails where the process would fault. */
bool vmt_peek(struct vmt_peek *peek, void *to, const void *from, size_t size)
{
#ifdef VMT_LINUX
    struct iovec local = {to, size};
    struct iovec remote = {(void *)from, size};
    long got = syscall(SYS_process_vm_readv, getpid(), &local, 1UL, &remote, 1UL, 0UL);
    if (got >= 0 || errno == EFAULT)
        return got == (long)size;
#endif
    if (!peek->piped) {
        if (pipe(peek->pipe) != 0)
            return false;
        peek->piped = true;
        fcntl(peek->pipe[0], F_SETFD, FD_CLOEXEC);
        fcntl(peek->pipe[1], F_SETFD, FD_CLOEXEC);
        fcntl(peek->pipe[1], F_SETFL, O_NONBLOCK);
    }
    ssize_t written = write(peek->pipe[1], from, size);
    return written > 0 && read(peek->pipe[0], to, (size_t)written) == (ssize_t)size;
}

void vmt_peek_release(struct vmt_peek *peek)
{
    if (peek->piped) {
        close(peek->pipe[0]);
        close(peek->pipe[1]);
    }
}
