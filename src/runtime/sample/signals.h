/*
 * The signal sampler, for native frames and lines.
 *
 * Each running context has a one-shot timer that sends SIGURG to its OS thread. The default action
 * of that signal is none, so one that arrives after an exec or an unload harms nobody. The handler
 * takes the context's lock if it is free, copies what it needs, and sets the timer again. The next
 * site, or the timer thread, writes the copies to the recording.
 */
#ifndef VMT_RUNTIME_SIGNALS_H
#define VMT_RUNTIME_SIGNALS_H

#include "runtime/context/state.h"

#if defined(VMT_LINUX) && (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__)
#define VMT_SIGNALS 1
#endif

/* Before and after a recording, under the session's lock. -ENOTSUP where there is no sampler. */
int vmt_signals_begin(void);
void vmt_signals_end(void);

/* The rest need the context's lock. */

/* On the engine's OS thread, at the end of a site: makes sure that a signal is on its way. */
void vmt_signals_arm(vmt_state *state);
/* Writes the samples that wait. */
void vmt_signals_drain(vmt_state *state);
/* On any OS thread: drains, and accounts for a context that no signal reaches. */
void vmt_signals_tend(vmt_state *state, bool final);
/* Drains and frees the context's sampler, if it has one. */
void vmt_signals_release(vmt_state *state);

/* Under the registry's lock: records the libraries that came and went since the last call. */
void vmt_signals_note_modules(void);

#endif
