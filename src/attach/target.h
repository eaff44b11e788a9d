/* What `vmtap record -p` and `vmtap top` share: a session on a process, and what ends it. */
#ifndef VMT_ATTACH_TARGET_H
#define VMT_ATTACH_TARGET_H

#include "attach/bpf/session.h"

struct vmt_target {
    struct vmt_session_options options;
    struct vmt_tracer *tracer;
    struct vmt_session *session;
    uint64_t start;
    uint64_t now; /* every event up to this time has been read */
    char command[1024], name[64];
};

/* Fill in `options` first. Returns an exit status; call vmt_target_close() in any case. */
int vmt_target_open(struct vmt_target *target);
void vmt_target_close(struct vmt_target *target);

/*
 * Waits a moment, or for input on `fd` unless that is -1, and reads events. Returns false once a
 * signal asks to stop, or the target has exited or called exec.
 */
bool vmt_target_follow(struct vmt_target *target, int fd, uint64_t deadline);

/* Explains that this build cannot attach. Returns an exit status. */
int vmt_cannot_attach(void);

#endif
