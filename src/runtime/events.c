/* The entry points of the facade: what each event does to the stack and to the recording. */
#include "format/snapshot.h"
#include "runtime/check/checker.h"
#include "runtime/context/counter.h"
#include "runtime/context/entered.h"
#include "runtime/context/execution.h"
#include "runtime/context/registry.h"
#include "runtime/control/session.h"
#include "runtime/record/code.h"
#include "runtime/record/objects.h"

struct event {
    enum vmtap_event_ type;
    uint64_t thread, first, second;
    const char *name;
    uint64_t native;
};

/* A context that got no memory for its state has no part in recordings. */
static vmt_state *state_of(struct vmtap_context *context)
{
    vmt_session_start_in_child();
    vmt_entered_find(context);
    return context->state_;
}

static inline void check(struct vmtap_context *context, unsigned type, uint64_t thread,
                         uint64_t first, uint64_t second, const char *name)
{
    if (vmt_checking && !vmt_check_event(context, type, thread, first, second, name))
        vmtap_context_forbid(context);
}

static void trace(vmt_state *state, enum vmt_type type)
{
    if (vmt_records(&state->emitter.settings, VMT_MODES_WITH_CALLS))
        vmt_emit_trace(&state->emitter, type);
}

__attribute__((noinline)) static void enter_slowly(struct vmtap_context *context, uint64_t thread,
                                                   uint64_t frame, uint64_t parent,
                                                   const char *label, uint64_t native)
{
    check(context, VMT_ON_ENTRY, thread, frame, parent, label);
    int saved = errno;
    vmt_state *state = state_of(context);
    struct vmt_event_site site = {
        .thread = thread, .entering = frame, .walkable = true, .callbacks = VMT_DUE_CALLBACKS};
    if (state) {
        vmt_site_begin(state, &site);
        if (vmt_pseudo_is_kept(&state->stack.pseudo))
            vmt_pseudo_entry(&state->stack.pseudo, thread, frame, parent, label,
                             parent || !native ? native : native | VMT_BY_RESUME);
        trace(state, VMT_CALL);
        vmt_site_end(state, &site);
    }
    errno = saved;
}

__attribute__((noinline)) static void return_slowly(struct vmtap_context *context, uint64_t thread,
                                                    uint64_t frame, uint64_t parent)
{
    check(context, VMT_ON_RETURN, thread, frame, parent, NULL);
    int saved = errno;
    vmt_state *state = state_of(context);
    struct vmt_event_site site = {
        .thread = thread, .walkable = true, .callbacks = VMT_DUE_CALLBACKS};
    if (state) {
        vmt_site_begin(state, &site);
        if (vmt_pseudo_is_kept(&state->stack.pseudo))
            vmt_pseudo_return(&state->stack.pseudo, thread, frame, parent);
        trace(state, VMT_RETURN);
        vmt_site_end(state, &site);
    }
    errno = saved;
}

static inline bool is_tracing(const vmt_state *state)
{
    return state && VMTAP_LOAD_(state->fast.word->bits.all) ==
                        atomic_load_explicit(&state->fast.tracing, memory_order_relaxed);
}

__attribute__((noinline)) static void enter_traced(struct vmtap_context *context, uint64_t thread,
                                                   uint64_t frame, uint64_t parent,
                                                   const char *label, uint64_t native)
{
    struct vmt_call_trace *trace = &context->state_->emitter.trace;
    if (!trace->lent || !vmt_trace_call(trace, thread, frame, parent, label, native))
        enter_slowly(context, thread, frame, parent, label, native);
}

__attribute__((noinline)) static void return_traced(struct vmtap_context *context, uint64_t thread,
                                                    uint64_t frame, uint64_t parent)
{
    struct vmt_call_trace *trace = &context->state_->emitter.trace;
    if (!trace->lent || !vmt_trace_return(trace, thread, frame))
        return_slowly(context, thread, frame, parent);
}

/* These two try the cursor for an engine that was compiled without <vmtap/trace.h>. */
__attribute__((noinline)) static void enter_by_cursor(struct vmtap_context *context,
                                                      uint64_t thread, uint64_t frame,
                                                      uint64_t parent, const char *label,
                                                      uint64_t native)
{
    if (!vmtap_trace_call_(context->stack, thread, frame, parent, label, native))
        enter_traced(context, thread, frame, parent, label, native);
}

__attribute__((noinline)) static void
return_by_cursor(struct vmtap_context *context, uint64_t thread, uint64_t frame, uint64_t parent)
{
    if (!vmtap_trace_return_(context->stack, thread, frame))
        return_traced(context, thread, frame, parent);
}

/* Whether a trace's stack, less `frames`, is past the capacity. */
static inline bool is_deep(const struct vmtap_context *context, uint32_t frames)
{
    uint32_t floor = context->state_->emitter.trace.deep_floor;
    return floor && (uint32_t)context->stack->depth > floor + frames;
}

__attribute__((noinline)) static void enter_deep(struct vmtap_context *context, uint64_t thread,
                                                 uint64_t frame, uint64_t parent, const char *label,
                                                 uint64_t native)
{
    if (VMTAP_UNLIKELY_(!vmt_trace_deep_call(&context->state_->emitter.trace, context->stack,
                                             thread, frame, parent, label, native)))
        enter_traced(context, thread, frame, parent, label, native);
}

__attribute__((noinline)) static void return_deep(struct vmtap_context *context, uint64_t thread,
                                                  uint64_t frame, uint64_t parent)
{
    if (VMTAP_UNLIKELY_(
            !vmt_trace_deep_return(&context->state_->emitter.trace, context->stack, thread, frame)))
        return_traced(context, thread, frame, parent);
}

void vmtap_on_entry_(struct vmtap_context *context, uint64_t thread, uint64_t frame,
                     uint64_t parent, const char *label, uint64_t native)
{
    if (!is_tracing(context->state_))
        enter_slowly(context, thread, frame, parent, label, native);
    else if (is_deep(context, 0))
        enter_deep(context, thread, frame, parent, label, native);
    else
        enter_by_cursor(context, thread, frame, parent, label, native);
}

void vmtap_on_return_(struct vmtap_context *context, uint64_t thread, uint64_t frame,
                      uint64_t parent)
{
    if (!is_tracing(context->state_))
        return_slowly(context, thread, frame, parent);
    else if (is_deep(context, 1))
        return_deep(context, thread, frame, parent);
    else
        return_by_cursor(context, thread, frame, parent);
}

static void on_switch(vmt_state *state, const struct event *event)
{
    enum vmtap_switch reason = (enum vmtap_switch)event->second;
    if (reason != VMTAP_RESUMED)
        vmt_overlays_leave_thread(&state->stack.overlays, event->first, reason == VMTAP_ENDED);
    if (vmt_pseudo_is_kept(&state->stack.pseudo)) {
        vmt_pseudo_switch(&state->stack.pseudo, event->thread, event->first, reason);
        if (state->stack.pseudo.links && (reason == VMTAP_RESUMED || reason == VMTAP_REPLACED))
            vmt_publish_frames(&state->tracers, state->stack.pseudo.links - 1);
    }
}

static void on_frame(vmt_state *state, const struct event *event)
{
    if (vmt_pseudo_is_kept(&state->stack.pseudo) && !state->engine.walk) {
        vmt_pseudo_entry(&state->stack.pseudo, event->thread, event->first, event->second,
                         event->name, event->native | VMT_BY_RESUME);
        if (state->tracers.attached.part.stack__frame)
            state->tracers.binary.frame(VMTAP_ID(state->context), event->thread, event->first,
                                        event->second, event->name);
    }
}

static void push_overlay(vmt_state *state, enum vmt_overlay_kind kind, uint64_t zone,
                         const char *label)
{
    if (!vmt_stack_push_overlay(&state->stack, kind, zone, label) && state->emitter.settings.spool)
        vmt_spool_no_memory(state->emitter.settings.spool);
}

static bool shows_overlays(const vmt_state *state)
{
    return vmt_pseudo_is_kept(&state->stack.pseudo) ||
           vmt_records(&state->emitter.settings, VMT_MODE_TICK);
}

static void begin_span(vmt_state *state, struct vmt_record record, enum vmt_overlay_kind kind,
                       uint64_t zone, const char *label)
{
    vmt_emit_begin(&state->emitter, &record, kind == VMT_PAUSE);
    if (shows_overlays(state))
        push_overlay(state, kind, zone,
                     kind == VMT_PHASE ? vmt_overlays_phase_label(&state->stack.overlays, label)
                                       : label);
}

static void end_span(vmt_state *state, struct vmt_record record, enum vmt_overlay_kind kind,
                     uint64_t zone)
{
    vmt_stack_pop_overlay(&state->stack, kind, zone);
    vmt_emit_end(&state->emitter, &record);
}

#define RECORD(type_, member, ...)                                                                 \
    ((struct vmt_record){.type = (type_), .as.member = {__VA_ARGS__}})

/* Returns false for an event that leaves the stack as it is. */
static bool change_stack(vmt_state *state, const struct event *event)
{
    uint64_t first = event->first;
    union vmt_name name = {event->name};
    switch (event->type) {
    case VMTAP_ON_UNWIND_:
        vmt_stack_unwind(&state->stack, event->thread, first);
        return true;
    case VMTAP_ON_SWITCH_:
        on_switch(state, event);
        return true;
    case VMTAP_ON_FRAME_:
        on_frame(state, event);
        return true;
    case VMTAP_ON_COMPILE_BEGIN_:
        begin_span(state, RECORD(VMT_COMPILE_BEGIN, compile, name, 0), VMT_COMPILE, 0,
                   vmt_compile.text);
        return true;
    case VMTAP_ON_COMPILE_END_:
        end_span(state, RECORD(VMT_COMPILE_END, compile, name, (int64_t)first), VMT_COMPILE, 0);
        return true;
    case VMTAP_ON_GC_BEGIN_:
        begin_span(state, RECORD(VMT_GC_BEGIN, gc, first, name, event->second), VMT_PAUSE, first,
                   vmt_gc.text);
        return true;
    case VMTAP_ON_GC_END_:
        end_span(state, RECORD(VMT_GC_END, gc, first, name, event->second), VMT_PAUSE, first);
        return true;
    case VMTAP_ON_PHASE_BEGIN_:
        begin_span(state, RECORD(VMT_PHASE_BEGIN, phase, first, name, 0, 0), VMT_PHASE, first,
                   event->name);
        return true;
    case VMTAP_ON_PHASE_END_:
        end_span(state, RECORD(VMT_PHASE_END, phase, first, name, 0, 0), VMT_PHASE, first);
        return true;
    case VMTAP_ON_HOST_PUSH_:
        push_overlay(state, VMT_HOST, VMTAP_ID(event->name),
                     event->name ? event->name : vmt_unknown.text);
        return true;
    case VMTAP_ON_HOST_POP_:
        vmt_stack_pop_overlay(&state->stack, VMT_HOST, VMTAP_ID(event->name));
        return true;
    default:
        return false;
    }
}

static void emit_instant(vmt_state *state, struct vmt_record record, bool with_stack)
{
    if (vmt_records(&state->emitter.settings, VMT_ANY_MODE))
        vmt_emit(&state->emitter, &record, with_stack);
}

static void note(vmt_state *state, const struct event *event)
{
    uint64_t first = event->first;
    union vmt_name name = {event->name};
    struct vmt_record record;
    switch (event->type) {
    case VMTAP_ON_THREAD_FREE_:
        vmt_overlays_leave_thread(&state->stack.overlays, event->thread, true);
        break;
    case VMTAP_ON_ALLOC_:
        vmt_objects_alloc(state->objects, first, event->second, event->name);
        break;
    case VMTAP_ON_FREE_:
        vmt_objects_free(state->objects, first);
        break;
    case VMTAP_ON_MOVE_:
        vmt_objects_move(state->objects, first, event->second);
        break;
    case VMTAP_ON_TASK_SCHEDULE_:
        emit_instant(state, RECORD(VMT_TASK_SCHEDULE, task, first, name), true);
        break;
    case VMTAP_ON_TASK_CANCEL_:
        emit_instant(state, RECORD(VMT_TASK_CANCEL, task, first, name), false);
        break;
    case VMTAP_ON_TASK_BEGIN_:
        record = RECORD(VMT_TASK_BEGIN, task, first, name);
        vmt_emit_begin(&state->emitter, &record, false);
        break;
    case VMTAP_ON_TASK_END_:
        record = RECORD(VMT_TASK_END, task, first, name);
        vmt_emit_end(&state->emitter, &record);
        break;
    case VMTAP_ON_TASK_JOIN_:
        emit_instant(state, RECORD(VMT_TASK_JOIN, join, first, event->second), false);
        break;
    case VMTAP_ON_MARK_:
        record = RECORD(VMT_MARK, mark, name);
        record.text = (const char *)(uintptr_t)first;
        record.count = vmt_text_length(record.text);
        emit_instant(state, record, true);
        break;
    case VMTAP_ON_CODE_LOAD_:
        vmt_code_load(&state->code, &state->emitter, first, event->second, event->name,
                      vmt_life_of(state) == VMT_OPEN);
        break;
    case VMTAP_ON_CODE_UNLOAD_:
        vmt_code_unload(state->code, &state->emitter, first, event->second, event->name);
        break;
    default:
        break;
    }
}

/* It comes from another OS thread, so it touches neither the stack nor the context's stream. */
static void note_background(vmt_state *state, const struct event *event)
{
    struct vmt_record record =
        RECORD(event->type == VMTAP_ON_PHASE_BEGIN_ ? VMT_PHASE_BEGIN : VMT_PHASE_END, phase,
               event->first, {event->name}, 1, 0);
    vmt_registry_lock();
    vmt_emit_for(state, &record, &record.as.phase.stream);
    vmt_registry_unlock();
}

static void handle(vmt_state *state, const struct event *event)
{
    enum vmtap_event_ type = event->type;
    struct vmt_event_site site = {.thread = event->thread,
                                  .ask_tracers = type == VMTAP_ON_POLL_ && event->first,
                                  .walkable = type != VMTAP_ON_FREE_ && type != VMTAP_ON_MOVE_ &&
                                              type != VMTAP_ON_THREAD_FREE_ &&
                                              type != VMTAP_ON_CODE_UNLOAD_};
    site.callbacks = site.walkable ? VMT_DUE_CALLBACKS : VMT_NO_CALLBACKS;
    vmt_site_begin(state, &site);
    state->stack.pseudo.entered = type == VMTAP_ON_SWITCH_ && event->name
                                      ? VMTAP_ID(event->name)
                                      : event->native | VMT_BY_RESUME;
    if (!change_stack(state, event))
        note(state, event);
    state->stack.pseudo.entered = 0;
    if (site.walkable)
        trace(state, type == VMTAP_ON_HOST_PUSH_ ? VMT_CALL : VMT_STACK);
    vmt_site_end(state, &site);
}

/* Two frequent events for which a trace need not take its stream back. */
static inline bool changes_nothing(const vmt_state *state, enum vmtap_event_ type, uint64_t first)
{
    if (type == VMTAP_ON_THREAD_FREE_)
        return is_tracing(state) && !state->stack.overlays.count;
    return type == VMTAP_ON_POLL_ && !first && is_tracing(state);
}

void vmtap_on_event_(struct vmtap_context *context, enum vmtap_event_ type, uint64_t thread,
                     uint64_t first, uint64_t second, const char *name)
{
    check(context, type, thread, first, second, name);
    if (changes_nothing(context->state_, type, first))
        return;
    int saved = errno;
    bool background = second && (type == VMTAP_ON_PHASE_BEGIN_ || type == VMTAP_ON_PHASE_END_);
    vmt_state *state = background ? context->state_ : state_of(context);
    struct event event = {type, thread, first, second, name, VMTAP_ID(__builtin_dwarf_cfa())};
    if (state && type == VMTAP_ON_EXECUTE_BEGIN_)
        vmt_execution_begin(state, thread, name);
    else if (state && type == VMTAP_ON_EXECUTE_END_)
        vmt_execution_end(state, thread, name);
    else if (state && background)
        note_background(state, &event);
    else if (state)
        handle(state, &event);
    errno = saved;
}
