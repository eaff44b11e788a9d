/* Running code that may crash: an engine's walker, or a read of what an engine calls a label. */
#ifndef VMT_RUNTIME_CHECK_GUARD_H
#define VMT_RUNTIME_CHECK_GUARD_H

#include <signal.h>
#include <stddef.h>

/* Calls `run`. Returns 0, or the signal that cut it short, or -1 after vmt_guard_escape(). */
int vmt_guarded(void (*run)(void *argument), void *argument);
/* Cuts short the calling thread's vmt_guarded(). It returns if there is none. */
void vmt_guard_escape(void);

/* Takes the signals back from any handler that the host has set since. That one still gets its own.
 */
void vmt_guard_renew(void);
/* Gives them back for good, as the library is about to go. */
void vmt_guard_release(void);
/* Removes the guarded signals from a mask. */
void vmt_guard_unblock(sigset_t *mask);

/* memcpy() that no sanitizer sees, for use under the guard. */
void vmt_guarded_copy(void *to, const void *from, size_t size);

#endif
