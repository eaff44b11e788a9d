/* The process's one recording: its own, or one that is driven. Its lock makes the controls take
 * turns. */
#ifndef VMT_RUNTIME_CONTROL_SESSION_H
#define VMT_RUNTIME_CONTROL_SESSION_H

#include "runtime/control/drive.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <vmtap/control.h>

/* As in <vmtap/control.h>. With `beside`, the file takes a name that is free. */
int vmt_session_start(const struct vmtap_options *options, bool beside);
int vmt_session_stop_own(void);
int vmt_session_pause(bool paused);
int vmt_session_dump(const char *path);

/* The same as the second, but it ends a driven recording too: no thread of the host's is left. */
int vmt_session_stop(void);
/* For an exit or an unload. `in_handler`: the thread may have been interrupted anywhere. */
void vmt_session_close(bool in_handler);
/* For an exit whose thread holds a lock of ours: has the file finished, and frees nothing. */
void vmt_session_save(void);

/* Under the registry's lock. */
bool vmt_session_has_threads(void);
/* Likewise, in the child of a fork: lets go of the parent's recording. */
void vmt_session_after_fork(void);

extern atomic_bool vmt_session_forked;
void vmt_session_attend(void);

/*
 * Before each site. A child starts its own recording here, so one that calls exec leaves no file.
 * A command's letter is read here.
 */
static inline void vmt_session_start_in_child(void)
{
    if (__builtin_expect(atomic_load_explicit(&vmt_session_forked, memory_order_relaxed) ||
                             vmt_drive_wants_attention(),
                         0))
        vmt_session_attend();
}

#endif
