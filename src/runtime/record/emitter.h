/* Writes a context's records, with whatever must come before them. The caller holds its lock. */
#ifndef VMT_RUNTIME_EMIT_H
#define VMT_RUNTIME_EMIT_H

#include "runtime/stack/walker.h"

/* The context's stream in the present recording, opened on first use. NULL if it has none. */
struct vmt_stream *vmt_emit_stream(vmt_state *state);

/* `shown` is the stack that the record belongs to, or NULL. */
void vmt_emit_at(vmt_state *state, const struct vmt_record *record, const struct vmt_shown *shown);

/* On the engine's OS thread: stamps the record, and gives it the present stack if it needs one. */
void vmt_emit(vmt_state *state, struct vmt_record *record, bool with_stack);

/*
 * For the two ends of a pause, phase, compile, task or execution. An end is written whenever
 * its beginning was, even if the recording has been paused since.
 */
void vmt_emit_begin(vmt_state *state, struct vmt_record *record, bool with_stack);
void vmt_emit_end(vmt_state *state, struct vmt_record *record);

/* In a trace: writes a change of the stack, of the thread, or of whether time counts. */
void vmt_emit_trace(vmt_state *state, enum vmt_type type);

#endif
