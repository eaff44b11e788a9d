/* Writes a context's records, with whatever must come before them. */
#ifndef VMT_RUNTIME_RECORD_EMITTER_H
#define VMT_RUNTIME_RECORD_EMITTER_H

#include "runtime/record/trace.h"
#include "runtime/stack/stack.h"

struct vmt_emitter {
    struct vmt_call_trace trace;
    struct vmt_record_settings settings;
    struct vmt_stream *stream; /* opened by the first record */
    uint64_t spans;     /* a bit for each open span, innermost lowest: its beginning was written */
    uint64_t paused_at; /* a pause that the trace does not show yet */
    struct vmt_call_stack *stack;
    const struct vmt_run *run;
    const char *name;
};

/*
 * Takes new settings, and returns whether they are another recording's. The stream of the old one
 * is closed, unless it is `in_use`.
 */
bool vmt_emitter_configure(struct vmt_emitter *emitter, const struct vmt_record_settings *settings,
                           const struct vmt_stream *in_use);

/* The context's stream in the present recording, opened on first use. NULL if it has none. */
struct vmt_stream *vmt_emitter_stream(struct vmt_emitter *emitter);

/* Gives the stream's block back if it has had no record since `time`. */
void vmt_emitter_rest(struct vmt_emitter *emitter, uint64_t time);

/* `view` is the stack that the record belongs to, or NULL. */
void vmt_emit_at(struct vmt_emitter *emitter, const struct vmt_record *record,
                 const struct vmt_stack_view *view);

/* On the engine's OS thread: stamps the record, and gives it the present stack if it needs one. */
void vmt_emit(struct vmt_emitter *emitter, struct vmt_record *record, bool with_stack);

/*
 * For the two ends of a pause, phase, compile, task or execution. An end is written whenever
 * its beginning was, even if the recording has been paused since.
 */
void vmt_emit_begin(struct vmt_emitter *emitter, struct vmt_record *record, bool with_stack);
void vmt_emit_end(struct vmt_emitter *emitter, struct vmt_record *record);

/* In a trace: writes a change of the stack, of the thread, or of whether time counts. */
void vmt_emit_trace(struct vmt_emitter *emitter, enum vmt_type type);

#endif
