#include "runtime/check/finding.h"

#include "runtime/os/peek.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

/* An event is named as its probe is. A `#` marks an argument that is shown in decimal. */
static const struct event_form {
    const char *name, *first, *second;
    bool has_text, walks;
} forms[VMT_ON_LIMIT] = {
    [VMT_ON_ENTRY] = {"function__entry", "frame", "parent", true, true},
    [VMT_ON_RETURN] = {"function__return", "frame", "parent", false, true},
    [VMTAP_ON_UNWIND_] = {"function__unwind", "frame", NULL, false, true},
    [VMTAP_ON_SWITCH_] = {"thread__switch", "previous", "#reason", false, true},
    [VMTAP_ON_THREAD_FREE_] = {"thread__free", NULL, NULL, false, false},
    [VMTAP_ON_FRAME_] = {"vmtap_thread_frame", "frame", "parent", true, true},
    [VMTAP_ON_COMPILE_BEGIN_] = {"compile__begin", NULL, NULL, true, true},
    [VMTAP_ON_COMPILE_END_] = {"compile__end", "#status", NULL, true, true},
    [VMTAP_ON_GC_BEGIN_] = {"gc__begin", "zone", "#heap_bytes", true, true},
    [VMTAP_ON_GC_END_] = {"gc__end", "zone", "#heap_bytes", true, true},
    [VMTAP_ON_PHASE_BEGIN_] = {"gc__phase__begin", "zone", "#background", true, true},
    [VMTAP_ON_PHASE_END_] = {"gc__phase__end", "zone", "#background", true, true},
    [VMTAP_ON_ALLOC_] = {"object__alloc", "address", "#bytes", true, true},
    [VMTAP_ON_FREE_] = {"object__free", "address", "#bytes", true, false},
    [VMTAP_ON_MOVE_] = {"object__move", "old_address", "new_address", false, false},
    [VMTAP_ON_TASK_SCHEDULE_] = {"task__schedule", "#task", NULL, true, true},
    [VMTAP_ON_TASK_CANCEL_] = {"task__cancel", "#task", NULL, true, true},
    [VMTAP_ON_TASK_BEGIN_] = {"task__begin", "#task", NULL, true, true},
    [VMTAP_ON_TASK_END_] = {"task__end", "#task", NULL, true, true},
    [VMTAP_ON_TASK_JOIN_] = {"task__join", "#first_task", "#next_task", false, true},
    [VMTAP_ON_MARK_] = {"mark", NULL, NULL, true, true},
    [VMTAP_ON_CODE_LOAD_] = {"code__load", "address", "#bytes", true, true},
    [VMTAP_ON_CODE_UNLOAD_] = {"code__unload", "address", "#bytes", true, false},
    [VMTAP_ON_EXECUTE_BEGIN_] = {"execute__begin", NULL, NULL, true, true},
    [VMTAP_ON_EXECUTE_END_] = {"execute__end", NULL, NULL, true, true},
    [VMTAP_ON_HOST_PUSH_] = {"vmtap_host_push", NULL, NULL, true, true},
    [VMTAP_ON_HOST_POP_] = {"vmtap_host_pop", NULL, NULL, true, true},
    [VMTAP_ON_POLL_] = {"vmtap_poll", NULL, NULL, false, true},
    [VMT_ON_CONTEXT_NEW] = {"context__new", NULL, NULL, true, false},
    [VMT_ON_CONTEXT_FREE] = {"context__free", NULL, NULL, true, false},
    [VMT_ON_LABEL_FREE] = {"vmtap_label_free", NULL, NULL, true, false},
    [VMT_ON_EXIT] = {"exit", NULL, NULL, false, false},
};

bool vmt_event_is_background(const struct vmt_checked_event *event)
{
    return event->second &&
           (event->type == VMTAP_ON_PHASE_BEGIN_ || event->type == VMTAP_ON_PHASE_END_);
}

bool vmt_event_walks(const struct vmt_checked_event *event)
{
    return forms[event->type].walks && !vmt_event_is_background(event);
}

bool vmt_fault(struct vmt_finding *finding, enum vmt_rule rule, const char *format, ...)
{
    va_list arguments;
    if (finding->failed)
        return false;
    finding->failed = true;
    finding->rule = rule;
    finding->listed.title = NULL;
    va_start(arguments, format);
    vsnprintf(finding->sentence, sizeof finding->sentence, format, arguments);
    va_end(arguments);
    return false;
}

bool vmt_fault_no_room(struct vmt_finding *finding)
{
    return vmt_fault(finding, VMT_RULE_ROOM, "there is no memory left to check with");
}

struct vmt_quote vmt_quote(const char *text)
{
    struct vmt_quote quote = {""};
    struct vmt_peek peek = {0};
    size_t length = 0;
    bool readable = true;
    while (length < VMTAP_LABEL_MAX &&
           (readable = vmt_peek(&peek, &quote.text[length],
                                (const void *)((uintptr_t)text + length), 1)) &&
           quote.text[length])
        length++;
    vmt_peek_release(&peek);
    if (!readable && !length)
        snprintf(quote.text, sizeof quote.text, "<%#" PRIx64 ">", VMTAP_ID(text));
    return quote;
}

/* A newline in a label must not pass for the end of a line. */
__attribute__((format(printf, 2, 3))) static void say(struct vmt_wording *message,
                                                      const char *format, ...)
{
    char piece[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(piece, sizeof piece, format, arguments);
    va_end(arguments);
    for (const char *at = piece; *at && message->length + 4 < sizeof message->text; at++) {
        bool escaped = *at == '\n' && (at > piece || *format != '\n');
        memcpy(message->text + message->length, escaped ? "\\x0a" : at, escaped ? 4 : 1);
        message->length += escaped ? 4 : 1;
    }
    message->text[message->length] = '\0';
}

static void say_argument(struct vmt_wording *message, const char *name, uint64_t value)
{
    if (name && *name == '#')
        say(message, ", %s %" PRIu64, name + 1, value);
    else if (name)
        say(message, ", %s %#" PRIx64, name, value);
}

static void say_event(struct vmt_wording *message, const struct vmt_checked_event *event)
{
    const struct event_form *form = &forms[event->type];
    bool has_thread = event->type < VMT_ON_CONTEXT_FREE && event->type != VMTAP_ON_HOST_PUSH_ &&
                      event->type != VMTAP_ON_HOST_POP_;
    say(message, "\n  at %s(", form->name);
    if (has_thread)
        say(message, "thread %#" PRIx64, event->thread);
    say_argument(message, form->first, event->first);
    say_argument(message, form->second, event->second);
    if (form->has_text)
        say(message, "%s%s", has_thread ? ", " : "", vmt_quote(event->name).text);
    say(message, ")");
}

static void say_stack(struct vmt_wording *message, const struct vmt_told_stack *stack,
                      bool with_ids)
{
    if (!stack || !stack->title)
        return;
    say(message, "\n  %s%s", stack->title, stack->depth ? ", innermost first:" : ": no frames");
    for (size_t at = 0; at < stack->depth && at < VMT_FRAMES_TOLD; at++) {
        const struct vmtap_frame *frame = &stack->frames[at];
        say(message, "\n    %s", vmt_quote(frame->label).text);
        if (with_ids)
            say(message, "  (thread %#" PRIx64 ", frame %#" PRIx64 ")", frame->thread,
                frame->frame);
    }
    if (stack->depth > VMT_FRAMES_TOLD)
        say(message, "\n    and %zu more", stack->depth - VMT_FRAMES_TOLD);
}

struct vmt_wording vmt_finding_word(const struct vmt_finding *finding, const char *where,
                                    const struct vmt_told_stack *stack)
{
    struct vmt_wording message;
    message.length = 0;
    say(&message, "%s", finding->sentence);
    say_event(&message, &finding->event);
    say(&message, "\n  %s", where);
    say(&message, "\n  rule: %s", vmt_rules[finding->rule].rule);
    say(&message, "\n  cure: %s", vmt_rules[finding->rule].cure);
    say_stack(&message, stack, finding->listed.title != NULL);
    say_stack(&message, &finding->listed, true);
    return message;
}
