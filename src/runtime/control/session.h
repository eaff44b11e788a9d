/* The process's one recording. Its lock makes the controls take turns. */
#ifndef VMT_RUNTIME_CONTROL_SESSION_H
#define VMT_RUNTIME_CONTROL_SESSION_H

#include <stdatomic.h>
#include <stdbool.h>
#include <vmtap/control.h>

/* As in <vmtap/control.h>. With `beside`, the file takes a name that is free. */
int vmt_session_start(const struct vmtap_options *options, bool beside);
int vmt_session_stop(void);
int vmt_session_pause(bool paused);
int vmt_session_dump(const char *path);

/* Stops without a site on the calling thread, for one that may have been interrupted anywhere. */
void vmt_session_stop_from_handler(void);
/* For an exit whose thread holds a lock of ours: has the file finished, and frees nothing. */
void vmt_session_save(void);

/* Under the registry's lock. */
bool vmt_session_has_threads(void);
/* Likewise, in the child of a fork: lets go of the parent's recording. */
void vmt_session_after_fork(void);

extern atomic_bool vmt_session_forked;
void vmt_session_restart(void);

/* A child starts its own recording at its first site, so one that calls exec leaves no file. */
static inline void vmt_session_start_in_child(void)
{
    if (__builtin_expect(atomic_load_explicit(&vmt_session_forked, memory_order_relaxed), 0))
        vmt_session_restart();
}

#endif
