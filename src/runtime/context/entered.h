/*
 * Executions that began inline, while nobody listened.
 *
 * The facade leaves the context's state in the OS thread's `entered`, and clears it at the end. It
 * does so only for the thread's outermost execution. The thread takes such an execution onto its
 * list when it next calls the library; until then another thread may adopt it, which makes the
 * context run and leaves the list alone.
 *
 * The facade's store and its next look at the word have no fence between them, so an adoption can
 * be wrong for an instant. Each later one sets that right. A facade that then finds the word set
 * puts `entered` back, and calls the library as if it had seen the word first.
 */
#ifndef VMT_RUNTIME_CONTEXT_ENTERED_H
#define VMT_RUNTIME_CONTEXT_ENTERED_H

#include "runtime/context/os_thread.h"

void vmt_entered_take_slowly(struct vmt_os_thread *self, bool ending);
void vmt_entered_find_slowly(vmt_state *state);

/* Before a thread reads its own list. While it is `ending`, its contexts' memory may be gone. */
static inline void vmt_entered_take(struct vmt_os_thread *self, bool ending)
{
    if (VMTAP_LOAD_(self->public.entered) > VMT_THREAD_BUSY || self->adopted)
        vmt_entered_take_slowly(self, ending);
}

/* After it has changed that list. */
static inline void vmt_entered_allow(struct vmt_os_thread *self)
{
    VMTAP_STORE_(self->public.entered, self->depth || !self->listed_meter ? VMT_THREAD_BUSY : 0);
}

/* Before an event of the context's own: makes `state->run` true. */
static inline void vmt_entered_find(struct vmtap_context *context)
{
    if (context->entered_ && context->state_)
        vmt_entered_find_slowly(context->state_);
}

/* Under the registry's lock, once the words tick: adopts those of every thread. */
void vmt_entered_adopt_all(void);

#endif
