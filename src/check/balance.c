/* The rebuilder judges frames and threads; spans are judged here. */
#include "check/balance.h"

#include "base/memory.h"
#include "base/message.h"
#include "format/label.h"
#include "format/rebuild.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <vmtap/stack.h>

enum { FRAMES_PRINTED = 12, MAX_OPEN_SPANS = 1 << 16 };

/* Something that has begun and not ended. */
struct span {
    enum span_kind { EXECUTION, COMPILE, PAUSE, PHASE, BACKGROUND_PHASE, TASK } kind;
    uint64_t key; /* a zone or a task */
    uint64_t stream;
    const char *name;
    size_t frames; /* on the stack once it had begun */
};

static const char *const span_words[] = {
    "execution", "compile", "GC pause", "GC phase", "background GC phase", "task",
};

static const char *const probe_names[VMT_TYPE_LIMIT] = {
    [VMT_CONTEXT_FREE] = "context__free",
    [VMT_EXECUTE_BEGIN] = "execute__begin",
    [VMT_EXECUTE_END] = "execute__end",
    [VMT_GC_BEGIN] = "gc__begin",
    [VMT_GC_END] = "gc__end",
    [VMT_PHASE_BEGIN] = "gc__phase__begin",
    [VMT_PHASE_END] = "gc__phase__end",
    [VMT_COMPILE_BEGIN] = "compile__begin",
    [VMT_COMPILE_END] = "compile__end",
    [VMT_TASK_BEGIN] = "task__begin",
    [VMT_TASK_END] = "task__end",
    [VMT_PROBE_ENTRY] = "function__entry",
    [VMT_PROBE_RETURN] = "function__return",
    [VMT_PROBE_UNWIND] = "function__unwind",
    [VMT_PROBE_SWITCH] = "thread__switch",
    [VMT_PROBE_THREAD_FREE] = "thread__free",
    [VMT_PROBE_FRAME] = "stack__frame",
};

struct vmt_balance {
    const struct vmt_reader *reader;
    struct vmt_check_totals *totals;
    uint64_t pid, id, events;
    const char *name;
    bool late, failed;
    bool unwound; /* the last frames went by an exception, as when a script exits the process */
    struct vmt_rebuild *rebuild;
    struct vmt_shown *shown;
    const struct vmt_record *record;
    VMT_ARRAY(struct span) spans;
    size_t depth_before;
    const char *before[VMT_REBUILD_SHOWN + 2];
};

static const char *text_of(const struct vmt_balance *balance, union vmt_name name)
{
    return vmt_reader_label(balance->reader, name.label).text;
}

static void print_event(const struct vmt_balance *balance)
{
    const struct vmt_record *record = balance->record;
    const union vmt_fields *as = &record->as;
    char arguments[400] = "";
    if (record->type == VMT_PROBE_SWITCH)
        snprintf(arguments, sizeof arguments,
                 "(thread %#" PRIx64 ", previous %#" PRIx64 ", reason %" PRIu64 ")",
                 as->probe_switch.thread, as->probe_switch.previous, as->probe_switch.reason);
    else if (record->type == VMT_PROBE_UNWIND)
        snprintf(arguments, sizeof arguments, "(thread %#" PRIx64 ", frame %#" PRIx64 ")",
                 as->probe.thread, as->probe.frame);
    else if (record->type >= VMT_PROBE_ENTRY)
        snprintf(arguments, sizeof arguments,
                 "(thread %#" PRIx64 ", frame %#" PRIx64 ", parent %#" PRIx64 "%s%s)",
                 as->probe.thread, as->probe.frame, as->probe.parent,
                 as->probe.function.label ? ", " : "", text_of(balance, as->probe.function));
    vmt_note("  at %s%s", probe_names[record->type], arguments);
    vmt_note("  event %" PRIu64 " of context %s (%#" PRIx64 ") in process %" PRIu64,
             balance->events, balance->name, balance->id, balance->pid);
}

__attribute__((format(printf, 2, 3))) static void fault(struct vmt_balance *balance,
                                                        const char *format, ...)
{
    char line[1024];
    va_list arguments;
    if (balance->failed)
        return;
    balance->failed = true;
    balance->totals->faults++;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    vmt_note("%s", line);
    print_event(balance);
    size_t depth = balance->depth_before;
    vmt_note(depth ? "  the stack before it, innermost first:" : "  the stack was empty");
    for (size_t printed = 0; depth && printed < FRAMES_PRINTED; printed++)
        vmt_note("    %s", balance->before[--depth]);
    if (depth)
        vmt_note("    and %zu more", depth);
}

static void judge(struct vmt_balance *balance, enum vmt_imbalance imbalance)
{
    const char *culprit = balance->shown->culprit ? balance->shown->culprit : "no frame";
    uint64_t frame = balance->shown->culprit_frame;
    const union vmt_fields *as = &balance->record->as;
    switch (imbalance) {
    case VMT_BALANCED:
        break;
    case VMT_NO_SUCH_PARENT:
        fault(balance,
              "%s is entered with a parent that is not on its thread's stack; %s is on top",
              text_of(balance, as->probe.function), culprit);
        break;
    case VMT_NO_SUCH_FRAME:
        if (balance->record->type < VMT_PROBE_ENTRY)
            fault(balance, "a GC pause or a compile ends on another thread than it began on");
        else
            fault(balance, "frame %#" PRIx64 " is not on its thread's stack; %s is on top",
                  as->probe.frame, culprit);
        break;
    case VMT_NEVER_RETURNED:
        fault(balance, "%s (frame %#" PRIx64 ") never returned and was not unwound", culprit,
              frame);
        break;
    case VMT_NEVER_LEFT:
        fault(balance, "a %s never ended, and the frame that it began in is left",
              span_words[culprit == vmt_gc.text ? PAUSE : COMPILE]);
        break;
    case VMT_WRONG_PARENT:
        fault(balance, "%s returns with another parent than it was entered with", culprit);
        break;
    case VMT_FRAME_IN_USE:
        fault(balance, "%s is entered with the frame id of %s, which is still live",
              text_of(balance, as->probe.function), culprit);
        break;
    case VMT_BAD_FRAME:
        fault(balance, "%s is entered with a reserved frame id",
              text_of(balance, as->probe.function));
        break;
    case VMT_NOT_RUNNING:
        fault(balance, "a thread gives way that is not running; %s is on top of it", culprit);
        break;
    case VMT_STILL_RUNNING:
        fault(balance, "a thread is resumed that never yielded; %s is on top of it", culprit);
        break;
    case VMT_NOT_RESUMER:
        fault(balance, "a thread gives way to another than its resumer, which is in %s", culprit);
        break;
    case VMT_BAD_REASON:
        fault(balance, "a thread switch has a reason that is not 0 to 3");
        break;
    case VMT_NO_ROOM:
        fault(balance, "more frames are live than vmtap can hold: are returns reported?");
        break;
    }
}

/* The innermost open span of `kind`, and with `like` only one that it could end. */
static struct span *find_span(const struct vmt_balance *balance, enum span_kind kind,
                              const struct span *like)
{
    for (size_t at = balance->spans.count; at--;) {
        struct span *span = &balance->spans.at[at];
        if (span->kind == kind &&
            (!like || (span->key == like->key && span->stream == like->stream &&
                       (kind == PAUSE || span->name == like->name))))
            return span;
    }
    return NULL;
}

static void begin(struct vmt_balance *balance, struct span span)
{
    const struct span *same = find_span(balance, span.kind, &span);
    /* What a finaliser runs may begin the same again, further up the stack. */
    if (same && span.kind != EXECUTION && span.kind != COMPILE &&
        (span.kind >= BACKGROUND_PHASE || same->frames == balance->shown->frames))
        fault(balance, "the %s \"%s\" never ended, and begins again", span_words[span.kind],
              same->name);
    if (span.kind == PHASE && !balance->late && !find_span(balance, PAUSE, NULL))
        fault(balance, "the foreground GC phase \"%s\" begins outside a pause", span.name);
    if (span.kind == PAUSE || span.kind == COMPILE)
        judge(balance, vmt_rebuild_enter(balance->rebuild,
                                         span.kind == PAUSE ? vmt_gc.text : vmt_compile.text));
    span.frames = balance->shown->frames;
    if (balance->spans.count == MAX_OPEN_SPANS)
        fault(balance, "the %s \"%s\" begins with %zu others that never ended",
              span_words[span.kind], span.name, balance->spans.count);
    *VMT_APPEND(balance->spans) = span;
}

static void end(struct vmt_balance *balance, struct span span)
{
    const char *word = span_words[span.kind];
    struct span *open = find_span(balance, span.kind, &span);
    const struct span *inner = find_span(balance, span.kind, NULL);
    if (!open) {
        if (!balance->late)
            fault(balance, "the %s \"%s\" ends, and never began", word, span.name);
        return;
    }
    if (open != inner && (span.kind == EXECUTION || span.kind == COMPILE))
        fault(balance, "the %s \"%s\" never ended, and \"%s\" around it ends", word, inner->name,
              span.name);
    if (span.kind == EXECUTION && balance->shown->frames > open->frames)
        fault(balance, "%s never returned, and the execution \"%s\" that called it ends",
              balance->shown->labels[balance->shown->depth - 1], span.name);
    if (span.kind == PAUSE || span.kind == COMPILE)
        judge(balance, vmt_rebuild_leave(balance->rebuild,
                                         span.kind == PAUSE ? vmt_gc.text : vmt_compile.text));
    memmove(open, open + 1,
            (size_t)(balance->spans.at + --balance->spans.count - open) * sizeof span);
    inner = find_span(balance, PHASE, NULL);
    if (span.kind == PAUSE && inner && !find_span(balance, PAUSE, NULL))
        fault(balance, "the foreground GC phase \"%s\" outlasts its pause", inner->name);
}

/* A script may end the process, and free the context, from any depth. A host has no excuse. */
static void free_context(struct vmt_balance *balance)
{
    for (size_t at = 0; at < balance->spans.count; at++)
        if (balance->spans.at[at].frames < balance->shown->frames)
            return;
    for (size_t at = balance->spans.count; at-- && !balance->unwound;)
        if (balance->spans.at[at].kind != BACKGROUND_PHASE)
            fault(balance, "the %s \"%s\" never ended, and its context is freed",
                  span_words[balance->spans.at[at].kind], balance->spans.at[at].name);
}

static struct span span_of(const struct vmt_balance *balance, const struct vmt_record *record)
{
    const union vmt_fields *as = &record->as;
    switch (record->type) {
    case VMT_EXECUTE_BEGIN:
    case VMT_EXECUTE_END:
        return (struct span){.kind = EXECUTION, .name = text_of(balance, as->execute.name)};
    case VMT_COMPILE_BEGIN:
    case VMT_COMPILE_END:
        return (struct span){.kind = COMPILE, .name = text_of(balance, as->compile.source)};
    case VMT_GC_BEGIN:
    case VMT_GC_END:
        return (struct span){PAUSE, as->gc.zone, .name = text_of(balance, as->gc.reason)};
    case VMT_PHASE_BEGIN:
    case VMT_PHASE_END:
        return (struct span){as->phase.background ? BACKGROUND_PHASE : PHASE, as->phase.zone,
                             as->phase.stream, text_of(balance, as->phase.name), 0};
    default:
        return (struct span){TASK, as->task.id, .name = text_of(balance, as->task.name)};
    }
}

static void apply(struct vmt_balance *balance, const struct vmt_record *record)
{
    struct vmt_rebuild *rebuild = balance->rebuild;
    const union vmt_fields *as = &record->as;
    switch (record->type) {
    case VMT_PROBE_ENTRY:
        balance->totals->calls++;
        judge(balance, vmt_rebuild_entry(rebuild, as->probe.thread, as->probe.frame,
                                         as->probe.parent, text_of(balance, as->probe.function)));
        break;
    case VMT_PROBE_FRAME:
        judge(balance, vmt_rebuild_replay(rebuild, as->probe.thread, as->probe.frame,
                                          as->probe.parent, text_of(balance, as->probe.function)));
        break;
    case VMT_PROBE_RETURN:
        balance->unwound = false;
        judge(balance,
              vmt_rebuild_return(rebuild, as->probe.thread, as->probe.frame, as->probe.parent));
        break;
    case VMT_PROBE_UNWIND:
        balance->unwound = as->probe.frame == 0;
        judge(balance, vmt_rebuild_unwind(rebuild, as->probe.thread, as->probe.frame));
        break;
    case VMT_PROBE_SWITCH:
        balance->totals->switches++;
        judge(balance, vmt_rebuild_switch(rebuild, as->probe_switch.thread,
                                          as->probe_switch.previous, as->probe_switch.reason));
        break;
    case VMT_PROBE_THREAD_FREE:
        vmt_rebuild_thread_free(rebuild, as->probe.thread);
        break;
    case VMT_CONTEXT_FREE:
        free_context(balance);
        break;
    case VMT_EXECUTE_BEGIN:
    case VMT_GC_BEGIN:
    case VMT_COMPILE_BEGIN:
    case VMT_PHASE_BEGIN:
    case VMT_TASK_BEGIN:
        balance->totals->executions += record->type == VMT_EXECUTE_BEGIN;
        balance->totals->pauses += record->type == VMT_GC_BEGIN;
        begin(balance, span_of(balance, record));
        break;
    default:
        end(balance, span_of(balance, record));
    }
}

void vmt_balance_event(struct vmt_balance *balance, const struct vmt_record *record)
{
    struct vmt_shown *shown = balance->shown;
    if (balance->failed || record->type >= VMT_TYPE_LIMIT || !probe_names[record->type])
        return;
    if (!balance->events && record->type == VMT_PROBE_FRAME)
        vmt_balance_join_late(balance);
    for (; shown->unchanged < shown->depth; shown->unchanged++)
        balance->before[shown->unchanged] = shown->labels[shown->unchanged];
    balance->depth_before = shown->depth;
    balance->record = record;
    balance->events++;
    balance->totals->events++;
    apply(balance, record);
}

void vmt_balance_join_late(struct vmt_balance *balance)
{
    vmt_rebuild_forget(balance->rebuild);
    balance->spans.count = 0;
    balance->late = true;
}

struct vmt_balance *vmt_balance_new(const struct vmt_reader *reader, uint64_t pid,
                                    const struct vmt_record *context,
                                    struct vmt_check_totals *totals)
{
    struct vmt_balance *balance = vmt_allocate(1, sizeof *balance);
    balance->rebuild = vmt_must(vmt_rebuild_new(false));
    balance->reader = reader;
    balance->totals = totals;
    balance->pid = pid;
    balance->name = "for background work";
    balance->shown = vmt_rebuild_shown(balance->rebuild);
    if (context->type == VMT_CONTEXT) {
        balance->id = context->as.context.id;
        balance->name = text_of(balance, context->as.context.name);
        totals->contexts++;
    }
    return balance;
}

void vmt_balance_free(struct vmt_balance *balance)
{
    vmt_rebuild_free(balance->rebuild);
    free(balance->spans.at);
    free(balance);
}
