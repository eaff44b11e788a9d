/* The recording's file. Once the timer thread runs, only it writes here. */
#ifndef VMT_RUNTIME_OUTPUT_H
#define VMT_RUNTIME_OUTPUT_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct vmt_output {
    char path[PATH_MAX]; /* absolute, because the host may change folder */
    int fd;
    dev_t device;
    ino_t inode;
    bool isolated; /* `fd` is in the timer thread's own table, where the host cannot close it */
};

/* All return a negative errno on failure. */

int vmt_absolute_path(char absolute[PATH_MAX], const char *path);

/* Opens `path` for writing from its start, with mode 0600. Safe in a signal handler. */
int vmt_create_file(const char *path);

/* With `beside`, a file that exists is left alone, and the name becomes PATH.PID or PATH.PID.N. */
int vmt_output_open(struct vmt_output *output, const char *path, bool beside);

/* The descriptor, opened again if the host has closed it. */
int vmt_output_fd(struct vmt_output *output);

/* Closes the descriptor in the calling thread's table, if it is still this file's. */
int vmt_output_close(const struct vmt_output *output);

#endif
