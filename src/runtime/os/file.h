/* A file that libvmtap writes. Its descriptor never blocks. */
#ifndef VMT_RUNTIME_OS_FILE_H
#define VMT_RUNTIME_OS_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct vmt_out_file {
    char path[PATH_MAX]; /* absolute, because the host may change folder */
    int fd;
    dev_t device;
    ino_t inode;
    bool isolated; /* `fd` is in its thread's own table, where the host cannot close it */
};

/* All return a negative errno on failure. */

int vmt_absolute_path(char absolute[PATH_MAX], const char *path);

/*
 * Opens `path` for writing from its start, with mode 0600. With `beside`, a file that exists is
 * left alone, and the name becomes PATH.PID or PATH.PID.N. -EAGAIN: a FIFO has no reader yet.
 */
int vmt_file_open(struct vmt_out_file *file, const char *path, bool beside);

/* Makes `fd` the file's descriptor, and returns it or one that takes its place. */
int vmt_file_keep(struct vmt_out_file *file, int fd);

/* The descriptor, opened again if the host has closed it. */
int vmt_file_fd(struct vmt_out_file *file);

/* Closes the descriptor in the calling thread's table, if it is still this file's. */
int vmt_file_close(const struct vmt_out_file *file);

/*
 * Adds to a regular file in one write, on any thread and with no signal. With `own`, it makes the
 * file if need be, and takes only one of this user's. Returns whether all was written.
 */
bool vmt_append(const char *path, const void *bytes, size_t size, bool own);

#endif
