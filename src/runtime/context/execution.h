/* Executions: on each OS thread, time belongs to the innermost context that is executing. */
#ifndef VMT_RUNTIME_EXECUTION_H
#define VMT_RUNTIME_EXECUTION_H

#include "runtime/context/state.h"

void vmt_execution_begin(vmt_state *state, uint64_t thread, const char *name);
void vmt_execution_end(vmt_state *state, uint64_t thread, const char *name);

/* Ends what is left of the context's executions on this OS thread. */
void vmt_execution_abandon(vmt_state *state);

/* Lets the context that runs on this OS thread answer its tick, if there is one. */
void vmt_execution_poll(void);

/* In the child of a fork, where only this OS thread is left. The caller holds the state's lock. */
void vmt_execution_after_fork(vmt_state *state);

/* Frees a state, once its context is freed and no OS thread is still inside it. Unlocks it. */
void vmt_state_release(vmt_state *state);

#endif
