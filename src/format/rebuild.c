#include "format/rebuild.h"

#include "format/chain.h"

#include <vmtap/context.h>

static enum vmt_imbalance blame(struct vmt_rebuild *rebuild, enum vmt_imbalance imbalance,
                                const struct vmt_thread *thread, uint32_t place)
{
    rebuild->shown.culprit = place ? thread->frames.at[place - 1].label : NULL;
    rebuild->shown.culprit_frame = place ? thread->frames.at[place - 1].id : 0;
    return imbalance;
}

static enum vmt_imbalance no_room(struct vmt_rebuild *rebuild)
{
    vmt_rebuild_forget(rebuild);
    return blame(rebuild, VMT_NO_ROOM, NULL, 0);
}

static bool is_activity(const struct vmt_thread *thread, uint32_t place)
{
    return thread->frames.at[place - 1].id == VMTAP_NO_FRAME;
}

/* The depth that keeps the frame at `place` and its activities. */
static uint32_t with_activities(const struct vmt_thread *thread, uint32_t place)
{
    while (place < thread->frames.depth && is_activity(thread, place + 1))
        place++;
    return place;
}

/* Says what is wrong with removing the frames above `depth` unannounced. */
static enum vmt_imbalance left_above(struct vmt_rebuild *rebuild, const struct vmt_thread *thread,
                                     uint32_t depth)
{
    uint32_t top = thread->frames.depth;
    if (top == depth)
        return VMT_BALANCED;
    return blame(rebuild, is_activity(thread, top) ? VMT_NEVER_LEFT : VMT_NEVER_RETURNED, thread,
                 top);
}

static void lose_frames(struct vmt_thread *thread)
{
    vmt_frames_keep(&thread->frames, 0);
    thread->unknown = true;
}

/* Pushes a call on `parent`. `*from` gets the number of the first frame to show again. */
static enum vmt_imbalance push_call(struct vmt_rebuild *rebuild, struct vmt_thread *thread,
                                    uint64_t frame, uint64_t parent, const char *label,
                                    uint32_t *from)
{
    enum vmt_imbalance imbalance = VMT_BALANCED;
    bool was_unknown = thread->unknown;
    uint32_t place = vmt_frames_find(&thread->frames, parent);
    if (place || (parent == 0 && !was_unknown)) {
        place = with_activities(thread, place);
        imbalance = left_above(rebuild, thread, place);
        vmt_frames_keep(&thread->frames, place);
    } else {
        /* A frame that is missing from a stack known to be partial surprises nobody. */
        if (!was_unknown)
            imbalance = blame(rebuild, VMT_NO_SUCH_PARENT, thread, thread->frames.depth);
        vmt_frames_keep(&thread->frames, parent ? with_activities(thread, 0) * was_unknown : 0);
        thread->unknown = parent != 0;
    }
    if (frame == 0 || frame == VMTAP_NO_FRAME) {
        lose_frames(thread);
        *from = 0;
        return blame(rebuild, VMT_BAD_FRAME, thread, 0);
    }
    place = vmt_frames_find(&thread->frames, frame);
    if (place) {
        imbalance = blame(rebuild, VMT_FRAME_IN_USE, thread, place);
        lose_frames(thread);
    }
    *from = thread->frames.depth;
    vmt_frames_push(&thread->frames, frame, label);
    return imbalance;
}

enum vmt_imbalance vmt_rebuild_entry(struct vmt_rebuild *rebuild, uint64_t id, uint64_t frame,
                                     uint64_t parent, const char *label)
{
    uint32_t from;
    struct vmt_thread *thread = vmt_chain_imply(rebuild, id);
    if (!thread || !vmt_chain_reserve(rebuild, thread))
        return no_room(rebuild);
    enum vmt_imbalance imbalance = push_call(rebuild, thread, frame, parent, label, &from);
    vmt_chain_show_top(rebuild, thread, from);
    return imbalance;
}

enum vmt_imbalance vmt_rebuild_return(struct vmt_rebuild *rebuild, uint64_t id, uint64_t frame,
                                      uint64_t parent)
{
    enum vmt_imbalance imbalance = VMT_BALANCED;
    struct vmt_thread *thread = vmt_chain_imply(rebuild, id);
    if (!thread)
        return no_room(rebuild);
    uint32_t place = vmt_frames_find(&thread->frames, frame);
    if (place) {
        uint32_t below = place - 1;
        while (below && is_activity(thread, below))
            below--;
        imbalance = left_above(rebuild, thread, place);
        if (!imbalance &&
            (below ? thread->frames.at[below - 1].id != parent : parent != 0 && !thread->unknown))
            imbalance = blame(rebuild, VMT_WRONG_PARENT, thread, place);
        vmt_frames_keep(&thread->frames, place - 1);
    } else {
        if (!thread->unknown)
            imbalance = blame(rebuild, VMT_NO_SUCH_FRAME, thread, thread->frames.depth);
        lose_frames(thread);
        thread->unknown = parent != 0 || imbalance;
    }
    vmt_chain_show_top(rebuild, thread, thread->frames.depth);
    return imbalance;
}

enum vmt_imbalance vmt_rebuild_unwind(struct vmt_rebuild *rebuild, uint64_t id, uint64_t frame)
{
    enum vmt_imbalance imbalance = VMT_BALANCED;
    struct vmt_thread *thread = vmt_chain_imply(rebuild, id);
    if (!thread)
        return no_room(rebuild);
    uint32_t place = vmt_frames_find(&thread->frames, frame);
    if (place || (frame == 0 && !thread->unknown)) {
        vmt_frames_keep(&thread->frames, with_activities(thread, place));
    } else {
        if (!thread->unknown)
            imbalance = blame(rebuild, VMT_NO_SUCH_FRAME, thread, thread->frames.depth);
        lose_frames(thread);
        thread->unknown = frame != 0;
    }
    vmt_chain_show_top(rebuild, thread, thread->frames.depth);
    return imbalance;
}

/*
 * The thread that a replayed frame belongs to. A replay lists the whole chain, unless it follows a
 * resume and lists only the thread that now runs.
 */
static struct vmt_thread *replayed_thread(struct vmt_rebuild *rebuild, uint64_t id, uint64_t parent)
{
    struct vmt_thread *thread = vmt_chain_find(rebuild, id);
    bool chained = thread && thread->chained;
    bool alone = chained && thread == rebuild->running &&
                 (rebuild->last == VMT_AFTER_RESUME ||
                  (rebuild->last == VMT_AFTER_REPLAY_OF_ONE && parent != 0));
    bool continues = rebuild->last == VMT_AFTER_REPLAY_OF_CHAIN;
    if (!chained) {
        vmt_chain_go_back(rebuild, continues ? vmt_chain_find(rebuild, rebuild->replayed) : NULL);
        thread = vmt_chain_run(rebuild, id);
    }
    if (thread && thread == rebuild->outermost && !alone && (!chained || parent == 0)) {
        rebuild->unrooted = parent != 0;
        vmt_chain_show(rebuild);
    }
    rebuild->last = alone ? VMT_AFTER_REPLAY_OF_ONE : VMT_AFTER_REPLAY_OF_CHAIN;
    rebuild->replayed = id;
    return thread;
}

enum vmt_imbalance vmt_rebuild_replay(struct vmt_rebuild *rebuild, uint64_t id, uint64_t frame,
                                      uint64_t parent, const char *label)
{
    uint32_t from;
    struct vmt_thread *thread = replayed_thread(rebuild, id, parent);
    if (!thread || !vmt_chain_reserve(rebuild, thread))
        return no_room(rebuild);
    uint32_t place = vmt_frames_find(&thread->frames, frame);
    if (place && thread->frames.at[place - 1].label == label && !(thread->unknown && parent == 0))
        return VMT_BALANCED;
    enum vmt_imbalance imbalance = push_call(rebuild, thread, frame, parent, label, &from);
    if (thread == rebuild->running)
        vmt_chain_show_top(rebuild, thread, from);
    else
        vmt_chain_show(rebuild);
    return imbalance;
}

/* `previous`, which runs, gives way to `id`. Returns the imbalance. */
static enum vmt_imbalance suspend(struct vmt_rebuild *rebuild, uint64_t id, uint64_t reason)
{
    struct vmt_thread *previous = rebuild->running;
    struct vmt_thread *resumer = previous->resumer;
    if (reason == VMTAP_ENDED)
        vmt_frames_keep(&previous->frames, 0);
    vmt_chain_go_back(rebuild, resumer);
    if (reason == VMTAP_REPLACED || id == 0)
        return VMT_BALANCED;
    while (resumer && resumer->id != id && !resumer->frames.depth)
        resumer = resumer->resumer;
    if (resumer && resumer->id != id)
        return blame(rebuild, VMT_NOT_RESUMER, resumer, resumer->frames.depth);
    return VMT_BALANCED;
}

enum vmt_imbalance vmt_rebuild_switch(struct vmt_rebuild *rebuild, uint64_t id, uint64_t previous,
                                      uint64_t reason)
{
    enum vmt_imbalance imbalance = VMT_BALANCED;
    if (reason > VMTAP_REPLACED) {
        vmt_rebuild_forget(rebuild);
        return blame(rebuild, VMT_BAD_REASON, NULL, 0);
    }
    if (previous) {
        struct vmt_thread *thread = vmt_chain_find(rebuild, previous);
        if (reason != VMTAP_RESUMED && rebuild->running && !rebuild->late &&
            !(thread && thread->chained))
            imbalance = blame(rebuild, VMT_NOT_RUNNING, thread, thread ? thread->frames.depth : 0);
        if (!vmt_chain_imply(rebuild, previous))
            return no_room(rebuild);
    }
    if (reason != VMTAP_RESUMED && rebuild->running) {
        enum vmt_imbalance passed = suspend(rebuild, id, reason);
        imbalance = passed ? passed : imbalance;
    } else {
        struct vmt_thread *thread = vmt_chain_find(rebuild, id);
        if (thread && thread->chained && thread->frames.depth)
            imbalance = blame(rebuild, VMT_STILL_RUNNING, thread, thread->frames.depth);
    }
    bool resumes = reason == VMTAP_RESUMED || reason == VMTAP_REPLACED;
    if (id && !(resumes ? vmt_chain_run(rebuild, id) : vmt_chain_imply(rebuild, id)))
        return no_room(rebuild);
    rebuild->last = resumes ? VMT_AFTER_RESUME : VMT_AFTER_OTHER;
    return imbalance;
}

void vmt_rebuild_thread_free(struct vmt_rebuild *rebuild, uint64_t id)
{
    struct vmt_thread *thread = vmt_chain_find(rebuild, id);
    rebuild->last = VMT_AFTER_OTHER;
    if (thread && thread->chained) {
        vmt_frames_keep(&thread->frames, 0);
        vmt_chain_go_back(rebuild, thread->resumer);
    } else if (thread) {
        vmt_chain_delete(rebuild, thread);
    }
}

enum vmt_imbalance vmt_rebuild_enter(struct vmt_rebuild *rebuild, const char *label)
{
    struct vmt_thread *thread = rebuild->running ? rebuild->running : vmt_chain_run(rebuild, 0);
    if (!thread || !vmt_chain_reserve(rebuild, thread))
        return no_room(rebuild);
    rebuild->last = VMT_AFTER_OTHER;
    vmt_frames_push(&thread->frames, VMTAP_NO_FRAME, label);
    vmt_chain_show_top(rebuild, thread, thread->frames.depth - 1);
    return VMT_BALANCED;
}

enum vmt_imbalance vmt_rebuild_leave(struct vmt_rebuild *rebuild, const char *label)
{
    struct vmt_thread *thread = rebuild->running;
    rebuild->last = VMT_AFTER_OTHER;
    /* A call on another thread, such as a finaliser's, may have come and gone with no switch. */
    while (thread && !thread->frames.depth)
        thread = thread->resumer;
    if (!thread)
        return blame(rebuild, rebuild->late ? VMT_BALANCED : VMT_NO_SUCH_FRAME, NULL, 0);
    uint32_t top = thread->frames.depth;
    uint32_t place = top;
    while (place && !(is_activity(thread, place) && thread->frames.at[place - 1].label == label))
        place--;
    if (!place)
        return blame(rebuild, rebuild->late ? VMT_BALANCED : VMT_NO_SUCH_FRAME, NULL, 0);
    vmt_chain_go_back(rebuild, thread);
    /* Activities may overlap, so those above this one stay. */
    top = with_activities(thread, place);
    enum vmt_imbalance imbalance = left_above(rebuild, thread, top);
    vmt_frames_keep(&thread->frames, top);
    for (uint32_t at = place; at < top; at++)
        thread->frames.at[at - 1].label = thread->frames.at[at].label;
    vmt_frames_keep(&thread->frames, top - 1);
    vmt_chain_show_top(rebuild, thread, place - 1);
    return imbalance;
}

void vmt_rebuild_forget(struct vmt_rebuild *rebuild)
{
    while (rebuild->threads.count)
        vmt_chain_delete(rebuild, rebuild->threads.at[0].item);
    vmt_index_clear(&rebuild->threads);
    rebuild->outermost = rebuild->running = NULL;
    rebuild->late = rebuild->unrooted = true;
    rebuild->last = VMT_AFTER_OTHER;
    vmt_chain_show(rebuild);
}

struct vmt_rebuild *vmt_rebuild_new(bool late)
{
    struct vmt_rebuild *rebuild = calloc(1, sizeof *rebuild);
    if (rebuild && late)
        vmt_rebuild_forget(rebuild);
    return rebuild;
}

void vmt_rebuild_free(struct vmt_rebuild *rebuild)
{
    if (rebuild)
        vmt_rebuild_forget(rebuild);
    free(rebuild);
}

struct vmt_shown *vmt_rebuild_shown(struct vmt_rebuild *rebuild)
{
    return &rebuild->shown;
}
