#include "runtime/record/emitter.h"

struct vmt_stream *vmt_emit_stream(vmt_state *state)
{
    if (state->stream || !state->settings.spool)
        return state->stream;
    struct vmt_stream *stream =
        vmt_stream_open(state->settings.spool, VMTAP_ID(state->context), state->name);
    if (!stream) {
        state->settings.spool->dropped_events++;
        return NULL;
    }
    /* Gives the stream its first block now, because counters refer to it from elsewhere. */
    struct vmt_record first = {.type = VMT_THREAD,
                               .time = vmt_clock_now(&state->settings.clock),
                               .as.thread.id = state->root_thread};
    vmt_stream_put(stream, &first, NULL);
    return state->stream = stream;
}

static void put_run(const vmt_state *state, uint64_t time, bool running,
                    const struct vmt_stack *stack)
{
    struct vmt_record run = {.type = VMT_RUN, .time = time, .as.run = {running, state->os_thread}};
    vmt_stream_put(state->stream, &run, stack);
}

/* Outside a trace, only samples say where time went, so a context that is written to runs. */
static void describe(vmt_state *state, uint64_t time, const struct vmt_shown *shown)
{
    const struct vmt_stack *stack = shown ? &shown->stack : NULL;
    const union vmt_fields *known = &state->stream->context.as;
    bool traced = state->settings.mode & VMT_MODE_TRACE;
    bool running = !traced || (state->running && !state->settings.paused);
    if (state->paused_at && known->context.running) {
        uint64_t last = state->stream->encoder.time;
        put_run(state, state->paused_at > last ? state->paused_at : last, false, NULL);
    }
    state->paused_at = 0;
    if (known->context.running != running || known->context.os_thread != state->os_thread)
        put_run(state, time, running, stack);
    if (shown && shown->thread && known->context.thread != shown->thread) {
        struct vmt_record thread = {
            .type = VMT_THREAD, .time = time, .as.thread.id = shown->thread};
        vmt_stream_put(state->stream, &thread, stack);
    }
}

void vmt_emit_at(vmt_state *state, const struct vmt_record *record, const struct vmt_shown *shown)
{
    if (!vmt_emit_stream(state))
        return;
    /* A call's own frame must not be shown before the call is counted. */
    struct vmt_shown before;
    if (record->type == VMT_CALL) {
        before = *shown;
        before.stack.depth--;
    }
    describe(state, record->time, record->type == VMT_CALL ? &before : shown);
    vmt_stream_put(state->stream, record, shown ? &shown->stack : NULL);
    if (shown && shown->cut && (record->type == VMT_SAMPLE || record->type == VMT_CALL))
        state->settings.spool->cut_stacks++;
}

void vmt_emit(vmt_state *state, struct vmt_record *record, bool with_stack)
{
    struct vmt_shown shown;
    if (!vmt_emit_stream(state))
        return;
    if (state->settings.mode & VMT_MODE_CHECK)
        with_stack = false;
    else if (state->settings.mode & VMT_MODE_TRACE)
        with_stack = with_stack || (state->stacking && !state->stale);
    if (with_stack)
        shown = vmt_show(state, 0, 0);
    record->time = vmt_clock_now(&state->settings.clock);
    vmt_emit_at(state, record, with_stack ? &shown : NULL);
}

void vmt_emit_begin(vmt_state *state, struct vmt_record *record, bool with_stack)
{
    bool written = vmt_records(state, VMT_ANY_MODE);
    state->spans = state->spans << 1 | written;
    if (written)
        vmt_emit(state, record, with_stack);
}

void vmt_emit_end(vmt_state *state, struct vmt_record *record)
{
    bool written = state->spans & 1;
    state->spans >>= 1;
    /* With no bit left, the beginning was before the recording, or nested too deep to tell. */
    if (written || (!state->spans && vmt_records(state, VMT_ANY_MODE)))
        vmt_emit(state, record, false);
}

void vmt_emit_trace(vmt_state *state, enum vmt_type type)
{
    struct vmt_record record = {.type = type};
    if (!vmt_emit_stream(state))
        return;
    /* The walker would give the stack as it was before this event. */
    struct vmt_shown shown = state->stacking ? vmt_show_pseudo_stack(state) : vmt_show_unknown();
    if (type == VMT_CALL && shown.stack.depth == 0)
        record.type = VMT_STACK;
    record.time = vmt_clock_now(&state->settings.clock);
    vmt_emit_at(state, &record, &shown);
}
