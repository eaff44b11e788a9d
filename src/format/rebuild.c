#include "format/rebuild.h"

#include "format/frames.h"
#include "format/label.h"

#include <vmtap/context.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { FIRST_ROOM = 8 };

/* A thread is kept while it has frames or is in the resumer chain. */
struct thread {
    UT_hash_handle hh;
    uint64_t id;
    struct vmt_frames frames;
    bool unknown; /* frames beneath the first are missing */
    bool chained;
    struct thread *resumer, *resumed;
    size_t base;       /* how many frames are shown beneath its own */
    bool base_unknown; /* the last of them is [unknown] */
};

struct vmt_rebuild {
    struct vmt_shown shown;
    struct thread *threads;
    struct thread *outermost, *running;
    size_t room;
    bool late;     /* a thread that is new to us may have frames */
    bool unrooted; /* the outermost thread may have a resumer */
    /* What the last event was, since a replay has no mark at its start. */
    enum { OTHER, RESUME, REPLAY_OF_ONE, REPLAY_OF_CHAIN } last;
    uint64_t replayed;
};

static void show(struct vmt_shown *shown, size_t index, const char *label)
{
    if (index < shown->unchanged && shown->labels[index] != label)
        shown->unchanged = index;
    shown->labels[index] = label;
}

static void show_depth(struct vmt_shown *shown, size_t frames)
{
    shown->frames = frames;
    shown->depth = frames > VMT_REBUILD_SHOWN ? VMT_REBUILD_SHOWN + 1 : frames;
    if (frames > VMT_REBUILD_SHOWN)
        show(shown, VMT_REBUILD_SHOWN, vmt_cut.text);
    if (shown->unchanged > shown->depth)
        shown->unchanged = shown->depth;
}

/* Shows `thread` on top, given that all beneath its frame number `from` is shown already. */
static void show_thread(struct vmt_rebuild *rebuild, const struct thread *thread, uint32_t from)
{
    struct vmt_shown *shown = &rebuild->shown;
    size_t first = thread->base;
    if (thread->unknown && !thread->base_unknown && first++ < VMT_REBUILD_SHOWN)
        show(shown, first - 1, vmtap_label_unknown());
    for (size_t at = from; at < thread->frames.depth && first + at < VMT_REBUILD_SHOWN; at++)
        show(shown, first + at, thread->frames.at[at].label);
    show_depth(shown, first + thread->frames.depth);
    shown->thread = thread->id;
}

static void show_nothing(struct vmt_rebuild *rebuild)
{
    if (rebuild->unrooted)
        show(&rebuild->shown, 0, vmtap_label_unknown());
    show_depth(&rebuild->shown, rebuild->unrooted);
    rebuild->shown.thread = 0;
}

/* Shows `thread` above its resumer, which is shown on top. */
static void show_resumed(struct vmt_rebuild *rebuild, struct thread *thread)
{
    const struct thread *resumer = thread->resumer;
    thread->base = rebuild->shown.frames;
    thread->base_unknown =
        resumer ? !resumer->frames.depth && (resumer->unknown || resumer->base_unknown)
                : rebuild->unrooted;
    show_thread(rebuild, thread, 0);
}

static void show_chain(struct vmt_rebuild *rebuild)
{
    show_nothing(rebuild);
    for (struct thread *thread = rebuild->outermost; thread; thread = thread->resumed)
        show_resumed(rebuild, thread);
}

static struct thread *find_thread(const struct vmt_rebuild *rebuild, uint64_t id)
{
    struct thread *thread = rebuild->running;
    if (!thread || thread->id != id)
        HASH_FIND(hh, rebuild->threads, &id, sizeof id, thread);
    return thread;
}

static void delete_thread(struct vmt_rebuild *rebuild, struct thread *thread)
{
    HASH_DEL(rebuild->threads, thread); /* NOLINT(clang-analyzer-*): uthash */
    rebuild->room -= thread->frames.room;
    free(thread->frames.at);
    free(thread);
}

/* Makes sure of room for one more frame. */
static bool reserve(struct vmt_rebuild *rebuild, struct thread *thread)
{
    uint32_t room = thread->frames.room;
    uint32_t more = room ? room : FIRST_ROOM;
    if (thread->frames.depth < room)
        return true;
    if (rebuild->room + more > VMT_REBUILD_MAX_FRAMES ||
        !vmt_frames_grow(&thread->frames, room + more))
        return false;
    rebuild->room += more;
    return true;
}

/* Suspends every thread above `thread`, which is in the chain or NULL. */
static void go_back(struct vmt_rebuild *rebuild, struct thread *thread)
{
    while (rebuild->running != thread) {
        struct thread *left = rebuild->running;
        rebuild->running = left->resumer; /* NOLINT(clang-analyzer-core.NullDereference) */
        left->chained = false;
        if (!left->frames.depth)
            delete_thread(rebuild, left);
    }
    *(thread ? &thread->resumed : &rebuild->outermost) = NULL;
    if (thread)
        show_thread(rebuild, thread, thread->frames.depth);
    else
        show_nothing(rebuild);
}

/* Makes `id` the running thread: back to it if it is in the chain, otherwise by a resume. */
static struct thread *run(struct vmt_rebuild *rebuild, uint64_t id)
{
    struct thread *thread = find_thread(rebuild, id);
    if (thread && thread->chained) {
        if (thread != rebuild->running)
            go_back(rebuild, thread);
        return thread;
    }
    if (!thread) {
        thread = calloc(1, sizeof *thread);
        if (!thread)
            return NULL;
        thread->id = id;
        thread->unknown = rebuild->late;
        HASH_ADD(hh, rebuild->threads, id, sizeof id, thread);
        if (!thread->hh.tbl) {
            free(thread);
            return NULL;
        }
        if (!reserve(rebuild, thread))
            return NULL;
    }
    thread->chained = true;
    thread->resumer = rebuild->running;
    thread->resumed = NULL;
    *(thread->resumer ? &thread->resumer->resumed : &rebuild->outermost) = thread;
    rebuild->running = thread;
    show_resumed(rebuild, thread);
    return thread;
}

/* The switch that an event on `id` implies. It may be back to a resumer that was never seen. */
static inline struct thread *imply(struct vmt_rebuild *rebuild, uint64_t id)
{
    struct thread *thread = find_thread(rebuild, id);
    rebuild->last = OTHER;
    if (thread && thread == rebuild->running)
        return thread;
    if (rebuild->unrooted && !(thread && thread->chained))
        go_back(rebuild, NULL);
    return run(rebuild, id);
}

static enum vmt_imbalance blame(struct vmt_rebuild *rebuild, enum vmt_imbalance imbalance,
                                const struct thread *thread, uint32_t place)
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

static bool is_activity(const struct thread *thread, uint32_t place)
{
    return thread->frames.at[place - 1].id == VMTAP_NO_FRAME;
}

/* The depth that keeps the frame at `place` and its activities. */
static uint32_t with_activities(const struct thread *thread, uint32_t place)
{
    while (place < thread->frames.depth && is_activity(thread, place + 1))
        place++;
    return place;
}

/* Says what is wrong with removing the frames above `depth` unannounced. */
static enum vmt_imbalance left_above(struct vmt_rebuild *rebuild, const struct thread *thread,
                                     uint32_t depth)
{
    uint32_t top = thread->frames.depth;
    if (top == depth)
        return VMT_BALANCED;
    return blame(rebuild, is_activity(thread, top) ? VMT_NEVER_LEFT : VMT_NEVER_RETURNED, thread,
                 top);
}

static void lose_frames(struct thread *thread)
{
    vmt_frames_keep(&thread->frames, 0);
    thread->unknown = true;
}

/* Pushes a call on `parent`. `*from` gets the number of the first frame to show again. */
static enum vmt_imbalance push_call(struct vmt_rebuild *rebuild, struct thread *thread,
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
    struct thread *thread = imply(rebuild, id);
    if (!thread || !reserve(rebuild, thread))
        return no_room(rebuild);
    enum vmt_imbalance imbalance = push_call(rebuild, thread, frame, parent, label, &from);
    show_thread(rebuild, thread, from);
    return imbalance;
}

enum vmt_imbalance vmt_rebuild_return(struct vmt_rebuild *rebuild, uint64_t id, uint64_t frame,
                                      uint64_t parent)
{
    enum vmt_imbalance imbalance = VMT_BALANCED;
    struct thread *thread = imply(rebuild, id);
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
    show_thread(rebuild, thread, thread->frames.depth);
    return imbalance;
}

enum vmt_imbalance vmt_rebuild_unwind(struct vmt_rebuild *rebuild, uint64_t id, uint64_t frame)
{
    enum vmt_imbalance imbalance = VMT_BALANCED;
    struct thread *thread = imply(rebuild, id);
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
    show_thread(rebuild, thread, thread->frames.depth);
    return imbalance;
}

/*
 * The thread that a replayed frame belongs to. A replay lists the whole chain, unless it follows a
 * resume and lists only the thread that now runs.
 */
static struct thread *replayed_thread(struct vmt_rebuild *rebuild, uint64_t id, uint64_t parent)
{
    struct thread *thread = find_thread(rebuild, id);
    bool chained = thread && thread->chained;
    bool alone = chained && thread == rebuild->running &&
                 (rebuild->last == RESUME || (rebuild->last == REPLAY_OF_ONE && parent != 0));
    bool continues = rebuild->last == REPLAY_OF_CHAIN;
    if (!chained) {
        go_back(rebuild, continues ? find_thread(rebuild, rebuild->replayed) : NULL);
        thread = run(rebuild, id);
    }
    if (thread && thread == rebuild->outermost && !alone && (!chained || parent == 0)) {
        rebuild->unrooted = parent != 0;
        show_chain(rebuild);
    }
    rebuild->last = alone ? REPLAY_OF_ONE : REPLAY_OF_CHAIN;
    rebuild->replayed = id;
    return thread;
}

enum vmt_imbalance vmt_rebuild_replay(struct vmt_rebuild *rebuild, uint64_t id, uint64_t frame,
                                      uint64_t parent, const char *label)
{
    uint32_t from;
    struct thread *thread = replayed_thread(rebuild, id, parent);
    if (!thread || !reserve(rebuild, thread))
        return no_room(rebuild);
    uint32_t place = vmt_frames_find(&thread->frames, frame);
    if (place && thread->frames.at[place - 1].label == label && !(thread->unknown && parent == 0))
        return VMT_BALANCED;
    enum vmt_imbalance imbalance = push_call(rebuild, thread, frame, parent, label, &from);
    if (thread == rebuild->running)
        show_thread(rebuild, thread, from);
    else
        show_chain(rebuild);
    return imbalance;
}

/* `previous`, which runs, gives way to `id`. Returns the imbalance. */
static enum vmt_imbalance suspend(struct vmt_rebuild *rebuild, uint64_t id, uint64_t reason)
{
    struct thread *previous = rebuild->running;
    struct thread *resumer = previous->resumer;
    if (reason == VMTAP_ENDED)
        vmt_frames_keep(&previous->frames, 0);
    go_back(rebuild, resumer);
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
        struct thread *thread = find_thread(rebuild, previous);
        if (reason != VMTAP_RESUMED && rebuild->running && !rebuild->late &&
            !(thread && thread->chained))
            imbalance = blame(rebuild, VMT_NOT_RUNNING, thread, thread ? thread->frames.depth : 0);
        if (!imply(rebuild, previous))
            return no_room(rebuild);
    }
    if (reason != VMTAP_RESUMED && rebuild->running) {
        enum vmt_imbalance passed = suspend(rebuild, id, reason);
        imbalance = passed ? passed : imbalance;
    } else {
        struct thread *thread = find_thread(rebuild, id);
        if (thread && thread->chained && thread->frames.depth)
            imbalance = blame(rebuild, VMT_STILL_RUNNING, thread, thread->frames.depth);
    }
    bool resumes = reason == VMTAP_RESUMED || reason == VMTAP_REPLACED;
    if (id && !(resumes ? run(rebuild, id) : imply(rebuild, id)))
        return no_room(rebuild);
    rebuild->last = resumes ? RESUME : OTHER;
    return imbalance;
}

void vmt_rebuild_thread_free(struct vmt_rebuild *rebuild, uint64_t id)
{
    struct thread *thread = find_thread(rebuild, id);
    rebuild->last = OTHER;
    if (thread && thread->chained) {
        vmt_frames_keep(&thread->frames, 0);
        go_back(rebuild, thread->resumer);
    } else if (thread) {
        delete_thread(rebuild, thread);
    }
}

enum vmt_imbalance vmt_rebuild_enter(struct vmt_rebuild *rebuild, const char *label)
{
    struct thread *thread = rebuild->running ? rebuild->running : run(rebuild, 0);
    if (!thread || !reserve(rebuild, thread))
        return no_room(rebuild);
    rebuild->last = OTHER;
    vmt_frames_push(&thread->frames, VMTAP_NO_FRAME, label);
    show_thread(rebuild, thread, thread->frames.depth - 1);
    return VMT_BALANCED;
}

enum vmt_imbalance vmt_rebuild_leave(struct vmt_rebuild *rebuild, const char *label)
{
    struct thread *thread = rebuild->running;
    rebuild->last = OTHER;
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
    go_back(rebuild, thread);
    /* Activities may overlap, so those above this one stay. */
    top = with_activities(thread, place);
    enum vmt_imbalance imbalance = left_above(rebuild, thread, top);
    vmt_frames_keep(&thread->frames, top);
    for (uint32_t at = place; at < top; at++)
        thread->frames.at[at - 1].label = thread->frames.at[at].label;
    vmt_frames_keep(&thread->frames, top - 1);
    show_thread(rebuild, thread, place - 1);
    return imbalance;
}

void vmt_rebuild_forget(struct vmt_rebuild *rebuild)
{
    while (rebuild->threads)
        delete_thread(rebuild, rebuild->threads);
    rebuild->outermost = rebuild->running = NULL;
    rebuild->late = rebuild->unrooted = true;
    rebuild->last = OTHER;
    show_nothing(rebuild);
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
