/* Turns the probes of a trace into stacks, and gives each OS thread's time to its innermost
 * context. */
#include "attach/bpf/state.h"

static void set_running(struct vmt_session *session, const struct vmt_attached_thread *os_thread,
                        uint64_t time, bool running)
{
    struct vmt_attached_context *context =
        os_thread->nesting ? vmt_session_find_context(
                                 session, os_thread->executions[os_thread->nesting - 1].context)
                           : NULL;
    if (context && (running || context->os_thread == os_thread->id))
        vmt_session_run(context, time, running ? os_thread->id : 0);
}

void vmt_traced_end(struct vmt_session *session, struct vmt_attached_thread *os_thread,
                    uint64_t now)
{
    set_running(session, os_thread, now, false);
    os_thread->nesting = 0;
}

static void begin_execution(struct vmt_session *session, struct vmt_attached_thread *os_thread,
                            uint64_t context, uint64_t time)
{
    if (os_thread->nesting && os_thread->executions[os_thread->nesting - 1].context == context) {
        os_thread->executions[os_thread->nesting - 1].count++;
    } else {
        if (!os_thread->executions)
            os_thread->executions =
                vmt_allocate(VMT_SESSION_NESTING, sizeof *os_thread->executions);
        if (os_thread->nesting == VMT_SESSION_NESTING) {
            vmt_session_drop(session, "more than 256 contexts nested on one OS thread");
            vmt_traced_end(session, os_thread, time);
            return;
        }
        set_running(session, os_thread, time, false);
        os_thread->executions[os_thread->nesting++] = (struct vmt_attached_execution){context, 1};
    }
    set_running(session, os_thread, time, true);
}

/* Ends `count` executions of `context`, and any inside them. Returns false if it has none here. */
static bool end_execution(struct vmt_session *session, struct vmt_attached_thread *os_thread,
                          uint64_t context, uint64_t time, uint64_t count)
{
    size_t place = os_thread->nesting;
    while (place && os_thread->executions[place - 1].context != context)
        place--;
    if (!place)
        return false;
    struct vmt_attached_execution *execution = &os_thread->executions[place - 1];
    execution->count -= count < execution->count ? count : execution->count;
    place -= execution->count == 0;
    if (place != os_thread->nesting)
        set_running(session, os_thread, time, false);
    os_thread->nesting = place;
    set_running(session, os_thread, time, true);
    return true;
}

static void follow_executions(struct vmt_session *session, uint64_t context,
                              const struct vmt_event *event)
{
    struct vmt_attached_thread *os_thread = vmt_session_os_thread(session, event->os_thread);
    if (!os_thread)
        return;
    if (event->type == VMT_EVENT_EXECUTE_END)
        end_execution(session, os_thread, context, event->time, 1);
    else if (event->type == VMT_EVENT_CONTEXT_FREE)
        end_execution(session, os_thread, context, event->time, UINT64_MAX);
    /* A call proves an execution, though it may have begun before the session. */
    else if (event->type == VMT_EVENT_EXECUTE_BEGIN ||
             !end_execution(session, os_thread, context, event->time, 0))
        begin_execution(session, os_thread, context, event->time);
}

/* Brings the stream's stack up to date, in the short forms where they do. */
static void show(struct vmt_attached_context *context, uint64_t time, bool call)
{
    struct vmt_shown *shown = context->shown;
    struct vmt_stream *stream = context->stream;
    size_t depth = shown->depth;
    bool written;
    /* A call's own frame is not shown before the call is counted. */
    shown->depth -= call;
    vmt_session_thread(context, time, shown->thread);
    shown->depth = depth;
    if (time < context->time)
        time = context->time;
    if (call)
        written = shown->unchanged + 1 >= depth && stream->depth + 1 == depth &&
                  vmt_stream_call(stream, time, shown->labels[depth - 1]);
    else
        written = shown->unchanged == depth &&
                  (stream->depth == depth ||
                   (stream->depth == depth + 1 && vmt_stream_return(stream, time)));
    shown->unchanged = depth;
    context->time = time;
    if (!written)
        vmt_session_put(context, &(struct vmt_record){call ? VMT_CALL : VMT_STACK, .time = time},
                        NULL);
}

static const char *phase_label(struct vmt_session *session, const char *phase)
{
    struct vmt_label label;
    vmt_label_phase(&label, phase);
    return vmt_labels_copy(&session->labels, VMT_KIND_GC, label.text);
}

static enum vmt_imbalance rebuild_stack(struct vmt_session *session, struct vmt_rebuild *rebuild,
                                        const struct vmt_received *received)
{
    const uint64_t *argument = received->event->argument;
    switch (received->event->type) {
    case VMT_EVENT_ENTRY:
        return vmt_rebuild_entry(rebuild, argument[1], argument[2], argument[3],
                                 vmt_session_label(session, argument[4]));
    case VMT_EVENT_RETURN:
        return vmt_rebuild_return(rebuild, argument[1], argument[2], argument[3]);
    case VMT_EVENT_UNWIND:
        return vmt_rebuild_unwind(rebuild, argument[1], argument[2]);
    case VMT_EVENT_FRAME:
        return vmt_rebuild_replay(rebuild, argument[1], argument[2], argument[3],
                                  vmt_session_label(session, argument[4]));
    case VMT_EVENT_SWITCH:
        return vmt_rebuild_switch(rebuild, argument[1], argument[2], argument[3]);
    case VMT_EVENT_THREAD_FREE:
        vmt_rebuild_thread_free(rebuild, argument[1]);
        return VMT_BALANCED;
    case VMT_EVENT_GC_BEGIN:
        return vmt_rebuild_enter(rebuild, vmt_gc.text);
    case VMT_EVENT_GC_END:
        return vmt_rebuild_leave(rebuild, vmt_gc.text);
    case VMT_EVENT_COMPILE_BEGIN:
        return vmt_rebuild_enter(rebuild, vmt_compile.text);
    case VMT_EVENT_COMPILE_END:
        return vmt_rebuild_leave(rebuild, vmt_compile.text);
    case VMT_EVENT_PHASE_BEGIN:
        return argument[4] ? VMT_BALANCED
                           : vmt_rebuild_enter(rebuild, phase_label(session, received->text[0]));
    case VMT_EVENT_PHASE_END:
        return argument[4] ? VMT_BALANCED
                           : vmt_rebuild_leave(rebuild, phase_label(session, received->text[0]));
    default:
        return VMT_BALANCED;
    }
}

void vmt_traced_event(struct vmt_session *session, struct vmt_attached_context *context,
                      const struct vmt_received *received)
{
    const struct vmt_event *event = received->event;
    bool call = event->type == VMT_EVENT_ENTRY;
    bool executes = call || event->type == VMT_EVENT_RETURN || event->type == VMT_EVENT_FRAME;
    if ((executes && context->os_thread != event->os_thread) ||
        (event->type >= VMT_EVENT_CONTEXT_FREE && event->type <= VMT_EVENT_EXECUTE_END))
        follow_executions(session, context->id, event);
    session->totals.reached_site |= executes;
    if (rebuild_stack(session, context->rebuild, received) == VMT_NO_ROOM)
        vmt_session_drop(session, "more frames were live than vmtap can hold");
    session->totals.cut_stacks += call && context->shown->frames > VMT_REBUILD_SHOWN;
    show(context, event->time, call);
}
