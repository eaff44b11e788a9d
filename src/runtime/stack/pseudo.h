/*
 * Keeps the pseudo-stack through every event that an inline push or pop cannot handle.
 *
 * It follows the rule of vmtap-probes(7), but holds only the resumer chain: the frames of a thread
 * that is resumed come from the walker, or from vmtap_thread_frame(). All of it runs on the
 * engine's OS thread, while `stacking` is set.
 */
#ifndef VMT_RUNTIME_PSEUDO_H
#define VMT_RUNTIME_PSEUDO_H

#include "runtime/context/state.h"

/* Allocates the stack if there is none. It then stays until the context is freed. */
bool vmt_pseudo_create(vmt_state *state);

/* Fills the stack afresh, without the frame that is being entered. */
void vmt_pseudo_seed(vmt_state *state, uint64_t thread, uint64_t entering);

void vmt_pseudo_entry(vmt_state *state, uint64_t thread, uint64_t frame, uint64_t parent,
                      const char *label, uint64_t native);
void vmt_pseudo_return(vmt_state *state, uint64_t thread, uint64_t frame, uint64_t parent);
void vmt_pseudo_unwind(vmt_state *state, uint64_t thread, uint64_t frame);
void vmt_pseudo_switch(vmt_state *state, uint64_t thread, uint64_t previous,
                       enum vmtap_switch reason);

void vmt_pseudo_push_overlay(vmt_state *state, const char *label);
void vmt_pseudo_pop_overlay(vmt_state *state, const char *label);

uint64_t vmt_pseudo_frame(const vmt_state *state, int32_t index);

/* Whether code that checks nothing may push and pop. */
bool vmt_pseudo_is_plain(const vmt_state *state);

#endif
