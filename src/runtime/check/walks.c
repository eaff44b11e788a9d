#include "runtime/check/walks.h"

#include "runtime/check/guard.h"
#include "runtime/check/labels.h"
#include "runtime/check/trial.h"

#include <inttypes.h>

enum {
    TOP_FRAMES = 32,
    FIRST_THOROUGH = 256,
    THOROUGH_PERIOD = 4096,
    IDLE_POLLS = 20,
    REMOTE_CREDIT = 64
};

/* One comparison of a walk with the model. */
struct hearing {
    struct vmt_walks *walks;
    struct vmt_model *model;
    struct vmt_finding *finding;
    struct vmt_trial trial;
    /* Where they part: what the walker gave and what the events have, or NULL at an end. */
    const struct vmtap_frame *listed;
    const struct vmt_model_thread *thread;
    const struct vmt_model_frame *due;
    size_t agreed;
};

static const char *who(const struct vmt_trial *trial)
{
    if (trial->thread)
        return "asked for one thread, the walker";
    if (trial->failing_read)
        return "after a failed read, the walker";
    if (trial->elsewhere)
        return "on another OS thread, the walker";
    return trial->remote ? "by remote reads, the walker" : "the walker";
}

/* After a fault. Returns false. */
static bool show_walk(struct vmt_finding *finding, const struct vmt_trial *trial)
{
    struct vmt_told_stack *told = &finding->listed;
    told->title = "the walker listed";
    told->depth = trial->walked.count;
    for (size_t at = 0; at < told->depth && at < VMT_FRAMES_TOLD; at++)
        told->frames[at] = trial->walked.frames[at];
    return false;
}

static bool survives(struct vmt_finding *finding, struct vmt_trial *trial)
{
    vmt_trial_run(trial);
    if (trial->crash < 0)
        return vmt_fault(finding, VMT_RULE_WALK_ALONE, "%s calls vmtap", who(trial));
    return !trial->crash ||
           vmt_fault(finding, trial->remote ? VMT_RULE_WALK_REMOTE : VMT_RULE_WALK_SAFE,
                     "%s crashed: %s", who(trial), strsignal(trial->crash));
}

/* A walker may know no name, and an entry with one in brackets stands for no function. */
static bool is_same_label(struct vmt_finding *finding, const char *listed, const char *other)
{
    if (listed == other)
        return true;
    uint64_t id = vmt_label_judge(finding, listed, "a label that the walker lists");
    return id && vmt_label_judge(finding, other, "the label of a live frame") &&
           (id < VMTAP_LABEL_FIRST_ID_ || *other == '[' || !strcmp(listed, other));
}

/* A function may get a better name while it runs. No older frame has that one. */
static bool is_its_label(const struct hearing *hearing, const char *listed,
                         const struct vmt_model_frame *frame)
{
    if (is_same_label(hearing->finding, listed, frame->label))
        return true;
    if (hearing->finding->failed || vmtap_label_id(listed) < vmtap_label_id(frame->label))
        return false;
    uint64_t first_use = vmt_pairs_get(&hearing->model->labels, vmtap_label_id(listed), 0);
    return !first_use || first_use > frame->serial;
}

static bool is_frame(const struct vmtap_frame *listed, uint64_t thread, uint64_t frame)
{
    return listed->thread == thread && listed->frame == frame;
}

/* How many frames at the top of a walk the library leaves out or soon drops. */
static size_t count_excused(const struct hearing *hearing)
{
    const struct vmt_checked_event *event = &hearing->finding->event;
    const struct vmt_walked *walked = &hearing->trial.walked;
    const struct vmt_walks *walks = hearing->walks;
    if (!walked->count)
        return 0;
    if (event->type == VMT_ON_ENTRY && is_frame(walked->frames, event->thread, event->first))
        return walks->pushes_first ||
               is_frame(walked->frames, walks->returned_thread, walks->returned_frame);
    if (event->type != VMTAP_ON_SWITCH_)
        return 0;
    if (hearing->trial.thread)
        return 0;
    size_t ending = 0;
    while (event->second == VMTAP_ENDED && ending < walked->count &&
           walked->frames[ending].thread == event->first)
        ending++;
    return ending;
}

static bool agrees(struct hearing *hearing)
{
    const struct vmt_checked_event *event = &hearing->finding->event;
    const struct vmt_walked *walked = &hearing->trial.walked;
    const struct vmtap_frame *end = walked->frames + walked->count;
    const struct vmtap_frame *listed = walked->frames + count_excused(hearing);
    const struct vmt_model *model = hearing->model;
    uint64_t only = hearing->trial.thread;
    const struct vmt_model_thread *thread = only ? vmt_model_thread(model, only) : model->running;
    /* What is left of a thread that ends is no matter. */
    if (!only && thread && event->type == VMTAP_ON_SWITCH_ && event->second == VMTAP_ENDED &&
        thread->id == event->first)
        thread = thread->resumer;
    uint64_t whole_thread = 0;
    hearing->agreed = 0;
    for (; thread; thread = only ? NULL : thread->resumer) {
        for (size_t at = thread->depth; at-- > 0; listed++, hearing->agreed++) {
            const struct vmt_model_frame *due = &thread->frames[at];
            if (listed == end && walked->cut)
                return true;
            if (listed != end && is_frame(listed, thread->id, due->id) &&
                is_its_label(hearing, listed->label, due))
                continue;
            hearing->listed = listed == end ? NULL : listed;
            hearing->thread = thread;
            hearing->due = due;
            return false;
        }
        if (thread->partial)
            return true;
        whole_thread = thread->id;
    }
    hearing->listed = listed;
    hearing->thread = NULL;
    hearing->due = NULL;
    return listed == end || (model->late && listed->thread != whole_thread);
}

/* Whether the walk shows the stack as the event will leave it. Names the event if so. */
static const char *came_late(const struct hearing *hearing)
{
    const struct vmt_checked_event *event = &hearing->finding->event;
    const struct vmtap_frame *listed = hearing->listed;
    if (hearing->agreed || hearing->trial.thread)
        return NULL;
    if (event->type == VMTAP_ON_SWITCH_)
        return listed && listed->thread == event->thread ? "a switch is reported after it is made"
                                                         : NULL;
    if (event->type == VMT_ON_RETURN && listed && is_frame(listed, event->thread, event->second))
        return "a return is reported after the pop";
    if (event->type == VMTAP_ON_UNWIND_ && listed && is_frame(listed, event->thread, event->first))
        return "an unwind is reported after its frames are dropped";
    return NULL;
}

static bool is_reversed(const struct hearing *hearing)
{
    const struct vmt_walked *walked = &hearing->trial.walked;
    const struct vmtap_frame *listed = hearing->listed;
    const struct vmt_model_thread *thread = hearing->thread;
    return listed && thread && thread->depth > 1 && hearing->due == vmt_model_top(thread) &&
           is_frame(listed, thread->id, thread->frames[0].id) &&
           listed + 1 < walked->frames + walked->count &&
           is_frame(listed + 1, thread->id, thread->frames[1].id);
}

static bool is_listed_later(const struct hearing *hearing)
{
    const struct vmt_walked *walked = &hearing->trial.walked;
    for (const struct vmtap_frame *at = hearing->listed; at < walked->frames + walked->count; at++)
        if (is_frame(at, hearing->thread->id, hearing->due->id))
            return true;
    return false;
}

static void explain_omission(const struct hearing *hearing)
{
    struct vmt_finding *finding = hearing->finding;
    const struct vmt_trial *trial = &hearing->trial;
    struct vmt_quote due = vmt_quote(hearing->due->label);
    bool of_resumer = hearing->due == vmt_model_top(hearing->thread) && !hearing->listed &&
                      hearing->thread != hearing->model->running;
    if (of_resumer && !trial->thread)
        vmt_fault(finding, VMT_RULE_WALK_RESUMERS, "the walker omits a resumer, which is in %s",
                  due.text);
    else if (!trial->walked.count)
        vmt_fault(finding, trial->thread ? VMT_RULE_WALK_THREAD : VMT_RULE_WALK_FRAMES,
                  "%s lists nothing, though %s is live%s", who(trial), due.text,
                  finding->event.type == VMT_ON_RETURN ? "; or the return comes after the pop"
                                                       : "");
    else
        vmt_fault(finding, VMT_RULE_WALK_FRAMES, "%s omits %s, which by the events is still live",
                  who(trial), due.text);
}

static void explain(const struct hearing *hearing)
{
    struct vmt_finding *finding = hearing->finding;
    const struct vmt_checked_event *event = &finding->event;
    const struct vmt_trial *trial = &hearing->trial;
    const struct vmtap_frame *listed = hearing->listed;
    const struct vmt_model_frame *due = hearing->due;
    struct vmt_quote name = vmt_quote(listed ? listed->label : "");
    if (!listed && !due)
        return;
    if (event->type == VMT_ON_ENTRY && listed && is_frame(listed, event->thread, event->first))
        vmt_fault(finding, VMT_RULE_BEFORE_PUSH, "the entry of %s is reported after the push",
                  vmt_quote(event->name).text);
    else if (is_reversed(hearing))
        vmt_fault(finding, VMT_RULE_WALK_ORDER,
                  "%s is reversed: it lists the outermost frame first", who(trial));
    else if (came_late(hearing))
        vmt_fault(finding, VMT_RULE_BEFORE_CHANGE, "%s", came_late(hearing));
    else if (listed && trial->thread && listed->thread != trial->thread)
        vmt_fault(finding, VMT_RULE_WALK_THREAD, "%s lists %s of another", who(trial), name.text);
    else if (listed && due && is_frame(listed, hearing->thread->id, due->id))
        vmt_fault(finding, VMT_RULE_WALK_IDS, "%s gives %s the label %s", who(trial),
                  vmt_quote(due->label).text, name.text);
    else if (listed && (!due || is_listed_later(hearing)))
        vmt_fault(finding, VMT_RULE_WALK_FRAMES, "%s lists %s, which by the events is not there",
                  who(trial), name.text);
    else if (!listed || (listed->label != due->label &&
                         vmt_pairs_get(&hearing->model->places, listed->thread, listed->frame)))
        explain_omission(hearing);
    else
        vmt_fault(finding, VMT_RULE_WALK_IDS,
                  "%s uses other ids: thread %#" PRIx64 " and frame %#" PRIx64
                  " for %s, where the events have %#" PRIx64 " and %#" PRIx64 " for %s",
                  who(trial), listed->thread, listed->frame, name.text, hearing->thread->id,
                  due->id, vmt_quote(due->label).text);
}

/* The walker may see an implied switch as made or as still to come. */
static bool judge_local(struct hearing *hearing)
{
    struct vmt_finding *finding = hearing->finding;
    if (agrees(hearing) || (!finding->failed && !hearing->trial.thread &&
                            vmt_model_imply(hearing->model, finding) && agrees(hearing)))
        return true;
    if (!finding->failed)
        explain(hearing);
    return show_walk(finding, &hearing->trial);
}

/* Frames that no event has named have only their labels to be judged by. */
static bool judge_labels(struct vmt_finding *finding, const struct vmt_trial *trial, size_t from)
{
    for (size_t at = from; at < trial->walked.count; at++)
        if (!vmt_label_judge(finding, trial->walked.frames[at].label,
                             "a label that the walker lists"))
            return show_walk(finding, trial);
    return true;
}

static bool is_like_local(struct vmt_finding *finding, const struct vmt_walked *remote,
                          const struct vmt_walked *local)
{
    if (remote->count > local->count || (remote->count < local->count && !remote->cut))
        return false;
    for (size_t at = 0; at < remote->count; at++) {
        const struct vmtap_frame *frame = &local->frames[at];
        if (!is_frame(&remote->frames[at], frame->thread, frame->frame) ||
            !is_same_label(finding, remote->frames[at].label, frame->label))
            return false;
    }
    return true;
}

static bool judge_remote(struct vmt_finding *finding, struct vmt_trial *trial,
                         const struct vmt_walked *local, bool must_succeed)
{
    if (!survives(finding, trial))
        return false;
    if (!trial->succeeded)
        return !must_succeed || vmt_fault(finding, VMT_RULE_WALK_REMOTE, "%s fails", who(trial));
    if (!local)
        return judge_labels(finding, trial, 0);
    if (!is_like_local(finding, &trial->walked, local))
        vmt_fault(finding, VMT_RULE_WALK_REMOTE, "%s lists other frames than it does locally",
                  who(trial));
    else if (local->count && !trial->reads)
        vmt_fault(finding, VMT_RULE_WALK_REMOTE,
                  "a remote walk reads the engine's memory directly, which may crash");
    return !finding->failed || show_walk(finding, trial);
}

/* `round` is 0, or counts the thorough ones. */
static bool judge_remotely(const struct hearing *hearing, bool must_succeed, uint64_t round)
{
    /* At a safe point, a local walk may give the stack of the tick. */
    const struct vmt_walked *local = hearing->walks->interrupted ? NULL : &hearing->trial.walked;
    struct vmt_trial trial = {
        .engine = hearing->walks->engine, .limit = hearing->trial.limit, .remote = true};
    /* A wary walker may refuse a frame that is half built, as a later reading will find it whole.
     */
    unsigned *credit = &hearing->walks->remote_credit;
    if (!judge_remote(hearing->finding, &trial, local, must_succeed && !*credit))
        return false;
    if (trial.succeeded && trial.walked.count)
        *credit = REMOTE_CREDIT;
    else if (!trial.succeeded && must_succeed)
        --*credit;
    if (!round || !trial.succeeded || !trial.reads)
        return true;
    /* Not the plain remainder, which would meet only some reads of a stack that repeats. */
    trial.failing_read = 1 + (round * 0x9e3779b97f4a7c15U >> 40) % trial.reads;
    if (!judge_remote(hearing->finding, &trial, local, false))
        return false;
    trial.failing_read = 0;
    trial.elsewhere = true;
    return (round & (round - 1)) || judge_remote(hearing->finding, &trial, local, local != NULL);
}

/* The thread that the library would ask for alone at this event, or 0. */
static uint64_t thread_asked_for(const struct vmt_model *model,
                                 const struct vmt_checked_event *event)
{
    const struct vmt_model_thread *thread = vmt_model_thread(model, event->thread);
    bool resumes = event->type == VMTAP_ON_SWITCH_ && !(thread && thread->chained);
    return resumes || event->type == VMTAP_ON_UNWIND_ ? event->thread : 0;
}

static bool judge_one_thread(struct hearing *hearing)
{
    struct vmt_trial *trial = &hearing->trial;
    trial->thread = thread_asked_for(hearing->model, &hearing->finding->event);
    if (!trial->thread)
        return true;
    if (!survives(hearing->finding, trial))
        return false;
    /* Its entry or its listing must come next. */
    if (trial->succeeded && trial->walked.count && trial->walked.frames->thread == trial->thread &&
        hearing->finding->event.type == VMTAP_ON_SWITCH_ &&
        !vmt_model_thread(hearing->model, trial->thread)) {
        if (!hearing->model->late)
            hearing->model->unannounced = trial->walked.frames->label;
        return judge_labels(hearing->finding, trial, 0);
    }
    return trial->succeeded
               ? judge_local(hearing)
               : vmt_fault(hearing->finding, VMT_RULE_WALK_THREAD, "%s fails", who(trial));
}

/* Returns 0, or the number of a thorough round. */
static uint64_t next_round(void)
{
    static uint64_t walks;
    static uint64_t rounds;
    if (++walks > FIRST_THOROUGH && walks % THOROUGH_PERIOD)
        return 0;
    vmt_guard_renew();
    return ++rounds;
}

static bool judge_walks(struct hearing *hearing, bool executing, struct vmt_walk_totals *totals)
{
    struct vmt_walks *walks = hearing->walks;
    struct vmt_model *model = hearing->model;
    struct vmt_finding *finding = hearing->finding;
    struct vmt_trial *trial = &hearing->trial;
    unsigned type = finding->event.type;
    /* Until its first call, an engine may be one that reports none. */
    bool compares = (model->entries || type == VMT_ON_ENTRY) && type != VMTAP_ON_FRAME_;
    /* One that began late may have missed returns, and catch up by an unwind. */
    compares &= !(model->late && type == VMTAP_ON_UNWIND_);
    bool of_stack = type == VMT_ON_ENTRY || type == VMT_ON_RETURN || type == VMTAP_ON_UNWIND_ ||
                    type == VMTAP_ON_SWITCH_ || type == VMTAP_ON_POLL_;
    bool must_succeed = compares && executing && of_stack;
    uint64_t round = model->depth || type == VMTAP_ON_POLL_ ? next_round() : 0;
    trial->limit = round ? model->depth + VMTAP_STACK_CAPACITY : TOP_FRAMES;
    totals->walks++;
    walks->polls += type == VMTAP_ON_POLL_;
    if (!survives(finding, trial))
        return false;
    if (!trial->succeeded) {
        totals->declined += executing;
        return !must_succeed || vmt_fault(finding, VMT_RULE_WALK_SUCCEEDS, "the walker fails");
    }
    walks->answered_polls += type == VMTAP_ON_POLL_ && trial->walked.count;
    if (!walks->walked && !compares && trial->walked.count)
        model->late = true;
    walks->walked = true;
    if (compares && !judge_local(hearing))
        return false;
    if ((!compares || model->late) &&
        !judge_labels(finding, trial, hearing->agreed + count_excused(hearing)))
        return false;
    return judge_remotely(hearing, must_succeed && !walks->interrupted, round) &&
           (!compares || judge_one_thread(hearing));
}

bool vmt_walks_judge(struct vmt_walks *walks, struct vmt_model *model, struct vmt_finding *finding,
                     bool executing, struct vmt_walk_totals *totals)
{
    const struct vmt_checked_event *event = &finding->event;
    struct hearing hearing = {walks, model, finding, .trial.engine = walks->engine};
    bool sound = judge_walks(&hearing, executing, totals);
    walks->returned_thread = event->type == VMT_ON_RETURN ? event->thread : 0;
    walks->returned_frame = event->first;
    return sound;
}

bool vmt_walks_conclude(const struct vmt_walks *walks, const struct vmt_model *model,
                        struct vmt_finding *finding)
{
    return model->entries || walks->answered_polls || walks->polls < IDLE_POLLS ||
           vmt_fault(finding, VMT_RULE_WALK_FRAMES,
                     "the walker failed or listed nothing at all %" PRIu64 " polls", walks->polls);
}
