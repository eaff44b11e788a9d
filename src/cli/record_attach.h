/* What `vmtap record -p` and `vmtap top` share: a session on a process, and what ends it. */
#ifndef VMT_CLI_RECORD_ATTACH_H
#define VMT_CLI_RECORD_ATTACH_H

#include "attach/bpf/session.h"

struct cli_target {
    struct vmt_session_options options;
    struct vmt_tracer *tracer;
    struct vmt_session *session;
    uint64_t start;
    uint64_t now; /* every event up to this time has been read */
    char command[1024], name[64];
};

/* Fill in `options` first. Returns an exit status; call cli_target_close() in any case. */
int cli_target_open(struct cli_target *target);
void cli_target_close(struct cli_target *target);

/*
 * Waits a moment, or for input on `fd` unless that is -1, and reads events. Returns false once a
 * signal asks to stop, or the target has exited or called exec.
 */
bool cli_target_follow(struct cli_target *target, int fd, uint64_t deadline);

/* Explains that this build cannot attach. Returns an exit status. */
int cli_cannot_attach(void);

#endif
