/* Child processes. */
#ifndef VMT_BASE_CHILD_H
#define VMT_BASE_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

struct vmt_child {
    char *const *command; /* found in $PATH */
    bool as_caller;       /* runs as the user who called sudo */
    /* Has a session of its own, which Ctrl-C does not reach, and /dev/null for its streams. */
    bool detached;
    int output, errors; /* descriptors for those two streams, or 0 */
    /* Runs in the child, last before the exec. It may exec by itself. */
    void (*prepare)(void *data);
    void *data;
    /* If set, it gets a descriptor, and the child does nothing until that is closed. */
    int *gate;
};

/*
 * Returns -1, with errno set, if the command could not be run. Behind a gate that is known too
 * late, so the child reports it and exits as a shell's would, with 126 or 127.
 */
pid_t vmt_spawn(const struct vmt_child *child);

/* A pipe whose ends are closed on exec. False sets errno. */
bool vmt_pipe(int ends[2]);

/*
 * Runs a command to its end, and passes on the signals that other processes send meanwhile.
 * Returns its exit status; or reports why it could not run, and sets `*ran` to false.
 */
int vmt_run(char *const *command, bool *ran);

/* The status that a shell gives for a result of waitpid(). */
int vmt_exit_status(int wait_status);

#endif
