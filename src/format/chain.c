#include "format/chain.h"

#include "format/label.h"

enum { FIRST_ROOM = 8 };

static void show(struct vmt_shown *shown, size_t index, const char *label)
{
    if (index < shown->unchanged && shown->labels[index] != label)
        shown->unchanged = index;
    shown->labels[index] = label;
}

static const char *innermost(const struct vmt_thread *thread)
{
    while (thread && !thread->frames.depth && !thread->unknown)
        thread = thread->resumer;
    return thread && thread->frames.depth ? thread->frames.at[thread->frames.depth - 1].label
                                          : vmtap_label_unknown();
}

static void show_depth(struct vmt_shown *shown, size_t frames, const struct vmt_thread *top)
{
    shown->frames = frames;
    shown->depth = frames > VMT_REBUILD_SHOWN ? VMT_REBUILD_SHOWN + 2 : frames;
    if (frames > VMT_REBUILD_SHOWN) {
        show(shown, VMT_REBUILD_SHOWN, vmt_cut.text);
        show(shown, VMT_REBUILD_SHOWN + 1, innermost(top));
    }
    if (shown->unchanged > shown->depth)
        shown->unchanged = shown->depth;
}

void vmt_chain_show_top(struct vmt_rebuild *rebuild, const struct vmt_thread *thread, uint32_t from)
{
    struct vmt_shown *shown = &rebuild->shown;
    size_t first = thread->base;
    if (thread->unknown && !thread->base_unknown && first++ < VMT_REBUILD_SHOWN)
        show(shown, first - 1, vmtap_label_unknown());
    for (size_t at = from; at < thread->frames.depth && first + at < VMT_REBUILD_SHOWN; at++)
        show(shown, first + at, thread->frames.at[at].label);
    show_depth(shown, first + thread->frames.depth, thread);
    shown->thread = thread->id;
}

static void show_nothing(struct vmt_rebuild *rebuild)
{
    if (rebuild->unrooted)
        show(&rebuild->shown, 0, vmtap_label_unknown());
    show_depth(&rebuild->shown, rebuild->unrooted, NULL);
    rebuild->shown.thread = 0;
}

/* Shows `thread` above its resumer, which is shown on top. */
static void show_resumed(struct vmt_rebuild *rebuild, struct vmt_thread *thread)
{
    const struct vmt_thread *resumer = thread->resumer;
    thread->base = rebuild->shown.frames;
    thread->base_unknown =
        resumer ? !resumer->frames.depth && (resumer->unknown || resumer->base_unknown)
                : rebuild->unrooted;
    vmt_chain_show_top(rebuild, thread, 0);
}

void vmt_chain_show(struct vmt_rebuild *rebuild)
{
    show_nothing(rebuild);
    for (struct vmt_thread *thread = rebuild->outermost; thread; thread = thread->resumed)
        show_resumed(rebuild, thread);
}

struct vmt_thread *vmt_chain_find(const struct vmt_rebuild *rebuild, uint64_t id)
{
    struct vmt_thread *thread = rebuild->running;
    return thread && thread->id == id ? thread : vmt_index_get(&rebuild->threads, id);
}

void vmt_chain_delete(struct vmt_rebuild *rebuild, struct vmt_thread *thread)
{
    rebuild->room -= thread->frames.room;
    free(thread->frames.at);
    vmt_index_remove(&rebuild->threads, thread->id);
}

bool vmt_chain_reserve(struct vmt_rebuild *rebuild, struct vmt_thread *thread)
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

void vmt_chain_go_back(struct vmt_rebuild *rebuild, struct vmt_thread *thread)
{
    while (rebuild->running != thread) {
        struct vmt_thread *left = rebuild->running;
        rebuild->running = left->resumer; /* NOLINT(clang-analyzer-core.NullDereference) */
        left->chained = false;
        if (!left->frames.depth)
            vmt_chain_delete(rebuild, left);
    }
    *(thread ? &thread->resumed : &rebuild->outermost) = NULL;
    if (thread)
        vmt_chain_show_top(rebuild, thread, thread->frames.depth);
    else
        show_nothing(rebuild);
}

struct vmt_thread *vmt_chain_run(struct vmt_rebuild *rebuild, uint64_t id)
{
    struct vmt_thread *thread = vmt_chain_find(rebuild, id);
    if (thread && thread->chained) {
        if (thread != rebuild->running)
            vmt_chain_go_back(rebuild, thread);
        return thread;
    }
    if (!thread) {
        thread = vmt_index_add(&rebuild->threads, id, sizeof *thread);
        thread->id = id;
        thread->unknown = rebuild->late;
        if (!vmt_chain_reserve(rebuild, thread))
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

struct vmt_thread *vmt_chain_imply(struct vmt_rebuild *rebuild, uint64_t id)
{
    struct vmt_thread *thread = vmt_chain_find(rebuild, id);
    rebuild->last = VMT_AFTER_OTHER;
    if (thread && thread == rebuild->running)
        return thread;
    if (rebuild->unrooted && !(thread && thread->chained))
        vmt_chain_go_back(rebuild, NULL);
    return vmt_chain_run(rebuild, id);
}
