#include "attach/bpf/state.h"

#include "base/text.h"

void vmt_session_drop(struct vmt_session *session, const char *cause)
{
    size_t known = session->causes.texts.count;
    session->totals.dropped_events++;
    if (vmt_intern(&session->causes, cause, strlen(cause)) < known)
        return;
    if (!session->notes)
        session->notes = vmt_must(vmt_stream_open(session->options.spool, 0, NULL));
    char *text = vmt_format("dropped events: %s", cause);
    struct vmt_record note = {VMT_NOTE, .time = vmt_tracer_now(), .text = text,
                              .count = strlen(text)};
    vmt_stream_put(session->notes, &note, NULL);
    free(text);
}

struct vmt_attached_context *vmt_session_find_context(struct vmt_session *session, uint64_t id)
{
    struct vmt_attached_context *context = session->last_context;
    if (!context || context->id != id)
        context = vmt_index_get(&session->contexts, id);
    return session->last_context = context;
}

struct vmt_attached_context *vmt_session_add_context(struct vmt_session *session, uint64_t id,
                                                     const char *name)
{
    if (session->contexts.count == VMT_SESSION_CONTEXTS) {
        vmt_session_drop(session, "more than 4,096 contexts were alive");
        return NULL;
    }
    struct vmt_attached_context *context = vmt_index_add(&session->contexts, id, sizeof *context);
    const char *copy =
        vmt_labels_copy(&session->labels, VMT_KIND_TEXT, name ? name : session->options.engine);
    context->id = id;
    context->stream = vmt_must(vmt_stream_open(session->options.spool, id, id ? copy : NULL));
    if (session->options.tracer.trace && id) {
        context->rebuild = vmt_must(vmt_rebuild_new(!name));
        context->shown = vmt_rebuild_shown(context->rebuild);
    }
    return context;
}

struct vmt_attached_context *vmt_session_context(struct vmt_session *session, uint64_t id)
{
    struct vmt_attached_context *context = vmt_session_find_context(session, id);
    return context ? context : vmt_session_add_context(session, id, NULL);
}

void vmt_session_delete_context(struct vmt_session *session, struct vmt_attached_context *context)
{
    session->last_context = NULL;
    vmt_stream_close(context->stream);
    vmt_rebuild_free(context->rebuild);
    vmt_index_remove(&session->contexts, context->id);
}

void vmt_session_end_context(struct vmt_session *session, uint64_t id, uint64_t time)
{
    struct vmt_attached_context *context = vmt_session_find_context(session, id);
    if (!context || !id)
        return;
    vmt_session_run(context, time, 0);
    vmt_session_put(context, &(struct vmt_record){VMT_CONTEXT_FREE, .time = time}, NULL);
    vmt_session_delete_context(session, context);
}

struct vmt_attached_thread *vmt_session_os_thread(struct vmt_session *session, uint64_t id)
{
    struct vmt_attached_thread *os_thread = vmt_index_get(&session->os_threads, id);
    if (!os_thread && session->os_threads.count < VMT_SESSION_OS_THREADS) {
        os_thread = vmt_index_add(&session->os_threads, id, sizeof *os_thread);
        os_thread->id = id;
    }
    if (!os_thread)
        vmt_session_drop(session, "more than 16,384 OS threads were alive");
    return os_thread;
}

void vmt_session_delete_os_thread(struct vmt_session *session,
                                  struct vmt_attached_thread *os_thread)
{
    free(os_thread->labels.at);
    free(os_thread->executions);
    vmt_index_remove(&session->os_threads, os_thread->id);
}

const char *vmt_session_label(const struct vmt_session *session, uint64_t key)
{
    const char *label = vmt_labels_find(&session->labels, key);
    return label ? label : vmtap_label_unknown();
}

void vmt_session_put(struct vmt_attached_context *context, struct vmt_record *record,
                     const struct vmt_stack *stack)
{
    struct vmt_stack shown;
    if (context->shown) {
        shown = (struct vmt_stack){context->shown->labels, context->shown->depth};
        context->shown->unchanged = shown.depth;
        stack = &shown;
    }
    if (record->time < context->time)
        record->time = context->time;
    context->time = record->time;
    vmt_stream_put(context->stream, record, stack);
}

void vmt_session_run(struct vmt_attached_context *context, uint64_t time, uint64_t os_thread)
{
    if (context->os_thread == os_thread)
        return;
    struct vmt_record record = {
        VMT_RUN, .time = time,
        .as.run = {os_thread != 0, os_thread ? os_thread : context->os_thread}};
    context->os_thread = os_thread;
    vmt_session_put(context, &record, NULL);
}

void vmt_session_thread(struct vmt_attached_context *context, uint64_t time, uint64_t thread)
{
    if (context->thread == thread)
        return;
    context->thread = thread;
    vmt_session_put(context, &(struct vmt_record){VMT_THREAD, .time = time, .as.thread = {thread}},
                    NULL);
}
