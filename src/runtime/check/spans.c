#include "runtime/check/spans.h"

#include "format/heap.h"

enum { MOST_OPEN_SPANS = 1 << 16 };

enum span_kind { EXECUTION, COMPILE, PAUSE, PHASE, BACKGROUND_PHASE, TASK };

static const char *const span_words[] = {
    "execution", "compile", "GC pause", "GC phase", "background GC phase", "task",
};

struct vmt_open_span {
    enum span_kind kind;
    uint64_t key;  /* a zone, a task, or an execution's OS thread */
    uint64_t hash; /* of the whole name */
    /* Where it began: the top frame, or zeros, and the depth of the chain. */
    uint64_t thread, serial;
    size_t place, depth;
    char name[128];
};

static void describe_span(struct vmt_open_span *span, enum span_kind kind, uint64_t key,
                          const struct vmt_model *model, const char *name)
{
    const struct vmt_model_thread *thread = vmt_model_innermost(model);
    size_t length = name ? strlen(name) : 0;
    span->kind = kind;
    span->key = key;
    span->hash = vmtap_label_hash_(name, length);
    span->thread = thread ? thread->id : 0;
    span->serial = thread ? vmt_model_top(thread)->serial : 0;
    span->place = thread ? thread->depth : 0;
    span->depth = model->depth;
    length = length < sizeof span->name ? length : sizeof span->name - 1;
    *vmtap_label_append_(span->name, name ? name : "", length) = '\0';
}

/* The innermost of `kind`; with `key`, only one that has it. */
static struct vmt_open_span *innermost_span(const struct vmt_open_spans *spans, enum span_kind kind,
                                            const uint64_t *key)
{
    for (size_t at = spans->count; at-- > 0;)
        if (spans->at[at].kind == kind && (!key || spans->at[at].key == *key))
            return &spans->at[at];
    return NULL;
}

/* The innermost that `like` could be the end of. A pause may end for another reason. */
static struct vmt_open_span *same_span(const struct vmt_open_spans *spans,
                                       const struct vmt_open_span *like)
{
    for (size_t at = spans->count; at-- > 0;) {
        struct vmt_open_span *span = &spans->at[at];
        if (span->kind == like->kind && span->key == like->key &&
            (span->kind == PAUSE || span->hash == like->hash))
            return span;
    }
    return NULL;
}

static bool has_its_frame(const struct vmt_model *model, const struct vmt_open_span *span)
{
    const struct vmt_model_thread *thread = vmt_model_thread(model, span->thread);
    return !span->serial || (thread && thread->depth >= span->place &&
                             thread->frames[span->place - 1].serial == span->serial);
}

static bool begin_open_span(struct vmt_open_spans *spans, const struct vmt_model *model,
                            struct vmt_finding *finding, const struct vmt_open_span *span)
{
    const struct vmt_open_span *same = span->kind > COMPILE ? same_span(spans, span) : NULL;
    /* What a finaliser runs may begin the same again, further up the stack. */
    if (same && (span->kind >= BACKGROUND_PHASE || same->serial == span->serial ||
                 !has_its_frame(model, same)))
        return vmt_fault(finding, VMT_RULE_SPAN_ENDS, "the %s \"%s\" never ended, and begins again",
                         span_words[span->kind], same->name);
    if (span->kind == PHASE && !innermost_span(spans, PAUSE, NULL))
        return vmt_fault(finding, VMT_RULE_PHASE,
                         "the foreground GC phase \"%s\" begins outside a pause", span->name);
    if (spans->count == MOST_OPEN_SPANS)
        return vmt_fault(finding, VMT_RULE_SPAN_ENDS,
                         "the %s \"%s\" begins with %zu others that never ended",
                         span_words[span->kind], span->name, spans->count);
    struct vmt_open_span *grown =
        vmt_heap_grow(spans->at, &spans->room, spans->count + 1, sizeof *span);
    if (!grown)
        return vmt_fault_no_room(finding);
    spans->at = grown;
    spans->at[spans->count++] = *span;
    return true;
}

static bool judge_place(const struct vmt_model *model, struct vmt_finding *finding,
                        const struct vmt_open_span *open, const struct vmt_open_span *end)
{
    const char *word = span_words[open->kind];
    if (open->kind > PAUSE || open->serial == end->serial)
        return true;
    if (end->depth > open->depth && has_its_frame(model, open))
        return vmt_fault(finding, VMT_RULE_LEAVES,
                         "%s never returned, and the %s \"%s\" that called it ends",
                         vmt_model_quote(vmt_model_innermost(model)).text, word, open->name);
    return open->kind == EXECUTION ||
           vmt_fault(finding, VMT_RULE_SPAN_PLACE,
                     "the %s \"%s\" ends in another frame or thread than it began in", word,
                     open->name);
}

static bool end_open_span(struct vmt_open_spans *spans, const struct vmt_model *model,
                          struct vmt_finding *finding, const struct vmt_open_span *span)
{
    const char *word = span_words[span->kind];
    struct vmt_open_span *open = same_span(spans, span);
    const struct vmt_open_span *inner = innermost_span(spans, span->kind, &span->key);
    if (!inner && span->kind == EXECUTION && vmt_spans_executing(spans))
        return vmt_fault(finding, VMT_RULE_OS_THREAD,
                         "the execution \"%s\" ends on another OS thread than it began on",
                         span->name);
    if (!open && inner)
        return vmt_fault(finding, VMT_RULE_SPAN_BEGINS,
                         "the %s \"%s\" ends, and never began; \"%s\" did", word, span->name,
                         inner->name);
    if (!open)
        return model->late || vmt_fault(finding, VMT_RULE_SPAN_BEGINS,
                                        "the %s \"%s\" ends, and never began", word, span->name);
    if (open != inner && span->kind <= COMPILE)
        return vmt_fault(finding, VMT_RULE_SPAN_ENDS,
                         "the %s \"%s\" never ended, and \"%s\" around it ends", word, inner->name,
                         span->name);
    if (!judge_place(model, finding, open, span))
        return false;
    memmove(open, open + 1, (size_t)(spans->at + --spans->count - open) * sizeof *open);
    inner = span->kind == PAUSE ? innermost_span(spans, PHASE, NULL) : NULL;
    return !inner || innermost_span(spans, PAUSE, NULL) ||
           vmt_fault(finding, VMT_RULE_PHASE, "the foreground GC phase \"%s\" outlasts its pause",
                     inner->name);
}

static bool judge_inside(const struct vmt_open_spans *spans, struct vmt_finding *finding,
                         uint64_t os_thread, const char *verb)
{
    if (innermost_span(spans, EXECUTION, &os_thread))
        return true;
    if (vmt_spans_executing(spans))
        return vmt_fault(finding, VMT_RULE_OS_THREAD,
                         "%s is %s on another OS thread than its execution's",
                         vmt_quote(finding->event.name).text, verb);
    return vmt_fault(finding, VMT_RULE_INSIDE_EXECUTION, "%s is %s outside an execution",
                     vmt_quote(finding->event.name).text, verb);
}

static bool judge_leaving(const struct vmt_open_spans *spans, const struct vmt_model *model,
                          struct vmt_finding *finding)
{
    const struct vmt_model_frame *top =
        vmt_model_top(vmt_model_thread(model, finding->event.thread));
    for (size_t at = spans->count; top && at-- > 0 && spans->at[at].serial >= top->serial;) {
        const struct vmt_open_span *span = &spans->at[at];
        if (span->serial == top->serial && (span->kind == PAUSE || span->kind == COMPILE))
            return vmt_fault(finding, VMT_RULE_SPAN_ENDS,
                             "a %s never ended, and the frame that it began in is left",
                             span_words[span->kind]);
    }
    return true;
}

/*
 * A script may end the process, and free the context, from any depth. A host has no excuse, unless
 * it exits in the middle of a compile or a pause, or while another OS thread executes.
 */
static bool judge_last(const struct vmt_open_spans *spans, const struct vmt_model *model,
                       struct vmt_finding *finding, uint64_t os_thread)
{
    bool exits = finding->event.type == VMT_ON_EXIT;
    const struct vmt_open_span *last = NULL;
    /* Without calls, nothing tells whether a script is running. */
    if (spans->unwound || model->late || (!model->entries && !model->lists))
        return true;
    for (size_t at = 0; at < spans->count; at++) {
        if (spans->at[at].depth < model->depth)
            return true;
        if (spans->at[at].kind != BACKGROUND_PHASE)
            last = &spans->at[at];
    }
    if (!last || (exits && (last->kind != EXECUTION || last->key != os_thread)))
        return true;
    return vmt_fault(finding, VMT_RULE_SPAN_ENDS, "the %s \"%s\" never ended, and %s",
                     span_words[last->kind], last->name,
                     exits ? "the process exits with no script running" : "its context is freed");
}

bool vmt_spans_follow(struct vmt_open_spans *spans, const struct vmt_model *model,
                      struct vmt_finding *finding, uint64_t os_thread)
{
    const struct vmt_checked_event *event = &finding->event;
    unsigned type = event->type;
    struct vmt_open_span span;
    switch (type) {
    case VMT_ON_ENTRY:
        spans->unwound = false;
        return judge_inside(spans, finding, os_thread, "called");
    case VMT_ON_RETURN:
        spans->unwound = false;
        return judge_leaving(spans, model, finding);
    case VMTAP_ON_UNWIND_:
        spans->unwound = event->first == 0;
        return true;
    case VMTAP_ON_TASK_JOIN_:
        return innermost_span(spans, TASK, NULL) ||
               vmt_fault(finding, VMT_RULE_TASK, "a task is joined while none runs");
    case VMT_ON_CONTEXT_FREE:
    case VMT_ON_EXIT:
        return judge_last(spans, model, finding, os_thread);
    case VMTAP_ON_EXECUTE_BEGIN_:
    case VMTAP_ON_EXECUTE_END_:
        describe_span(&span, EXECUTION, os_thread, model, event->name);
        break;
    case VMTAP_ON_COMPILE_BEGIN_:
    case VMTAP_ON_COMPILE_END_:
        if (type == VMTAP_ON_COMPILE_BEGIN_ && !judge_inside(spans, finding, os_thread, "compiled"))
            return false;
        describe_span(&span, COMPILE, 0, model, event->name);
        break;
    case VMTAP_ON_GC_BEGIN_:
    case VMTAP_ON_GC_END_:
        describe_span(&span, PAUSE, event->first, model, event->name);
        break;
    case VMTAP_ON_PHASE_BEGIN_:
    case VMTAP_ON_PHASE_END_:
        describe_span(&span, event->second ? BACKGROUND_PHASE : PHASE, event->first, model,
                      event->name);
        break;
    case VMTAP_ON_TASK_BEGIN_:
    case VMTAP_ON_TASK_END_:
        describe_span(&span, TASK, event->first, model, event->name);
        break;
    default:
        return true;
    }
    bool begins = type == VMTAP_ON_EXECUTE_BEGIN_ || type == VMTAP_ON_COMPILE_BEGIN_ ||
                  type == VMTAP_ON_GC_BEGIN_ || type == VMTAP_ON_PHASE_BEGIN_ ||
                  type == VMTAP_ON_TASK_BEGIN_;
    return (begins ? begin_open_span : end_open_span)(spans, model, finding, &span);
}

bool vmt_spans_executing(const struct vmt_open_spans *spans)
{
    return innermost_span(spans, EXECUTION, NULL) != NULL;
}

bool vmt_spans_orphaned(const struct vmt_open_spans *spans, bool (*lives)(uint64_t os_thread))
{
    for (size_t at = 0; at < spans->count; at++)
        if (spans->at[at].kind == EXECUTION && !lives(spans->at[at].key))
            return true;
    return false;
}

void vmt_spans_free(struct vmt_open_spans *spans)
{
    vmt_heap_free(spans->at);
}
