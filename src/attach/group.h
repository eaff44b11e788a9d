/*
 * One attach to several processes, and with `children` to those below them as they appear.
 *
 * One thread opens, steps and closes it, and every callback runs there. It reports on stderr.
 */
#ifndef VMT_ATTACH_GROUP_H
#define VMT_ATTACH_GROUP_H

#include "attach/target.h"

enum vmt_step { VMT_ROUTINE_STEP, VMT_FLUSH_STEP, VMT_FINAL_STEP };

/* Where the spools go. Each `int` is an exit status; any but 0 ends the group. */
struct vmt_sink {
    void *data;
    /* Someone watches: a process is attached anew after an exec, or after a long stop of ours. */
    bool live;
    int (*begin)(void *data, struct vmt_target *target);
    /* Empties the spool. It may end the target by setting its state. */
    int (*step)(void *data, struct vmt_target *target, enum vmt_step step);
    /* After each `begin`, whatever that returned. */
    int (*end)(void *data, struct vmt_target *target);
};

struct vmt_group;

/* `options` must outlive it. NULL after reporting that a process named there cannot be recorded. */
struct vmt_group *vmt_group_open(const struct vmt_attach_options *options, struct vmt_sink sink);

/*
 * Waits a moment, at most until `deadline` on the monotonic clock or for input on `fd` unless that
 * is -1, and hands over what is new. Returns false once SIGINT, SIGTERM or SIGHUP has come, or no
 * process is left.
 */
bool vmt_group_step(struct vmt_group *group, int fd, uint64_t deadline);

/* Hands over all that has been read, which a step may leave to a later one. */
void vmt_group_flush(struct vmt_group *group);

/* Whether any process has shown a stack so far. */
bool vmt_group_has_stack(const struct vmt_group *group);

/* Hands over the rest, detaches, and returns an exit status. */
int vmt_group_close(struct vmt_group *group);

#endif
