#include "runtime/record/emitter.h"

bool vmt_emitter_configure(struct vmt_emitter *emitter, const struct vmt_record_settings *settings,
                           const struct vmt_stream *in_use)
{
    bool other = settings->spool != emitter->settings.spool;
    if (other) {
        if (emitter->stream != in_use)
            vmt_stream_close(emitter->stream);
        emitter->stream = NULL;
        vmt_spool_release(emitter->settings.spool);
        if (settings->spool)
            settings->spool->references++;
        emitter->paused_at = emitter->spans = 0;
    } else if (settings->paused && !emitter->paused_at && (settings->mode & VMT_MODES_WITH_CALLS)) {
        emitter->paused_at = settings->since;
    }
    emitter->settings = *settings;
    return other;
}

struct vmt_stream *vmt_emitter_stream(struct vmt_emitter *emitter)
{
    if (emitter->stream || !emitter->settings.spool)
        return emitter->stream;
    struct vmt_stream *stream = vmt_stream_open(
        emitter->settings.spool, VMTAP_ID(emitter->stack->walker.context), emitter->name);
    if (!stream) {
        vmt_spool_no_memory(emitter->settings.spool);
        return NULL;
    }
    /* Gives the stream its first block now, because counters refer to it from elsewhere. */
    struct vmt_record first = {.type = VMT_THREAD,
                               .time = vmt_clock_now(&emitter->settings.clock),
                               .as.thread.id = emitter->run->root_thread};
    vmt_stream_put(stream, &first, NULL);
    return emitter->stream = stream;
}

void vmt_emitter_rest(struct vmt_emitter *emitter, uint64_t time)
{
    if (emitter->stream && !emitter->trace.lent && emitter->stream->block &&
        emitter->stream->encoder.time < time)
        vmt_stream_rest(emitter->stream);
}

static void put_run(const struct vmt_emitter *emitter, uint64_t time, bool running,
                    const struct vmt_stack *stack)
{
    struct vmt_record run = {
        .type = VMT_RUN, .time = time, .as.run = {running, emitter->run->os_thread}};
    vmt_stream_put(emitter->stream, &run, stack);
}

static void put_pause(const struct vmt_emitter *emitter)
{
    uint64_t last = emitter->stream->encoder.time;
    uint64_t time = emitter->paused_at > last ? emitter->paused_at : last;
    /* Nobody answers a coarse trace's ticks for it, and it has reached no site since them. */
    if ((emitter->settings.mode & VMT_MODE_COARSE) &&
        time - last > 2 * emitter->settings.interval) {
        struct vmt_record sample = {
            .type = VMT_SAMPLE, .time = time, .as.sample.weight = time - last};
        vmt_stream_put(emitter->stream, &sample, NULL);
    }
    put_run(emitter, time, false, NULL);
}

static bool time_counts(const struct vmt_emitter *emitter)
{
    return emitter->run->running && !emitter->settings.paused;
}

/* Outside a trace, only samples say where time went, so a context that is written to runs. */
static void describe(struct vmt_emitter *emitter, uint64_t time, const struct vmt_stack_view *view)
{
    const struct vmt_stack *stack = view ? &view->stack : NULL;
    const union vmt_fields *known = &emitter->stream->context.as;
    bool running = !(emitter->settings.mode & VMT_MODES_WITH_CALLS) || time_counts(emitter);
    if (emitter->paused_at && known->context.running)
        put_pause(emitter);
    emitter->paused_at = 0;
    if (known->context.running != running || known->context.os_thread != emitter->run->os_thread)
        put_run(emitter, time, running, stack);
    if (view && view->thread && known->context.thread != view->thread) {
        struct vmt_record thread = {.type = VMT_THREAD, .time = time, .as.thread.id = view->thread};
        vmt_stream_put(emitter->stream, &thread, stack);
    }
}

void vmt_emit_at(struct vmt_emitter *emitter, const struct vmt_record *record,
                 const struct vmt_stack_view *view)
{
    if (!vmt_emitter_stream(emitter))
        return;
    if (emitter->settings.mode & VMT_MODES_WITH_CALLS)
        vmt_trace_take_back(&emitter->trace);
    emitter->trace.taken_back = NULL;
    /* A call's own frame must not be shown before the call is counted. */
    struct vmt_stack_view before;
    bool is_call = view && record->type == VMT_CALL;
    if (is_call) {
        before = *view;
        before.stack.depth--;
    }
    describe(emitter, record->time, is_call ? &before : view);
    vmt_stream_put(emitter->stream, record, view ? &view->stack : NULL);
    if (view && view->cut && (record->type == VMT_SAMPLE || record->type == VMT_CALL))
        emitter->settings.spool->cut_stacks++;
}

void vmt_emit(struct vmt_emitter *emitter, struct vmt_record *record, bool with_stack)
{
    struct vmt_stack_view view;
    if (!vmt_emitter_stream(emitter))
        return;
    if (emitter->settings.mode & VMT_MODES_WITH_CALLS)
        with_stack = with_stack || emitter->stack->pseudo.status == VMT_STACK_LIVE;
    if (with_stack)
        vmt_stack_now(emitter->stack, &(struct vmt_viewpoint){0}, &view);
    record->time = vmt_clock_now(&emitter->settings.clock);
    vmt_emit_at(emitter, record, with_stack ? &view : NULL);
}

void vmt_emit_begin(struct vmt_emitter *emitter, struct vmt_record *record, bool with_stack)
{
    bool written = vmt_records(&emitter->settings, VMT_ANY_MODE);
    emitter->spans = emitter->spans << 1 | written;
    if (written)
        vmt_emit(emitter, record, with_stack);
}

void vmt_emit_end(struct vmt_emitter *emitter, struct vmt_record *record)
{
    bool written = emitter->spans & 1;
    emitter->spans >>= 1;
    /* With no bit left, the beginning was before the recording, or nested too deep to tell. */
    if (written || (!emitter->spans && vmt_records(&emitter->settings, VMT_ANY_MODE)))
        vmt_emit(emitter, record, false);
}

void vmt_emit_trace(struct vmt_emitter *emitter, enum vmt_type type)
{
    struct vmt_stream *stream = vmt_emitter_stream(emitter);
    if (!stream)
        return;
    const union vmt_fields *known = &stream->context.as;
    bool runs_as_before = stream->block && !emitter->paused_at &&
                          known->context.running == time_counts(emitter) &&
                          known->context.os_thread == emitter->run->os_thread;
    if (runs_as_before && vmt_trace_follow(&emitter->trace, stream, type == VMT_CALL))
        return;
    struct vmt_stack_view view;
    vmt_stack_now(emitter->stack, &(struct vmt_viewpoint){.after_event = true}, &view);
    /* A coarse trace reads the clock only to say from when and until when it runs. */
    bool timeless = runs_as_before && (emitter->settings.mode & VMT_MODE_COARSE);
    struct vmt_record record = {
        .type = type == VMT_CALL && view.stack.depth == 0 ? VMT_STACK : type,
        .time = timeless ? stream->encoder.time : vmt_clock_now(&emitter->settings.clock)};
    vmt_emit_at(emitter, &record, &view);
}
