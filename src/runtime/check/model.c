#include "runtime/check/model.h"

#include "format/heap.h"

#include <inttypes.h>

struct vmt_model_thread *vmt_model_thread(const struct vmt_model *model, uint64_t id)
{
    if (model->running && model->running->id == id)
        return model->running;
    return (struct vmt_model_thread *)(uintptr_t)vmt_pairs_get(&model->threads, id, 0);
}

const struct vmt_model_thread *vmt_model_innermost(const struct vmt_model *model)
{
    const struct vmt_model_thread *thread = model->running;
    while (thread && !thread->depth)
        thread = thread->resumer;
    return thread;
}

struct vmt_quote vmt_model_quote(const struct vmt_model_thread *thread)
{
    return vmt_quote(vmt_model_top(thread) ? vmt_model_top(thread)->label : "no frame");
}

void vmt_model_tell(const struct vmt_model *model, struct vmt_told_stack *stack)
{
    size_t told = 0;
    stack->title = "the stack before it";
    stack->depth = model->depth;
    for (const struct vmt_model_thread *thread = model->running; thread; thread = thread->resumer)
        for (size_t at = thread->depth; at-- > 0 && told < VMT_FRAMES_TOLD;)
            stack->frames[told++] =
                (struct vmtap_frame){thread->frames[at].label, thread->id, thread->frames[at].id};
}

/* Judging */

/* Whether a frame that is not there may be one from before the context was made. */
static bool may_be_older(const struct vmt_model *model, const struct vmt_model_thread *thread)
{
    return thread ? thread->partial : model->late;
}

static bool never_returned(struct vmt_finding *finding, const struct vmt_model_thread *thread)
{
    return vmt_fault(finding, VMT_RULE_LEAVES,
                     "%s (frame %#" PRIx64 ") never returned and was not unwound",
                     vmt_model_quote(thread).text, vmt_model_top(thread)->id);
}

static bool not_on_stack(struct vmt_finding *finding, const struct vmt_model_thread *thread)
{
    return vmt_fault(finding, VMT_RULE_LIVE_FRAME,
                     "frame %#" PRIx64 " is not on its thread's stack; %s is on top",
                     finding->event.first, vmt_model_quote(thread).text);
}

static bool judge_entry(const struct vmt_model *model, struct vmt_finding *finding)
{
    const struct vmt_checked_event *event = &finding->event;
    const struct vmt_model_thread *thread = vmt_model_thread(model, event->thread);
    const struct vmt_model_frame *top = vmt_model_top(thread);
    uint64_t parent = event->second;
    if (!event->thread || !event->first || event->first == VMTAP_NO_FRAME)
        return vmt_fault(finding, VMT_RULE_IDS, "%s is entered with a reserved %s id",
                         vmt_quote(event->name).text, event->thread ? "frame" : "thread");
    if (top ? top->id != parent : parent && !may_be_older(model, thread)) {
        if (top && (!parent || parent == top->parent ||
                    vmt_pairs_get(&model->places, event->thread, parent)))
            return never_returned(finding, thread);
        return vmt_fault(
            finding, VMT_RULE_PARENT,
            "%s is entered with a parent that is not on its thread's stack; %s is on top",
            vmt_quote(event->name).text, vmt_model_quote(thread).text);
    }
    uint64_t place = top ? vmt_pairs_get(&model->places, event->thread, event->first) : 0;
    return !place ||
           vmt_fault(finding, VMT_RULE_IDS,
                     "%s is entered with the frame id of %s, which is still live",
                     vmt_quote(event->name).text, vmt_quote(thread->frames[place - 1].label).text);
}

static bool judge_return(const struct vmt_model *model, struct vmt_finding *finding)
{
    const struct vmt_checked_event *event = &finding->event;
    const struct vmt_model_thread *thread = vmt_model_thread(model, event->thread);
    const struct vmt_model_frame *top = vmt_model_top(thread);
    if (!top)
        return may_be_older(model, thread) || not_on_stack(finding, thread);
    if (top->id != event->first)
        return vmt_pairs_get(&model->places, event->thread, event->first)
                   ? never_returned(finding, thread)
                   : not_on_stack(finding, thread);
    return top->parent == event->second ||
           vmt_fault(finding, VMT_RULE_PARENT,
                     "%s returns with another parent than it was entered with",
                     vmt_quote(top->label).text);
}

static bool judge_unwind(const struct vmt_model *model, struct vmt_finding *finding)
{
    const struct vmt_checked_event *event = &finding->event;
    const struct vmt_model_thread *thread = vmt_model_thread(model, event->thread);
    return !event->first || vmt_pairs_get(&model->places, event->thread, event->first) ||
           may_be_older(model, thread) || not_on_stack(finding, thread);
}

static bool judge_switch(const struct vmt_model *model, struct vmt_finding *finding)
{
    const struct vmt_checked_event *event = &finding->event;
    const struct vmt_model_thread *next = vmt_model_thread(model, event->thread);
    const struct vmt_model_thread *previous =
        event->first ? vmt_model_thread(model, event->first) : model->running;
    bool previous_runs = previous && previous->chained;
    if (event->second > VMTAP_REPLACED)
        return vmt_fault(finding, VMT_RULE_SWITCH,
                         "a thread switch has a reason that is not 0 to 3");
    if (event->second == VMTAP_RESUMED) {
        /* One above `previous` went back to it with no switch. */
        const struct vmt_model_thread *beneath = previous_runs ? previous : model->running;
        while (next && next->chained && beneath && beneath != next)
            beneath = beneath->resumer;
        return !next || beneath != next || !next->depth ||
               vmt_fault(finding, VMT_RULE_SWITCH,
                         "a thread is resumed that never yielded; %s is on top of it",
                         vmt_model_quote(next).text);
    }
    if (!previous_runs)
        return !model->running || model->late ||
               vmt_fault(finding, VMT_RULE_SWITCH,
                         "a thread gives way that is not running; %s is on top of it",
                         vmt_model_quote(previous).text);
    const struct vmt_model_thread *resumer = previous->resumer;
    while (resumer && resumer != next && !resumer->depth)
        resumer = resumer->resumer;
    return event->second == VMTAP_REPLACED || !event->thread || !resumer || resumer == next ||
           vmt_fault(finding, VMT_RULE_SWITCH,
                     "a thread gives way to another than its resumer, which is in %s",
                     vmt_model_quote(resumer).text);
}

/* One that ran with no switch may have been left with none. */
static bool judge_thread_free(const struct vmt_model *model, struct vmt_finding *finding)
{
    const struct vmt_model_thread *thread = vmt_model_thread(model, finding->event.thread);
    return !thread || !thread->chained || !thread->depth || (thread->implied && thread->resumer) ||
           vmt_fault(finding, VMT_RULE_THREAD_FREE,
                     "a thread is freed that is still running; %s is on top of it",
                     vmt_model_quote(thread).text);
}

static bool judge_listing(const struct vmt_model *model, struct vmt_finding *finding)
{
    const struct vmt_checked_event *event = &finding->event;
    const struct vmt_model_thread *thread = model->running;
    if (!model->unlisted)
        return model->late || vmt_pairs_get(&model->places, event->thread, event->first) ||
               vmt_fault(finding, VMT_RULE_LISTING, "%s is listed, and was never entered",
                         vmt_quote(event->name).text);
    const struct vmt_model_frame *due = &thread->frames[thread->depth - model->unlisted];
    if (event->type != VMTAP_ON_FRAME_)
        return vmt_fault(finding, VMT_RULE_LISTING,
                         "a thread was resumed, and its frame %s was not listed",
                         vmt_quote(due->label).text);
    return (event->thread == thread->id && event->first == due->id &&
            event->second == due->parent) ||
           vmt_fault(finding, VMT_RULE_LISTING,
                     "%s is listed where %s (frame %#" PRIx64 ", parent %#" PRIx64 ") is due",
                     vmt_quote(event->name).text, vmt_quote(due->label).text, due->id, due->parent);
}

/* With a walker, only a frame that had no entry here needs to be listed. */
static bool is_announcement(const struct vmt_model *model, const struct vmt_checked_event *event)
{
    return event->type == VMTAP_ON_FRAME_ && !model->lists &&
           !vmt_pairs_get(&model->places, event->thread, event->first);
}

bool vmt_model_judge(const struct vmt_model *model, struct vmt_finding *finding)
{
    unsigned type = finding->event.type;
    if ((model->unlisted && vmt_event_walks(&finding->event)) ||
        (model->lists && type == VMTAP_ON_FRAME_))
        return judge_listing(model, finding);
    if (is_announcement(model, &finding->event))
        return !vmt_model_top(vmt_model_thread(model, finding->event.thread)) ||
               judge_entry(model, finding);
    if (model->unannounced && type != VMT_ON_ENTRY && vmt_event_walks(&finding->event))
        return vmt_fault(finding, VMT_RULE_WALK_FRAMES,
                         "the walker lists %s in a resumed thread, and it was never entered",
                         vmt_quote(model->unannounced).text);
    switch (type) {
    case VMT_ON_ENTRY:
        return judge_entry(model, finding);
    case VMT_ON_RETURN:
        return judge_return(model, finding);
    case VMTAP_ON_UNWIND_:
        return judge_unwind(model, finding);
    case VMTAP_ON_SWITCH_:
        return judge_switch(model, finding);
    case VMTAP_ON_THREAD_FREE_:
        return judge_thread_free(model, finding);
    default:
        return true;
    }
}

/* Applying */

static void keep_frames(struct vmt_model *model, struct vmt_model_thread *thread, size_t depth)
{
    if (thread->chained)
        model->depth -= thread->depth - depth;
    while (thread->depth > depth)
        vmt_pairs_take(&model->places, thread->id, thread->frames[--thread->depth].id);
}

static void delete_thread(struct vmt_model *model, struct vmt_model_thread *thread)
{
    vmt_pairs_take(&model->threads, thread->id, 0);
    vmt_heap_free(thread->frames);
    vmt_heap_free(thread);
}

static void suspend_running(struct vmt_model *model)
{
    struct vmt_model_thread *left = model->running;
    model->running = left->resumer;
    model->depth -= left->depth;
    model->unlisted = 0;
    left->chained = false;
    if (!left->depth)
        delete_thread(model, left);
}

/* Goes back to the thread if it is in the chain, and otherwise resumes it. */
static bool run_thread(struct vmt_model *model, uint64_t id, bool implied)
{
    struct vmt_model_thread *thread = vmt_model_thread(model, id);
    if (thread && thread->chained) {
        while (model->running && model->running != thread)
            suspend_running(model);
        return true;
    }
    if (!thread) {
        thread = vmt_heap_zeroed(1, sizeof *thread);
        if (!thread || !vmt_pairs_put(&model->threads, id, 0, VMTAP_ID(thread))) {
            vmt_heap_free(thread);
            return false;
        }
        thread->id = id;
        thread->partial = model->late;
    }
    thread->resumer = model->running;
    thread->chained = true;
    thread->implied = implied;
    model->running = thread;
    model->depth += thread->depth;
    model->unlisted = model->lists && !implied ? thread->depth : 0;
    return true;
}

bool vmt_model_imply(struct vmt_model *model, struct vmt_finding *finding)
{
    const struct vmt_checked_event *event = &finding->event;
    bool of_a_frame = event->type == VMT_ON_ENTRY || event->type == VMT_ON_RETURN ||
                      event->type == VMTAP_ON_UNWIND_;
    if (!of_a_frame && (event->type != VMTAP_ON_SWITCH_ || !event->first))
        return false;
    uint64_t id = of_a_frame ? event->thread : event->first;
    if (model->running && model->running->id == id)
        return false;
    return run_thread(model, id, true) || vmt_fault_no_room(finding);
}

static bool push_frame(struct vmt_model *model, const struct vmt_checked_event *event)
{
    struct vmt_model_thread *thread = model->running;
    struct vmt_model_frame *frames =
        vmt_heap_grow(thread->frames, &thread->room, thread->depth + 1, sizeof *frames);
    if (!frames)
        return false;
    thread->frames = frames;
    model->unannounced = NULL;
    if (!thread->depth)
        thread->partial = event->second != 0;
    frames[thread->depth++] =
        (struct vmt_model_frame){event->first, event->second, event->name, ++model->entries};
    model->depth++;
    uint64_t label = vmtap_label_id(event->name);
    return vmt_pairs_put(&model->places, thread->id, event->first, thread->depth) &&
           (model->lists || vmt_pairs_get(&model->labels, label, 0) ||
            vmt_pairs_put(&model->labels, label, 0, model->entries));
}

static bool apply_switch(struct vmt_model *model, const struct vmt_checked_event *event)
{
    if (event->second != VMTAP_RESUMED && model->running) {
        if (event->second == VMTAP_ENDED)
            keep_frames(model, model->running, 0);
        suspend_running(model);
    }
    bool resumes = event->second == VMTAP_RESUMED || event->second == VMTAP_REPLACED;
    return !event->thread || run_thread(model, event->thread, !resumes);
}

/* Those that it resumed run on. */
static void free_thread(struct vmt_model *model, struct vmt_model_thread *thread)
{
    if (!thread)
        return;
    keep_frames(model, thread, 0);
    if (thread == model->running)
        model->unlisted = 0;
    if (thread->chained) {
        struct vmt_model_thread **link = &model->running;
        while (*link && *link != thread)
            link = &(*link)->resumer;
        *link = thread->resumer;
    }
    delete_thread(model, thread);
}

bool vmt_model_apply(struct vmt_model *model, struct vmt_finding *finding)
{
    const struct vmt_checked_event *event = &finding->event;
    vmt_model_imply(model, finding);
    if (finding->failed)
        return false;
    if (is_announcement(model, event)) {
        /* Before any call, it is one of the frames that are older than the context. */
        model->late |= !model->entries;
        if (!model->entries)
            return true;
        return (run_thread(model, event->thread, true) && push_frame(model, event)) ||
               vmt_fault_no_room(finding);
    }
    struct vmt_model_thread *running = model->running;
    switch (event->type) {
    case VMT_ON_ENTRY:
        return push_frame(model, event) || vmt_fault_no_room(finding);
    case VMT_ON_RETURN:
        keep_frames(model, running, running->depth ? running->depth - 1 : 0);
        break;
    case VMTAP_ON_UNWIND_:
        keep_frames(model, running, vmt_pairs_get(&model->places, event->thread, event->first));
        break;
    case VMTAP_ON_SWITCH_:
        return apply_switch(model, event) || vmt_fault_no_room(finding);
    case VMTAP_ON_THREAD_FREE_:
        free_thread(model, vmt_model_thread(model, event->thread));
        break;
    case VMTAP_ON_FRAME_:
        if (model->unlisted)
            model->unlisted--;
        break;
    case VMTAP_ON_EXECUTE_END_:
        /* Or an engine with a new thread for each script, and no switches, would pile them up. */
        while (model->running && model->running->implied && !model->running->depth &&
               model->running->resumer && model->running->id != event->thread)
            suspend_running(model);
        break;
    default:
        break;
    }
    return true;
}

void vmt_model_free(struct vmt_model *model)
{
    for (size_t at = 0; at < model->threads.room; at++) {
        struct vmt_model_thread *thread = (void *)(uintptr_t)model->threads.slots[at].value;
        if (thread)
            vmt_heap_free(thread->frames);
        vmt_heap_free(thread);
    }
    vmt_pairs_free(&model->threads);
    vmt_pairs_free(&model->places);
    vmt_pairs_free(&model->labels);
}
