/*
 * One attach to several processes, and with `children` to those below them as they appear.
 *
 * One thread opens, steps and closes it, and every callback runs there. It reports on stderr.
 */
#ifndef VMT_ATTACH_GROUP_H
#define VMT_ATTACH_GROUP_H

#include <stdbool.h>
#include <sys/types.h>
#include <vmtap/control.h>

struct vmt_group_options {
    const char *command; /* the subcommand, for messages */
    const pid_t *pids;
    size_t count;
    bool children;
    bool kernel;       /* record by BPF, even where the process's own recorder could be driven */
    bool only_samples; /* BPF then attaches no probe that traps more often than a timer */
    bool allow_thread; /* a target may start a timer thread even under a seccomp filter */
    struct vmtap_options recording; /* with their defaults */
};

struct vmt_group;

/*
 * Waits a moment, at most until `deadline` on the monotonic clock or for input on `fd` unless that
 * is -1, and hands over what is new. Returns false once SIGINT, SIGTERM or SIGHUP has come, or no
 * process is left.
 */
bool vmt_group_step(struct vmt_group *group, int fd, uint64_t deadline);

/* Hands over the rest, detaches, and returns an exit status. */
int vmt_group_close(struct vmt_group *group);

#endif
