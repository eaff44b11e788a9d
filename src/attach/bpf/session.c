/*
 * Keeps the contexts and OS threads of a session, and translates the probes that both modes share.
 */
#include "attach/bpf/state.h"

#include <stdlib.h>

struct vmt_attached_context *vmt_session_find_context(struct vmt_session *session, uint64_t id)
{
    struct vmt_attached_context *context = session->last_context;
    if (!context || context->id != id)
        HASH_FIND(hh, session->contexts, &id, sizeof id, context);
    return session->last_context = context;
}

static void free_context(struct vmt_attached_context *context)
{
    vmt_stream_close(context->stream);
    vmt_rebuild_free(context->rebuild);
    free(context);
}

/* `name` is NULL for a context that began before the session. Id 0 stands for the process. */
static struct vmt_attached_context *add_context(struct vmt_session *session, uint64_t id,
                                                const char *name)
{
    struct vmt_spool *spool = session->options.spool;
    bool rebuilds = session->options.tracer.trace && id;
    struct vmt_attached_context *context =
        HASH_COUNT(session->contexts) < VMT_SESSION_CONTEXTS ? calloc(1, sizeof *context) : NULL;
    if (context) {
        const char *copy =
            vmt_labels_copy(&session->labels, VMT_KIND_TEXT, name ? name : session->options.engine);
        context->id = id;
        context->stream = spool ? vmt_stream_open(spool, id, id ? copy : NULL) : NULL;
        context->rebuild = rebuilds ? vmt_rebuild_new(!name) : NULL;
        context->shown = context->rebuild ? vmt_rebuild_shown(context->rebuild) : NULL;
        if ((!spool || context->stream) && (!rebuilds || context->rebuild))
            HASH_ADD(hh, session->contexts, id, sizeof id, context);
        if (context->hh.tbl)
            return context;
        free_context(context);
    }
    session->totals.dropped_events++;
    return NULL;
}

struct vmt_attached_context *vmt_session_context(struct vmt_session *session, uint64_t id)
{
    struct vmt_attached_context *context = vmt_session_find_context(session, id);
    return context ? context : add_context(session, id, NULL);
}

static void delete_context(struct vmt_session *session, struct vmt_attached_context *context)
{
    HASH_DEL(session->contexts, context); /* NOLINT(clang-analyzer-*): uthash */
    session->last_context = NULL;
    free_context(context);
}

static void end_context(struct vmt_session *session, uint64_t id, uint64_t time)
{
    struct vmt_attached_context *context = vmt_session_find_context(session, id);
    if (!context || !id)
        return;
    vmt_session_run(session, context, time, 0);
    vmt_session_put(session, context, &(struct vmt_record){VMT_CONTEXT_FREE, .time = time}, NULL);
    delete_context(session, context);
}

struct vmt_os_thread *vmt_session_os_thread(struct vmt_session *session, uint64_t id)
{
    struct vmt_os_thread *os_thread;
    HASH_FIND(hh, session->os_threads, &id, sizeof id, os_thread);
    if (os_thread)
        return os_thread;
    if (HASH_COUNT(session->os_threads) < VMT_SESSION_OS_THREADS &&
        (os_thread = calloc(1, sizeof *os_thread))) {
        os_thread->id = id;
        HASH_ADD(hh, session->os_threads, id, sizeof id, os_thread);
        if (os_thread->hh.tbl)
            return os_thread;
        free(os_thread);
    }
    session->totals.dropped_events++;
    return NULL;
}

static void delete_os_thread(struct vmt_session *session, struct vmt_os_thread *os_thread)
{
    HASH_DEL(session->os_threads, os_thread); /* NOLINT(clang-analyzer-*): uthash */
    free(os_thread->labels);
    free(os_thread->executions);
    free(os_thread);
}

const char *vmt_session_label(const struct vmt_session *session, uint64_t key)
{
    const char *label = vmt_labels_find(&session->labels, key);
    return label ? label : vmtap_label_unknown();
}

void vmt_session_put(struct vmt_session *session, struct vmt_attached_context *context,
                     struct vmt_record *record, const struct vmt_stack *stack)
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
    if (context->stream)
        vmt_stream_put(context->stream, record, stack);
    else
        session->options.watcher(session->options.data, context->id, record, stack);
}

void vmt_session_run(struct vmt_session *session, struct vmt_attached_context *context,
                     uint64_t time, uint64_t os_thread)
{
    if (context->os_thread == os_thread)
        return;
    struct vmt_record record = {
        VMT_RUN, .time = time,
        .as.run = {os_thread != 0, os_thread ? os_thread : context->os_thread}};
    context->os_thread = os_thread;
    vmt_session_put(session, context, &record, NULL);
}

void vmt_session_thread(struct vmt_session *session, struct vmt_attached_context *context,
                        uint64_t time, uint64_t thread)
{
    if (context->thread == thread)
        return;
    context->thread = thread;
    vmt_session_put(session, context,
                    &(struct vmt_record){VMT_THREAD, .time = time, .as.thread = {thread}}, NULL);
}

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
        vmt_session_put(session, context, &record, NULL);
    } else {
        struct vmt_stack stack = vmt_sampled_stack(session, received);
        vmt_session_put(session, context, &record, &stack);
    }
}

void vmt_session_probe(struct vmt_session *session, const struct vmt_received *received)
{
    const struct vmt_event *event = received->event;
    uint64_t id = event->argument[0];
    if ((!id && event->type != VMT_EVENT_COUNTER) || session->shed >> event->type & 1) {
        session->totals.dropped_events++;
        return;
    }
    session->traps[event->type]++;
    if (event->type == VMT_EVENT_CONTEXT_NEW) {
        end_context(session, id, event->time);
        add_context(session, id, received->text[0]);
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
        end_context(session, id, event->time);
}

void vmt_session_forget(struct vmt_session *session)
{
    for (struct vmt_os_thread *each = session->os_threads; each; each = each->hh.next)
        vmt_traced_settle(session, each, 0);
    for (struct vmt_attached_context *each = session->contexts; each; each = each->hh.next) {
        if (each->rebuild)
            vmt_rebuild_forget(each->rebuild);
        if (each->stream)
            vmt_stream_lose(each->stream, 0);
    }
}

static void end_os_thread(struct vmt_session *session, const struct vmt_event *event)
{
    struct vmt_os_thread *os_thread = vmt_session_os_thread(session, event->os_thread);
    if (!os_thread)
        return;
    vmt_traced_settle(session, os_thread, event->time);
    delete_os_thread(session, os_thread);
    struct vmt_attached_context *context = vmt_session_find_context(session, event->os_thread);
    if (context && context->python_depth)
        end_context(session, context->id, event->time);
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

void vmt_session_settle(struct vmt_session *session, uint64_t now, bool last)
{
    /* No later event may come to tell of a loss, and the time since then is nobody's. */
    struct vmt_tallies tallies = vmt_tracer_tallies(session->tracer);
    if (last && tallies.lost_events > session->lost_events)
        vmt_session_forget(session);
    for (struct vmt_os_thread *each = session->os_threads; each; each = each->hh.next) {
        if (tallies.lost_samples == session->lost_samples)
            vmt_sampled_settle(session, each, now);
        if (last)
            vmt_traced_settle(session, each, now);
    }
    if (session->options.spool)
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
    struct vmt_session *session = calloc(1, sizeof *session);
    if (session) {
        session->tracer = tracer;
        session->options = *options;
    }
    return session;
}

void vmt_session_free(struct vmt_session *session)
{
    if (!session)
        return;
    while (session->contexts)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): uthash */
        delete_context(session, session->contexts);
    while (session->os_threads)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): uthash */
        delete_os_thread(session, session->os_threads);
    vmt_labels_clear(&session->labels);
    free(session);
}
