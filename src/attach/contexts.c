#include "attach/contexts.h"

#include "format/anchor.h"

#include <errno.h>

enum { MAX_LIBRARIES = 16, TRIES = 20, FORBIDDEN = 1 };

#define READ(to, from) vmt_space_read(space, &(to), from, sizeof(to))

/* A list that circles comes back to a landmark, which moves at each power of two. */
struct progress {
    size_t count;
    uint64_t landmark;
};

static int step_to(struct progress *progress, uint64_t node)
{
    if (++progress->count > VMT_MAX_CONTEXTS)
        return -E2BIG;
    if (node == progress->landmark)
        return -EAGAIN;
    if (!(progress->count & (progress->count - 1)))
        progress->landmark = node;
    return 0;
}

/* Adds to `entered` the id of the OS thread that has entered each node inline. */
static int read_threads(const struct vmt_space *space, uint64_t anchor, struct vmt_map *entered)
{
    struct vmt_threads_anchor list;
    struct progress progress = {0};
    uintptr_t next;
    if (!READ(list, anchor) || !READ(next, (uintptr_t)list.first))
        return -EAGAIN;
    for (uint64_t thread = next; thread; thread = next) {
        uintptr_t node;
        uint64_t id;
        if (step_to(&progress, thread) || !READ(node, thread + list.entered) ||
            !READ(id, thread + list.id) || !READ(next, thread + list.next))
            return -EAGAIN;
        vmt_map_set(entered, node, 0, (uint32_t)id);
    }
    return 0;
}

static int find_entered(const struct vmt_space *space, struct vmt_map *entered)
{
    uint64_t anchors[MAX_LIBRARIES];
    size_t count = vmt_space_find(space, VMT_THREADS_MAGIC, anchors, MAX_LIBRARIES);
    for (size_t at = 0; at < count; at++)
        for (int tries = 1; read_threads(space, anchors[at], entered); tries++)
            if (tries == TRIES)
                return -EAGAIN;
    return 0;
}

static bool describe(const struct vmt_space *space, const struct vmt_contexts_anchor *list,
                     uint64_t node, struct vmt_found_context *context)
{
    uintptr_t walker;
    uint32_t executions;
    if (!READ(walker, node + list->walker) || !READ(executions, node + list->executions))
        return false;
    context->walker = walker;
    context->name = node + list->name;
    context->executing = executions || context->os_thread;
    return !executions || context->os_thread || READ(context->os_thread, node + list->os_thread);
}

static int read_list(const struct vmt_space *space, const struct vmt_contexts_anchor *list,
                     const struct vmt_map *entered, vmt_found_contexts *found)
{
    uintptr_t next;
    struct progress progress = {0};
    if (!READ(next, (uintptr_t)list->first))
        return -EAGAIN;
    for (uint64_t node = next; node; node = next) {
        uintptr_t address;
        uint32_t life;
        int error = step_to(&progress, node);
        if (error)
            return error;
        if (!READ(address, node + list->context) || !READ(life, node + list->life) ||
            !READ(next, node + list->next))
            return -EAGAIN;
        if (life > FORBIDDEN)
            continue;
        struct vmt_found_context *context = VMT_APPEND(*found);
        *context = (struct vmt_found_context){.address = address, .forbidden = life == FORBIDDEN};
        if (context->forbidden)
            continue;
        context->os_thread = vmt_map_get(entered, node, 0);
        if (!describe(space, list, node, context))
            return -EAGAIN;
    }
    return 0;
}

static bool same_contexts(const vmt_found_contexts *one, const vmt_found_contexts *other)
{
    for (size_t at = 0; at < one->count && at < other->count; at++)
        if (one->at[at].address != other->at[at].address)
            return false;
    return one->count == other->count;
}

/* A node that is freed under a reading can lead it anywhere, so two must agree. */
static int add_library(const struct vmt_space *space, uint64_t anchor,
                       const struct vmt_map *entered, vmt_found_contexts *found)
{
    struct vmt_contexts_anchor list;
    vmt_found_contexts readings[2] = {0};
    if (!vmt_space_read(space, &list, anchor, sizeof list))
        return -EAGAIN;
    if (list.anchor.version != VMT_CONTEXTS_VERSION)
        return -EPROTO;
    int error = -EAGAIN;
    bool has_other = false;
    for (int tried = 0; tried < TRIES && error == -EAGAIN; tried++) {
        readings[tried % 2].count = 0;
        error = read_list(space, &list, entered, &readings[tried % 2]);
        bool agreed = has_other && same_contexts(&readings[0], &readings[1]);
        has_other = !error;
        if (!error && !agreed)
            error = -EAGAIN;
    }
    for (size_t at = readings[0].count; !error && at-- > 0;)
        *VMT_APPEND(*found) = readings[0].at[at];
    free(readings[0].at);
    free(readings[1].at);
    return error;
}

int vmt_find_contexts(const struct vmt_space *space, vmt_found_contexts *found)
{
    uint64_t anchors[MAX_LIBRARIES];
    size_t count = vmt_space_find(space, VMT_CONTEXTS_MAGIC, anchors, MAX_LIBRARIES);
    struct vmt_map entered = {0};
    int error = count ? find_entered(space, &entered) : -ENOENT;
    for (size_t at = 0; at < count && !error; at++)
        error = add_library(space, anchors[at], &entered, found);
    free(entered.slots);
    return error;
}
