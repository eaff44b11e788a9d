/*
 * Lets a recorded process end when its last thread does, as it would alone.
 *
 * Our threads would keep it alive. So while no thread that the library knows of is left, a keeper
 * watches for the last of the host's to go. It then stops the recording and returns, and the C
 * library calls exit() on it: it has the host's descriptors and signal mask, and a stack like
 * theirs.
 */
#ifndef VMT_RUNTIME_CONTROL_KEEPER_H
#define VMT_RUNTIME_CONTROL_KEEPER_H

/* On the last listed OS thread, as it ends. */
void vmt_keeper_start(void);
/* Ends it and waits for that, unless it is the caller. */
void vmt_keeper_stop(void);
/* In the child of a fork. */
void vmt_keeper_forget(void);

#endif
