#include "runtime/stack/walker.h"

#include "format/heap.h"

/* A remote walk can go round links that a running engine has half changed, and list nothing. */
enum { SPARE_READS = 1 << 16, READS_FOR_A_FRAME = 64 };

struct walk {
    struct vmtap_walk public;
    struct vmt_walker *walker;
    size_t limit, reads;
    struct vmt_peek *peek;
    bool cut, failed;
};

static void set_end(struct walk *walk, size_t used)
{
    struct vmt_walker *walker = walk->walker;
    walk->public.next_ = walker->frames + used;
    walk->public.end_ = walker->frames + (walker->room < walk->limit ? walker->room : walk->limit);
}

static bool make_room(struct vmt_walker *walker, size_t needed)
{
    struct vmtap_frame *grown = vmt_heap_grow(walker->frames, &walker->room, needed, sizeof *grown);
    if (grown)
        walker->frames = grown;
    return grown != NULL;
}

/* Asked each time that the room doubles, this soon finds any circle. */
static bool circles(const struct vmtap_frame *frames, size_t count)
{
    const struct vmtap_frame *last = &frames[count - 1];
    for (const struct vmtap_frame *frame = frames; frame < last; frame++)
        if (frame->frame == last->frame && frame->thread == last->thread)
            return true;
    return false;
}

static int grow(struct vmtap_walk *public)
{
    struct walk *walk = (struct walk *)public;
    size_t used = (size_t)(public->next_ - walk->walker->frames);
    walk->cut = used == walk->limit;
    /* The engine's own cut walks are frequent, and their limit ends them. */
    walk->failed = ((walk->peek || !walk->cut) && circles(walk->walker->frames, used)) ||
                   (!walk->cut && !make_room(walk->walker, used + 1));
    set_end(walk, used);
    return !walk->cut && !walk->failed;
}

static int read_remotely(struct vmtap_walk *public, void *to, const void *from, size_t size)
{
    struct walk *walk = (struct walk *)public;
    size_t listed = (size_t)(public->next_ - walk->walker->frames);
    return ++walk->reads <= SPARE_READS + listed * READS_FOR_A_FRAME &&
           vmt_peek(walk->peek, to, from, size);
}

bool vmt_walk(struct vmt_walker *walker, const struct vmt_walk_request *request,
              struct vmt_walked *walked)
{
    struct walk walk = {.public = {.thread = request->thread,
                                   .remote = request->remote != NULL,
                                   .grow_ = grow,
                                   .read_ = read_remotely},
                        .walker = walker,
                        .limit = request->limit ? request->limit : SIZE_MAX,
                        .peek = request->remote};
    if (!walker->walk || (!walker->room && !make_room(walker, 1)))
        return false;
    set_end(&walk, 0);
    if (walker->walk(walker->context, &walk.public) != 0 || walk.failed)
        return false;
    const struct vmtap_frame *first = walker->frames;
    if (first != walk.public.next_ && first->frame == request->entering &&
        first->thread == request->entering_thread)
        first++;
    *walked = (struct vmt_walked){first, (size_t)(walk.public.next_ - first), walk.cut};
    return true;
}

void vmt_walker_free(struct vmt_walker *walker)
{
    vmt_heap_free(walker->frames);
}
