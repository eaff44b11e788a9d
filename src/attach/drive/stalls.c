#include "attach/drive/stalls.h"

#include "attach/drive/mirror.h"
#include "attach/process.h"
#include "attach/stacks.h"
#include "base/clock.h"
#include "base/message.h"
#include "format/stream.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <vmtap/context.h>

#define MILLISECOND UINT64_C(1000000)
#define LOOK_PERIOD (100 * MILLISECOND)
/* A stack is read after this long: for a watcher soon, and else only in case the process is killed.
 */
#define OVERDUE (50 * MILLISECOND)
#define LONG_OVERDUE (500 * MILLISECOND)
/* Over less than this, the kernel's count of CPU time says too little. */
#define MEASURABLE (40 * MILLISECOND)

enum { MOST_STALLS = 4096, MOST_LOOKING = 20 /* a look takes at most this part of the time */ };

struct stall {
    struct vmt_found_context context;
    uint64_t seen_in;       /* the number of the last look that found the context */
    uint64_t mark;          /* its last answer; 0 while it is not stalled */
    uint64_t written;       /* samples reach up to here */
    uint32_t stream_number; /* of its own stream, or 0 */
    struct usage {
        uint64_t time, cpu;
    } before, latest;
    pid_t thread;
    bool sleeps, was_read;
    VMT_ARRAY(struct vmt_label) labels; /* outermost first; none if the stack is not known */
    char name[64];
    struct vmt_stream *stream;
};

/* The time up to which the context has answered, or 0 if no time is its own just now. */
static uint64_t mark_of(const struct vmt_stalls *stalls, const struct vmt_reply *reply,
                        uint64_t context, uint32_t *stream_number)
{
    const struct vmt_space *space = stalls->lease->space;
    uint64_t state, stream, mark;
    uint8_t running;
    if (!reply)
        return stalls->lease->since;
    if (!vmt_space_read(space, &state, context + offsetof(struct vmtap_context, state_),
                        sizeof state) ||
        !vmt_space_read(space, &running, state + reply->running_at, sizeof running) || !running ||
        !vmt_space_read(space, &mark, state + reply->sampled_at, sizeof mark))
        return 0;
    if (!vmt_space_read(space, &stream, state + reply->stream_at, sizeof stream) ||
        !vmt_space_read(space, stream_number, stream + reply->number_at, sizeof *stream_number))
        *stream_number = 0;
    return mark > stalls->lease->since ? mark : stalls->lease->since;
}

static void measure(const struct vmt_stalls *stalls, struct stall *stall)
{
    pid_t pid = stalls->target->pid;
    int clock = vmt_thread_clock(pid, stall->thread);
    stall->latest = (struct usage){vmt_lease_now(stalls->lease), vmt_thread_cpu_time(clock)};
    stall->sleeps = vmt_thread_sleeps(pid, stall->thread);
    if (!stall->before.time)
        stall->before = stall->latest;
    if (clock >= 0)
        close(clock);
}

static void note_context(struct vmt_stalls *stalls, const struct vmt_reply *reply,
                         const struct vmt_found_context *context, uint64_t fresh)
{
    struct stall *stall = vmt_index_get(&stalls->contexts, context->address);
    uint32_t number = 0;
    uint64_t mark = context->executing && !context->forbidden
                        ? mark_of(stalls, reply, context->address, &number)
                        : 0;
    mark = mark < fresh ? mark : 0;
    if (!stall && mark && stalls->contexts.count < MOST_STALLS)
        stall = vmt_index_add(&stalls->contexts, context->address, sizeof *stall);
    if (!stall)
        return;
    stall->context = *context;
    stall->seen_in = stalls->looks;
    stall->stream_number = number;
    if (mark && mark != stall->mark) {
        stall->thread = vmt_process_thread(stalls->target->pid, context->os_thread);
        stall->before.time = stall->labels.count = 0;
        stall->was_read = false;
    }
    stall->mark = mark;
    if (mark)
        measure(stalls, stall);
}

static void forget(struct vmt_stalls *stalls, struct stall *stall)
{
    vmt_stream_close(stall->stream);
    free(stall->labels.at);
    vmt_index_remove(&stalls->contexts, stall->context.address);
}

static void keep_stack(struct vmt_stalls *stalls, struct stall *stall,
                       const struct vmt_seen_stack *seen)
{
    snprintf(stall->name, sizeof stall->name, "%s", seen->name ? seen->name : "");
    stall->labels.count = 0;
    if (seen->sight == VMT_SEEN_NOTHING && !stalls->explained) {
        vmt_note("process %d answers no tick, and its stack cannot be read: %s",
                 (int)stalls->target->pid, seen->why);
        stalls->explained = true;
    }
    if (seen->sight == VMT_SEEN_CUT)
        *VMT_APPEND(stall->labels) = vmt_cut;
    else if (seen->sight != VMT_SEEN_WHOLE)
        return;
    for (size_t at = seen->frames.count; at-- > 0;) {
        const struct vmtap_label_head_ *head = vmt_label_head(seen->frames.at[at].label);
        memcpy(VMT_APPEND(stall->labels), head, sizeof *head + head->length + 1);
    }
}

/* A stack holds for the whole stall only if the context has still not answered after the reading.
 */
static void read_stacks(struct vmt_stalls *stalls, const struct vmt_reply *reply, uint64_t overdue)
{
    vmt_found_contexts wanted = {0};
    struct vmt_seen seen = {0};
    struct vmt_mail mail;
    for (size_t at = 0; at < stalls->contexts.count; at++) {
        const struct stall *stall = stalls->contexts.at[at].item;
        if (stall->mark && stall->mark < overdue && !stall->was_read)
            *VMT_APPEND(wanted) = stall->context;
    }
    if (wanted.count)
        vmt_read_stacks(stalls->lease->space, wanted.at, wanted.count, NULL, &seen);
    bool woke = !reply && (!vmt_mail_read(stalls->lease->space, stalls->lease->mailbox, &mail) ||
                           mail.reply.token == stalls->lease->token);
    for (size_t at = 0; at < seen.stacks.count; at++) {
        struct stall *stall = vmt_index_get(&stalls->contexts, seen.stacks.at[at].context);
        if (woke ||
            mark_of(stalls, reply, stall->context.address, &stall->stream_number) != stall->mark)
            stall->mark = 0;
        else if (stall->was_read) /* it has several threads, and the time is only one's */
            stall->labels.count = 0;
        else
            keep_stack(stalls, stall, &seen.stacks.at[at]);
        stall->was_read = true;
    }
    vmt_seen_clear(&seen);
    free(wanted.at);
}

static uint64_t waiting_in(const struct stall *stall, uint64_t weight)
{
    uint64_t span = stall->latest.time - stall->before.time;
    uint64_t cpu = stall->latest.cpu - stall->before.cpu;
    if (span < MEASURABLE || !stall->latest.cpu)
        return stall->sleeps ? weight : 0;
    return cpu < span ? (uint64_t)((double)weight * (double)(span - cpu) / (double)span) : 0;
}

static void put_sample(struct stall *stall, uint64_t from, uint64_t time, bool known)
{
    const char *labels[VMT_MAX_DEPTH] = {vmt_not_sampled.text};
    size_t depth = known && stall->labels.count ? stall->labels.count : 1;
    for (size_t at = 0; known && at < stall->labels.count; at++)
        labels[at] = stall->labels.at[at].text;
    struct vmt_record sample = {VMT_SAMPLE, .time = time,
                                .as.sample = {time - from, waiting_in(stall, time - from)}};
    vmt_stream_put(stall->stream, &sample, &(struct vmt_stack){labels, depth});
}

/* A trace has no samples: its stack gains the time up to the status. */
static void put_stack(struct stall *stall, uint64_t time)
{
    const char *labels[VMT_MAX_DEPTH];
    for (size_t at = 0; at < stall->labels.count; at++)
        labels[at] = stall->labels.at[at].text;
    vmt_stream_put(stall->stream, &(struct vmt_record){VMT_STACK, .time = time},
                   &(struct vmt_stack){labels, stall->labels.count});
}

static void write_stall(struct vmt_stalls *stalls, struct stall *stall, uint64_t time, bool last)
{
    const struct vmt_lease *lease = stalls->lease;
    struct vmt_target *target = stalls->target;
    uint64_t from = stall->written > stall->mark ? stall->written : stall->mark;
    if (!stall->mark || time <= from || !(stall->was_read || last))
        return;
    if (!stall->stream) {
        stall->stream =
            vmt_must(vmt_stream_open(target->writer.spool, stall->context.address, stall->name));
        /* At the end it goes on in the context's own stream, so that reports show one context. */
        if (last && stall->stream_number && stall->stream_number < VMT_OWN_STREAMS)
            stall->stream->number = stall->stream_number;
        stall->stream->context.as.context.running = true;
        stall->stream->context.as.context.os_thread = stall->context.os_thread;
    }
    target->has_stack |= stall->labels.count > 0;
    stall->written = time;
    if (target->process.as.process.mode & VMT_MODE_TRACE) {
        if (stall->labels.count)
            put_stack(stall, from);
        return;
    }
    /* It may have done anything while no tick came. */
    uint64_t resumed = lease->stop_until;
    if (from == lease->stop_from && resumed > from && resumed <= time) {
        put_sample(stall, from, resumed, false);
        from = resumed;
    }
    if (from < time)
        put_sample(stall, from, time, true);
    if (stall->latest.time >= stall->before.time + MEASURABLE)
        stall->before = stall->latest;
}

void vmt_stalls_look(struct vmt_stalls *stalls, const struct vmt_reply *reply, bool last)
{
    const struct vmt_lease *lease = stalls->lease;
    vmt_found_contexts found = {0};
    uint64_t now = vmt_lease_now(lease), tick = lease->tick_time;
    if (!last && now < stalls->look_at)
        return;
    /* By the wall, one preemption would put the next look off by seconds. */
    uint64_t used = vmt_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    if (vmt_find_contexts(lease->space, &found) == 0) {
        uint64_t overdue = stalls->target->live ? OVERDUE : LONG_OVERDUE;
        stalls->looks++;
        for (size_t at = 0; at < found.count; at++)
            note_context(stalls, reply, &found.at[at],
                         !reply ? UINT64_MAX
                         : last ? tick
                                : tick - OVERDUE);
        for (size_t at = stalls->contexts.count; at-- > 0;)
            if (((struct stall *)stalls->contexts.at[at].item)->seen_in != stalls->looks)
                forget(stalls, stalls->contexts.at[at].item);
        read_stacks(stalls, reply, last ? UINT64_MAX : tick - overdue);
        for (size_t at = 0; at < stalls->contexts.count; at++) {
            struct stall *stall = stalls->contexts.at[at].item;
            stalls->target->has_stack |= stall->mark && stall->labels.count;
            if (stalls->target->live)
                write_stall(stalls, stall, tick, false);
        }
    }
    free(found.at);
    uint64_t rest = (vmt_nanoseconds(CLOCK_THREAD_CPUTIME_ID) - used) * MOST_LOOKING;
    stalls->look_at = now + (rest > LOOK_PERIOD ? rest : LOOK_PERIOD);
}

void vmt_stalls_confirm(struct vmt_stalls *stalls, const struct vmt_reply *reply)
{
    for (size_t at = 0; at < stalls->contexts.count; at++) {
        struct stall *stall = stalls->contexts.at[at].item;
        if (stall->mark &&
            mark_of(stalls, reply, stall->context.address, &stall->stream_number) != stall->mark)
            stall->mark = 0;
    }
}

void vmt_stalls_finish(struct vmt_stalls *stalls, uint64_t time)
{
    for (size_t at = 0; at < stalls->contexts.count; at++)
        write_stall(stalls, stalls->contexts.at[at].item, time, true);
}

void vmt_stalls_clear(struct vmt_stalls *stalls)
{
    while (stalls->contexts.count)
        forget(stalls, stalls->contexts.at->item);
    vmt_index_clear(&stalls->contexts);
}
