/*
 * Frames that are no calls: GC pauses and phases, compiles, and the host's own.
 *
 * The list is the truth, whichever source the stack comes from. The pseudo-stack repeats it.
 */
#ifndef VMT_RUNTIME_OVERLAY_H
#define VMT_RUNTIME_OVERLAY_H

#include "runtime/context/state.h"

void vmt_overlay_push(vmt_state *state, enum vmt_overlay_kind kind, uint64_t zone,
                      const char *label);
/* Does nothing if the push came before the library was listening. */
void vmt_overlay_pop(vmt_state *state, enum vmt_overlay_kind kind, uint64_t zone);

const char *vmt_overlay_phase_label(vmt_state *state, const char *phase);

/* Each removes the overlays of the frames that an event is about to remove. */
void vmt_overlay_unwind(vmt_state *state, uint64_t thread, uint64_t frame);
void vmt_overlay_leave_thread(vmt_state *state, uint64_t thread, bool ended);
/* After an execution has ended. */
void vmt_overlay_leave_execution(vmt_state *state);

/* Removes all but the host's, whose events are never missed. */
void vmt_overlay_reset(vmt_state *state);
void vmt_overlay_free(vmt_state *state);

#endif
