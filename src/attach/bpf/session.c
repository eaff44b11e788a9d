#include "attach/bpf/session.h"

static void end_os_thread(struct vmt_session *session, const struct vmt_event *event)
{
    struct vmt_attached_thread *os_thread = vmt_session_os_thread(session, event->os_thread);
    if (!os_thread)
        return;
    vmt_traced_end(session, os_thread, event->time);
    vmt_session_delete_os_thread(session, os_thread);
    struct vmt_attached_context *context = vmt_session_find_context(session, event->os_thread);
    if (context && context->python_depth)
        vmt_session_end_context(session, context->id, event->time);
}

static void define_label(struct vmt_session *session, const struct vmt_received *received)
{
    const uint64_t *argument = received->event->argument;
    const char *text = received->text[0];
    bool placed = argument[2] == strlen(text) + strlen(received->text[1]) + 2;
    bool has_head = argument[1] <= VMT_KIND_COMPILE && argument[2] == strlen(text);
    enum vmt_kind kind = has_head ? (enum vmt_kind)argument[1] : VMT_KIND_FUNCTION;
    vmt_labels_define(
        &session->labels, argument[0],
        vmt_labels_copy_at(&session->labels, kind, text, placed ? received->text[1] : ""));
}

static void receive(void *data, const struct vmt_received *received)
{
    struct vmt_session *session = data;
    const struct vmt_event *event = received->event;
    if (session->totals.replaced)
        return;
    if (event->type >= VMT_EVENT_SAMPLE && event->type <= VMT_EVENT_ON_CPU) {
        vmt_sampled_event(session, received);
        return;
    }
    if (event->lost > session->lost_events) {
        session->lost_events = event->lost;
        vmt_session_forget(session);
    }
    if (event->type < VMT_EVENT_PUBLISH)
        vmt_session_probe(session, received);
    else if (event->type == VMT_EVENT_PUBLISH)
        vmt_sampled_event(session, received);
    else if (event->type <= VMT_EVENT_PYTHON_GC_DONE)
        vmt_python_event(session, received);
    else if (event->type == VMT_EVENT_LABEL_TEXT)
        define_label(session, received);
    else
        end_os_thread(session, event);
    session->totals.replaced = event->type == VMT_EVENT_EXEC;
}

bool vmt_session_read(struct vmt_session *session)
{
    bool more = vmt_tracer_read(session->tracer, receive, session);
    if (vmt_labels_age(&session->labels))
        vmt_tracer_resend_labels(session->tracer);
    return more;
}

static void count_losses(struct vmt_session *session, struct vmt_spool *spool)
{
    struct vmt_session_totals totals = vmt_session_totals(session);
    spool->dropped_events += totals.dropped_events - session->spooled.dropped_events;
    spool->dropped_samples += totals.dropped_samples - session->spooled.dropped_samples;
    spool->cut_stacks += totals.cut_stacks - session->spooled.cut_stacks;
    session->spooled = totals;
}

void vmt_session_catch_up(struct vmt_session *session, uint64_t now, bool last)
{
    /* No later event may come to tell of a loss, and the time since then is nobody's. */
    struct vmt_tallies tallies = vmt_tracer_tallies(session->tracer);
    if (last && tallies.lost_events > session->lost_events)
        vmt_session_forget(session);
    for (size_t at = 0; at < session->os_threads.count; at++) {
        struct vmt_attached_thread *each = session->os_threads.at[at].item;
        if (tallies.lost_samples == session->lost_samples)
            vmt_sampled_catch_up(session, each, now);
        if (last)
            vmt_traced_end(session, each, now);
    }
    if (last && session->labels.refused)
        vmt_session_drop(session, "the process made more labels than vmtap can hold");
    count_losses(session, session->options.spool);
}

struct vmt_session_totals vmt_session_totals(const struct vmt_session *session)
{
    struct vmt_session_totals totals = session->totals;
    struct vmt_tallies tallies = vmt_tracer_tallies(session->tracer);
    totals.dropped_events += tallies.lost_events + session->labels.refused;
    totals.dropped_samples += tallies.lost_samples;
    return totals;
}

struct vmt_session *vmt_session_new(struct vmt_tracer *tracer,
                                    const struct vmt_session_options *options)
{
    struct vmt_session *session = vmt_allocate(1, sizeof *session);
    session->tracer = tracer;
    session->options = *options;
    return session;
}

void vmt_session_free(struct vmt_session *session)
{
    if (!session)
        return;
    while (session->contexts.count)
        vmt_session_delete_context(session, session->contexts.at->item);
    while (session->os_threads.count)
        vmt_session_delete_os_thread(session, session->os_threads.at->item);
    vmt_index_clear(&session->contexts);
    vmt_index_clear(&session->os_threads);
    vmt_stream_close(session->notes);
    vmt_interner_clear(&session->causes);
    vmt_labels_clear(&session->labels);
    free(session);
}
