/* A thread that ticks the words while a tracer is attached, so that contexts publish again. */
#ifndef VMT_RUNTIME_CONTEXT_HEARTBEAT_H
#define VMT_RUNTIME_CONTEXT_HEARTBEAT_H

#include <stdbool.h>

/* Without one, every site must call the library to learn the time. */
bool vmt_heartbeat_runs(void);

/* Under the registry's lock. Under a seccomp filter it starts none: that may kill on clone. */
void vmt_heartbeat_keep(void);
/* Ends it, and waits for that. A later site may start another. */
void vmt_heartbeat_stop(void);
/* In the child of a fork, under the registry's lock. */
void vmt_heartbeat_forget(void);

#endif
