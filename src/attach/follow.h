/*
 * Following a command until it, or a process that it starts, has vmtap probes mapped.
 *
 * Such a process is held before it runs any code of that file, so a tracer can attach to it by id
 * and miss nothing. Once released it is not followed, and neither are its children. On Linux this
 * uses ptrace(), and sees through wrappers, libraries and dlopen(). Elsewhere the command itself is
 * held, before its exec.
 */
#ifndef VMT_ATTACH_FOLLOW_H
#define VMT_ATTACH_FOLLOW_H

#include <stdbool.h>
#include <sys/types.h>

struct vmt_follower;

struct vmt_held {
    pid_t pid;
    pid_t task; /* the OS thread that waits */
};

/* `command` is a child that has not yet called exec. NULL, with errno, on failure. */
struct vmt_follower *vmt_follow(pid_t command);

/*
 * Takes a result of waitpid(), which must ask for VMT_FOLLOW_WAIT, about any task that is not
 * otherwise known. True if that is now held.
 */
bool vmt_follow_event(struct vmt_follower *follower, pid_t task, int status, struct vmt_held *held);

void vmt_follow_release(const struct vmt_held *held);

/* Whatever is still followed runs on when this process exits. */
void vmt_follow_free(struct vmt_follower *follower);

#if defined(VMT_LINUX) && defined(VMT_LIBELF)
#define VMT_FOLLOW_WAIT __WALL
#else
#define VMT_FOLLOW_WAIT WUNTRACED
#endif

#endif
