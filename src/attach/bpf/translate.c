/* Translates the probes that sampling and tracing share. */
#include "attach/bpf/state.h"

/* The record that a probe becomes. The stack's probes have none. */
static const uint8_t record_types[VMT_EVENT_PUBLISH] = {
    [VMT_EVENT_EXECUTE_BEGIN] = VMT_EXECUTE_BEGIN,
    [VMT_EVENT_EXECUTE_END] = VMT_EXECUTE_END,
    [VMT_EVENT_COMPILE_BEGIN] = VMT_COMPILE_BEGIN,
    [VMT_EVENT_COMPILE_END] = VMT_COMPILE_END,
    [VMT_EVENT_GC_BEGIN] = VMT_GC_BEGIN,
    [VMT_EVENT_GC_END] = VMT_GC_END,
    [VMT_EVENT_PHASE_BEGIN] = VMT_PHASE_BEGIN,
    [VMT_EVENT_PHASE_END] = VMT_PHASE_END,
    [VMT_EVENT_ALLOC] = VMT_ALLOC,
    [VMT_EVENT_FREE] = VMT_FREE,
    [VMT_EVENT_MOVE] = VMT_MOVE,
    [VMT_EVENT_TASK_SCHEDULE] = VMT_TASK_SCHEDULE,
    [VMT_EVENT_TASK_CANCEL] = VMT_TASK_CANCEL,
    [VMT_EVENT_TASK_BEGIN] = VMT_TASK_BEGIN,
    [VMT_EVENT_TASK_JOIN] = VMT_TASK_JOIN,
    [VMT_EVENT_TASK_END] = VMT_TASK_END,
    [VMT_EVENT_MARK] = VMT_MARK,
    [VMT_EVENT_COUNTER] = VMT_COUNTER,
    [VMT_EVENT_CODE_LOAD] = VMT_CODE_LOAD,
    [VMT_EVENT_CODE_UNLOAD] = VMT_CODE_UNLOAD,
};

/* A record's fields are its probe's arguments from arg2 on, and then what only a recorder knows. */
static void put_probe(struct vmt_session *session, struct vmt_attached_context *context,
                      const struct vmt_received *received)
{
    const struct vmt_event *event = received->event;
    struct vmt_record record = {record_types[event->type], .time = event->time};
    const char *signature = vmt_signature(record.type);
    uint64_t mean = session->options.tracer.alloc_bytes;
    for (size_t field = 0; signature[field] && field + 2 < VMT_EVENT_ARGUMENTS; field++) {
        if (signature[field] == 'n')
            record.as.at[field].name.text = received->text[0];
        else
            record.as.at[field].number = event->argument[field + 2];
    }
    if (record.type == VMT_MARK) {
        record.text = received->text[1];
        record.count = vmt_text_length(record.text);
    } else if (record.type == VMT_ALLOC) {
        record.as.object.weight =
            mean > 1 && mean > record.as.object.bytes ? mean : record.as.object.bytes;
    }
    if (context->shown || (record.type != VMT_GC_BEGIN && record.type != VMT_ALLOC &&
                           record.type != VMT_TASK_SCHEDULE && record.type != VMT_MARK)) {
        vmt_session_put(context, &record, NULL);
    } else {
        struct vmt_stack stack = vmt_sampled_stack(session, received);
        vmt_session_put(context, &record, &stack);
    }
}

void vmt_session_probe(struct vmt_session *session, const struct vmt_received *received)
{
    const struct vmt_event *event = received->event;
    uint64_t id = event->argument[0];
    if (session->shed >> event->type & 1) {
        session->totals.dropped_events++;
        return;
    }
    if (!id && event->type != VMT_EVENT_COUNTER) {
        vmt_session_drop(session, "a probe named no context");
        return;
    }
    session->traps[event->type]++;
    if (event->type == VMT_EVENT_CONTEXT_NEW) {
        vmt_session_end_context(session, id, event->time);
        vmt_session_add_context(session, id, received->text[0]);
        return;
    }
    struct vmt_attached_context *context = vmt_session_context(session, id);
    if (!context)
        return;
    if (record_types[event->type])
        put_probe(session, context, received);
    if (context->shown)
        vmt_traced_event(session, context, received);
    if (event->type == VMT_EVENT_CONTEXT_FREE)
        vmt_session_end_context(session, id, event->time);
}

void vmt_session_forget(struct vmt_session *session)
{
    for (size_t at = 0; at < session->os_threads.count; at++)
        vmt_traced_end(session, session->os_threads.at[at].item, 0);
    for (size_t at = 0; at < session->contexts.count; at++) {
        struct vmt_attached_context *each = session->contexts.at[at].item;
        if (each->rebuild)
            vmt_rebuild_forget(each->rebuild);
        if (each->stream)
            vmt_stream_lose(each->stream, 0);
    }
}
