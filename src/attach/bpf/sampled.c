/*
 * Turns timer samples and scheduler events into samples of time on the CPU and time waiting.
 *
 * A timer sample weighs its thread's time on the CPU since the last one. Waits are measured, and
 * short ones add up until they fill an interval; that sample goes to the wait that filled it.
 */
#include "attach/bpf/state.h"

struct vmt_stack vmt_sampled_stack(struct vmt_session *session, const struct vmt_received *received)
{
    const struct vmt_event *event = received->event;
    size_t depth = 0;
    if (event->flags & VMT_EVENT_INCOMPLETE)
        session->stack[depth++] = vmtap_label_unknown();
    for (size_t at = 0; at < event->depth; at++)
        session->stack[depth++] = vmt_session_label(session, received->keys[at]);
    if (event->flags & VMT_EVENT_CUT)
        session->stack[depth++] = vmt_cut.text;
    return (struct vmt_stack){session->stack, depth};
}

static void put_sample(struct vmt_session *session, const struct vmt_attached_thread *os_thread,
                       const struct vmt_stack *stack, uint64_t weight, uint64_t wait)
{
    struct vmt_record record = {VMT_SAMPLE, .time = os_thread->since, .as.sample = {weight, wait}};
    struct vmt_attached_context *context = vmt_session_context(session, os_thread->context);
    if (!context)
        return;
    session->totals.cut_stacks += stack->depth && stack->labels[stack->depth - 1] == vmt_cut.text;
    vmt_session_run(context, record.time - weight, os_thread->id);
    vmt_session_thread(context, record.time - weight, os_thread->thread);
    vmt_session_put(context, &record, stack);
}

static void pass_time(struct vmt_attached_thread *os_thread, uint64_t now)
{
    if (now <= os_thread->since)
        return;
    if (os_thread->since && !os_thread->waiting)
        os_thread->owed_cpu += now - os_thread->since;
    else if (os_thread->since && os_thread->context)
        os_thread->owed_wait += now - os_thread->since;
    os_thread->since = now;
}

void vmt_sampled_catch_up(struct vmt_session *session, struct vmt_attached_thread *os_thread,
                          uint64_t now)
{
    if (!os_thread->waiting)
        return;
    pass_time(os_thread, now);
    if (!os_thread->context || os_thread->owed_wait < session->options.tracer.interval)
        return;
    put_sample(session, os_thread,
               &(struct vmt_stack){os_thread->labels.at, os_thread->labels.count},
               os_thread->owed_wait, os_thread->owed_wait);
    os_thread->owed_wait = 0;
}

/* The time around a lost sample is given to nobody. */
static void forget_time(struct vmt_session *session)
{
    for (size_t at = 0; at < session->os_threads.count; at++) {
        struct vmt_attached_thread *each = session->os_threads.at[at].item;
        each->since = each->owed_cpu = each->owed_wait = 0;
        each->waiting = false;
    }
}

void vmt_sampled_event(struct vmt_session *session, const struct vmt_received *received)
{
    const struct vmt_event *event = received->event;
    struct vmt_attached_thread *os_thread = vmt_session_os_thread(session, event->os_thread);
    session->totals.reached_site = true;
    if (event->type != VMT_EVENT_PUBLISH && event->lost > session->lost_samples) {
        session->lost_samples = event->lost;
        forget_time(session);
    }
    if (!os_thread)
        return;
    vmt_sampled_catch_up(session, os_thread, event->time);
    pass_time(os_thread, event->time);
    os_thread->waiting = false;
    if (event->type != VMT_EVENT_SAMPLE && event->type != VMT_EVENT_OFF_CPU)
        return;
    struct vmt_stack stack = vmt_sampled_stack(session, received);
    os_thread->context = event->argument[0];
    os_thread->thread = event->argument[1];
    if (event->type == VMT_EVENT_OFF_CPU) {
        os_thread->waiting = true;
        os_thread->labels.count = 0;
        VMT_EXTEND(os_thread->labels, stack.depth);
        memcpy(os_thread->labels.at, stack.labels, stack.depth * sizeof(const char *));
        return;
    }
    if (os_thread->context && os_thread->owed_cpu)
        put_sample(session, os_thread, &stack, os_thread->owed_cpu, 0);
    os_thread->owed_cpu = 0;
}
