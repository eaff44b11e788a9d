/* Executions: on each OS thread, time belongs to the innermost context that is executing. */
#ifndef VMT_RUNTIME_CONTEXT_EXECUTION_H
#define VMT_RUNTIME_CONTEXT_EXECUTION_H

#include "runtime/context/os_thread.h"
#include "runtime/context/site.h"

void vmt_execution_begin(vmt_state *state, uint64_t thread, const char *name);
void vmt_execution_end(vmt_state *state, uint64_t thread, const char *name);

/* Ends what is left of the context's executions on this OS thread. */
void vmt_execution_abandon(vmt_state *state);
/* The calling OS thread is ending, and its stack has been unwound with no events. */
void vmt_execution_abandon_all(struct vmt_os_thread *os_thread);

/* Lets the context that runs on this OS thread answer its tick, if there is one. */
void vmt_execution_poll(enum vmt_callbacks callbacks);

/* In the child of a fork, under the registry's lock. It touches only contexts that were running. */
void vmt_execution_after_fork(void);

#endif
