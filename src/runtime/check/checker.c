#include "runtime/check/checker.h"

#include "format/heap.h"
#include "runtime/check/guard.h"
#include "runtime/check/labels.h"
#include "runtime/check/ledger.h"
#include "runtime/check/spans.h"
#include "runtime/check/tell.h"
#include "runtime/check/walks.h"
#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/os/journal.h"
#include "runtime/record/objects.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct checked {
    uint64_t id, events;
    unsigned generation; /* of the process that last counted it */
    struct vmt_model model;
    struct vmt_open_spans spans;
    struct vmt_ledger ledger;
    struct vmt_walks walks;
    char name[64];
};

/* What the table holds for a context in place of its struct checked. */
enum { UNKNOWN_CONTEXT, FREED_CONTEXT, EXCUSED_CONTEXT };

static struct {
    pthread_mutex_t mutex;
    struct vmt_pairs contexts, os_threads;
    uint64_t events, next_telling;
    /* Since they were last told. */
    struct untold {
        uint64_t contexts, events, calls, switches, executions, pauses, abandoned;
        struct vmt_walk_totals walks;
    } untold;
} checker = {.mutex = PTHREAD_MUTEX_INITIALIZER};

/* This thread holds the mutex: it has come back from a walker, or from a signal handler. */
static _Thread_local bool judging;

static bool begin_judging(void)
{
    if (judging || vmt_ranks_held()) {
        vmt_guard_escape();
        return false;
    }
    judging = true;
    pthread_mutex_lock(&checker.mutex);
    return true;
}

static void end_judging(void)
{
    pthread_mutex_unlock(&checker.mutex);
    judging = false;
}

static _Thread_local bool judging_for_fork;

static void hold_for_fork(void)
{
    judging_for_fork = begin_judging();
}

static void release_after_fork(void)
{
    if (judging_for_fork)
        end_judging();
}

static void start_afresh_in_child(void)
{
    checker.untold = (struct untold){0};
    checker.events = checker.next_telling = 0;
    release_after_fork();
}

/* After the library's own handlers, so that the mutex is taken before their locks. */
static void listen_to_forks(void)
{
    pthread_atfork(hold_for_fork, release_after_fork, start_afresh_in_child);
}

static void tell_totals(void)
{
    const struct untold *untold = &checker.untold;
    char text[256];
    snprintf(text, sizeof text,
             "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64
             " %" PRIu64 " %" PRIu64,
             untold->contexts, untold->events, untold->calls, untold->switches, untold->executions,
             untold->pauses, untold->walks.walks, untold->walks.declined, untold->abandoned);
    vmt_journal_add("checked", text);
    checker.untold = (struct untold){0};
}

static void count_event(struct checked *checked, unsigned type)
{
    struct untold *untold = &checker.untold;
    untold->contexts += checked->generation != vmt_generation;
    checked->generation = vmt_generation;
    checked->events += type != VMT_ON_CONTEXT_NEW;
    untold->events++;
    untold->calls += type == VMT_ON_ENTRY;
    untold->switches += type == VMTAP_ON_SWITCH_;
    untold->executions += type == VMTAP_ON_EXECUTE_BEGIN_;
    untold->pauses += type == VMTAP_ON_GC_BEGIN_;
    /* So that most are counted even of a process that is killed. */
    if (++checker.events > checker.next_telling) {
        checker.next_telling = checker.events + checker.events / 4;
        tell_totals();
    }
}

static void retire(struct checked *checked, uint64_t mark)
{
    vmt_pairs_take(&checker.contexts, checked->id, 0);
    vmt_pairs_put(&checker.contexts, checked->id, 0, mark);
    vmt_model_free(&checked->model);
    vmt_spans_free(&checked->spans);
    vmt_pairs_free(&checked->ledger.live);
    vmt_heap_free(checked);
}

/* An OS thread's address is reused and its id changes in a fork, so each gets a number. */
static uint64_t own_number(void)
{
    static uint64_t numbered;
    static _Thread_local uint64_t number;
    if (!number) {
        number = ++numbered;
        vmt_pairs_put(&checker.os_threads, VMTAP_ID(vmt_os_thread_self()), 0, number);
    }
    return number;
}

static bool os_thread_lives(uint64_t number)
{
    const struct vmt_os_thread *listed = NULL;
    vmt_registry_lock();
    while ((listed = vmt_os_thread_next(listed)) &&
           vmt_pairs_get(&checker.os_threads, VMTAP_ID(listed), 0) != number)
        continue;
    vmt_registry_unlock();
    return listed != NULL;
}

static void tell_fault(const struct checked *checked, const struct vmt_finding *finding)
{
    struct vmt_told_stack stack;
    char where[256];
    vmt_model_tell(&checked->model, &stack);
    snprintf(where, sizeof where, "event %" PRIu64 " of context %s (%#" PRIx64 ") in process %ld",
             checked->events, checked->name, checked->id, (long)getpid());
    vmt_finding_tell(finding, where, &stack);
}

/* An OS thread that ended inside an execution took its frames along, which is no fault. */
static bool give_up(struct checked *checked, const struct vmt_finding *finding)
{
    own_number();
    if (vmt_spans_orphaned(&checked->spans, os_thread_lives))
        checker.untold.abandoned++;
    else
        tell_fault(checked, finding);
    retire(checked, EXCUSED_CONTEXT);
    tell_totals();
    return false;
}

static bool judge_event_labels(const struct checked *checked, struct vmt_finding *finding)
{
    const struct vmt_checked_event *event = &finding->event;
    unsigned type = event->type;
    const struct vmt_model_frame *top = vmt_model_top(checked->model.running);
    bool takes_label = type == VMT_ON_ENTRY || type == VMTAP_ON_FRAME_ ||
                       ((type == VMTAP_ON_HOST_PUSH_ || type == VMTAP_ON_HOST_POP_) && event->name);
    if (takes_label && !vmt_label_judge(finding, event->name, "the label"))
        return false;
    return !top || !vmt_event_walks(event) ||
           vmt_label_judge(finding, top->label, "the label of a live frame");
}

static bool judge_walker(struct checked *checked, vmt_state *state, struct vmt_finding *finding)
{
    unsigned type = finding->event.type;
    if (type == VMT_ON_CONTEXT_FREE)
        return vmt_walks_conclude(&checked->walks, &checked->model, finding);
    /* A refresh runs inside another event, which the model has applied and the engine has not. */
    if (checked->model.lists || !vmt_event_walks(&finding->event) || state->refresh.under_way)
        return true;
    /* The timer thread walks under this lock too. */
    vmt_state_lock(state);
    bool sound = vmt_walks_judge(&checked->walks, &checked->model, finding,
                                 vmt_spans_executing(&checked->spans), &checker.untold.walks);
    vmt_state_unlock(state);
    return sound;
}

/* The events' own faults come first, since the walker would only disagree with their results. */
static bool judge(struct checked *checked, vmt_state *state, struct vmt_finding *finding)
{
    struct vmt_model *model = &checked->model;
    return (vmt_model_judge(model, finding) &&
            vmt_spans_follow(&checked->spans, model, finding, own_number()) &&
            judge_event_labels(checked, finding) &&
            vmt_ledger_follow(&checked->ledger, finding, model->late) &&
            judge_walker(checked, state, finding) && vmt_model_apply(model, finding)) ||
           give_up(checked, finding);
}

static void tell_stray(const struct vmtap_context *context, const struct vmt_finding *finding)
{
    char where[128];
    snprintf(where, sizeof where, "context %#" PRIx64 " in process %ld", VMTAP_ID(context),
             (long)getpid());
    vmt_finding_tell(finding, where, NULL);
    vmt_pairs_put(&checker.contexts, VMTAP_ID(context), 0, EXCUSED_CONTEXT);
}

static bool judge_context(struct vmtap_context *context, struct vmt_finding *finding)
{
    unsigned type = finding->event.type;
    uint64_t found = vmt_pairs_get(&checker.contexts, VMTAP_ID(context), 0);
    if (found == EXCUSED_CONTEXT ||
        (found == FREED_CONTEXT && (type == VMTAP_ON_FREE_ || type == VMTAP_ON_THREAD_FREE_)))
        return true;
    if (found == UNKNOWN_CONTEXT || found == FREED_CONTEXT) {
        vmt_fault(finding, found ? VMT_RULE_AFTER_FREE : VMT_RULE_CONTEXT, "%s",
                  found ? "a context is used after vmtap_context_free()"
                        : "a context is used that was never made, or has been moved or copied");
        tell_stray(context, finding);
        return true;
    }
    struct checked *checked = (struct checked *)(uintptr_t)found;
    if (!context->state_ || vmt_life_of(context->state_) != VMT_OPEN) {
        retire(checked, EXCUSED_CONTEXT);
        return true;
    }
    count_event(checked, type);
    if (!judge(checked, context->state_, finding)) {
        /* Even a forbidden context walks for the host's frames. */
        vmt_state_lock(context->state_);
        context->state_->stack.walker.walk = NULL;
        vmt_state_unlock(context->state_);
        return false;
    }
    if (type == VMT_ON_CONTEXT_FREE) {
        retire(checked, FREED_CONTEXT);
        tell_totals();
    }
    return true;
}

bool vmt_check_event(struct vmtap_context *context, unsigned type, uint64_t thread, uint64_t first,
                     uint64_t second, const char *name)
{
    struct vmt_finding finding;
    if (!begin_judging())
        return true;
    int saved = errno;
    finding.event = (struct vmt_checked_event){type, thread, first, second, name};
    finding.failed = false;
    bool sound = judge_context(context, &finding);
    end_judging();
    errno = saved;
    return sound;
}

void vmt_check_keep_listening(struct vmtap_context *context)
{
    VMTAP_STORE_(context->wants_, VMTAP_WANTS_EVENTS_);
    context->sampled_ = vmt_objects_every_slot();
    context->allocation_budget_ = 0;
}

static void start_checking(struct vmtap_context *context, struct vmt_finding *finding,
                           const struct vmtap_engine *engine)
{
    vmt_state *state = context->state_;
    uint64_t found = vmt_pairs_get(&checker.contexts, VMTAP_ID(context), 0);
    if (found > EXCUSED_CONTEXT) {
        vmt_fault(finding, VMT_RULE_CONTEXT, "a context is made over one that was never freed");
        give_up((struct checked *)(uintptr_t)found, finding);
        return;
    }
    if (!state || vmt_life_of(state) != VMT_OPEN) {
        vmt_pairs_put(&checker.contexts, VMTAP_ID(context), 0, EXCUSED_CONTEXT);
        return;
    }
    struct checked *checked = vmt_heap_zeroed(1, sizeof *checked);
    if (!checked || !vmt_pairs_put(&checker.contexts, VMTAP_ID(context), 0, VMTAP_ID(checked))) {
        vmt_heap_free(checked);
        vmt_fault_no_room(finding);
        tell_stray(context, finding);
        return;
    }
    checked->id = VMTAP_ID(context);
    snprintf(checked->name, sizeof checked->name, "%s", state->name);
    checked->model.lists = !state->engine.walk;
    /* Such an engine is attached to from outside, and has run before. */
    checked->model.late = state->engine.interrupt != NULL;
    checked->walks = (struct vmt_walks){.engine = &state->stack.walker,
                                        .pushes_first = state->engine.flags & VMTAP_PUSHES_FIRST,
                                        .interrupted = state->engine.interrupt != NULL};
    count_event(checked, VMT_ON_CONTEXT_NEW);
    vmt_check_keep_listening(context);
    if (engine && engine->size < offsetof(struct vmtap_engine, refresh)) {
        vmt_fault(finding, VMT_RULE_ENGINE_SIZE,
                  "the engine's size is %zu, so its callbacks are never called", engine->size);
        give_up(checked, finding);
    }
}

void vmt_check_context_new(struct vmtap_context *context, uint64_t thread,
                           const struct vmtap_engine *engine)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct vmt_finding finding = {
        .event = {.type = VMT_ON_CONTEXT_NEW, .thread = thread, .name = context->name_}};
    pthread_once(&once, listen_to_forks);
    if (!begin_judging())
        return;
    start_checking(context, &finding, engine);
    end_judging();
}

void vmt_check_context_free(struct vmtap_context *context)
{
    vmt_check_event(context, VMT_ON_CONTEXT_FREE, 0, 0, 0, context->name_);
}

/* It touches no context, as their binary may have been unloaded. */
__attribute__((destructor)) static void judge_exit(void)
{
    if (!vmt_checking || judging || !begin_judging())
        return;
    for (size_t at = 0; at < checker.contexts.room; at++) {
        if (checker.contexts.slots[at].value <= EXCUSED_CONTEXT)
            continue;
        struct checked *checked = (struct checked *)(uintptr_t)checker.contexts.slots[at].value;
        struct vmt_finding finding = {.event.type = VMT_ON_EXIT};
        if (checked->generation == vmt_generation &&
            !(vmt_spans_follow(&checked->spans, &checked->model, &finding, own_number()) &&
              vmt_walks_conclude(&checked->walks, &checked->model, &finding)))
            tell_fault(checked, &finding);
    }
    if (checker.untold.events)
        tell_totals();
    vmt_guard_release();
    end_judging();
}
