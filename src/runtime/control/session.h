/* The process's one recording, behind the calls of <vmtap/control.h>. */
#ifndef VMT_RUNTIME_SESSION_H
#define VMT_RUNTIME_SESSION_H

#include <stdatomic.h>
#include <stdbool.h>
#include <vmtap/control.h>

/* With `beside`, the file takes a name that is free, where it would have replaced another. */
int vmt_session_start(const struct vmtap_options *options, bool beside);

/* In the child of a fork, under the registry's lock: lets go of the parent's recording. */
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
