/*
 * A recording that the command drives from outside. format/mailbox.h has the protocol.
 *
 * It has no thread and no file, so the engines' own sites do the chores. Only the signal sampler,
 * and an engine that must be interrupted, get the timer thread. The process's own recording wins.
 */
#ifndef VMT_RUNTIME_CONTROL_DRIVE_H
#define VMT_RUNTIME_CONTROL_DRIVE_H

#include "runtime/context/mailbox.h"

#include <stdatomic.h>

/* The serial of the letter after which nothing is left to do. */
extern _Atomic uint64_t vmt_drive_settled;

static inline bool vmt_drive_wants_attention(void)
{
    return __atomic_load_n(&vmt_mailbox.letter.serial, __ATOMIC_RELAXED) !=
           atomic_load_explicit(&vmt_drive_settled, memory_order_relaxed);
}

/* Before a site, with no lock. Returns false if vmt_drive_serve() is due. */
bool vmt_drive_follow(void);

/* For an exit or an unload. Returns false unless the command ticks. */
bool vmt_drive_catch_up(void);

/* These need the session's lock. */

/* Grants, refuses, tidies or ends. `taken`: the process records itself. */
void vmt_drive_serve(bool taken);
/* Ends it, if one runs, and gives the command a moment to copy the rest. */
void vmt_drive_end(enum vmt_ending why);
/* For good: the library is about to go. */
void vmt_drive_close(void);

/* Under either that lock or the registry's. */
bool vmt_drive_has_thread(void);
/* In the child of a fork, under the registry's lock. Returns whether it was driven; its first site
 * then ends that. */
bool vmt_drive_after_fork(void);

#endif
