#include "attach/contexts.h"

#include "format/anchor.h"

#include <errno.h>
#include <string.h>

enum { MAX_LIBRARIES = 16, TRIES = 20, FORBIDDEN = 1, MAX_NODE = 1 << 14 };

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

/* The ids of OS threads, by the node that each has entered inline and by themselves. */
enum { BY_NODE, BY_ID };

static int read_threads(const struct vmt_space *space, uint64_t anchor, struct vmt_map *threads)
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
        vmt_map_set(threads, node, BY_NODE, (uint32_t)id);
        vmt_map_set(threads, id, BY_ID, (uint32_t)id);
    }
    return 0;
}

static int find_threads(const struct vmt_space *space, struct vmt_map *threads)
{
    uint64_t anchors[MAX_LIBRARIES];
    size_t count = vmt_space_find(space, VMT_THREADS_MAGIC, anchors, MAX_LIBRARIES);
    for (size_t at = 0; at < count; at++)
        for (int tries = 1; read_threads(space, anchors[at], threads); tries++)
            if (tries == TRIES)
                return -EAGAIN;
    return 0;
}

/* A copy of a node up to its name, as one read costs less than one for each field. */
struct node {
    uint64_t address;
    size_t size;
    char bytes[MAX_NODE];
};

/* 0 for a field that is not in it. */
#define FIELD(type, node, offset)                                                                  \
    (*(type *)copy_field(node, offset, &(type){0}, sizeof(type))) /* NOLINT(bugprone-macro-*) */

static void *copy_field(const struct node *node, size_t offset, void *to, size_t size)
{
    return size <= node->size && offset <= node->size - size
               ? memcpy(to, node->bytes + offset, size)
               : to;
}

static struct vmt_found_context describe(const struct vmt_contexts_anchor *list,
                                         const struct vmt_map *threads, const struct node *node)
{
    struct vmt_found_context context = {.address = FIELD(uintptr_t, node, list->context),
                                        .forbidden =
                                            FIELD(uint32_t, node, list->life) == FORBIDDEN};
    if (context.forbidden)
        return context;
    context.walker = FIELD(uintptr_t, node, list->walker);
    context.name = node->address + list->name;
    context.os_thread = vmt_map_get(threads, node->address, BY_NODE);
    context.executing = context.os_thread || FIELD(uint32_t, node, list->executions);
    /* In the child of a fork, the node may still name a thread of the parent's. */
    if (context.executing && !context.os_thread)
        context.os_thread = vmt_map_get(threads, FIELD(uint64_t, node, list->os_thread), BY_ID);
    return context;
}

static int read_list(const struct vmt_space *space, const struct vmt_contexts_anchor *list,
                     const struct vmt_map *threads, vmt_found_contexts *found)
{
    struct progress progress = {0};
    struct node node = {.size = list->name};
    uintptr_t first;
    if (node.size > MAX_NODE || !READ(first, (uintptr_t)list->first))
        return -EAGAIN;
    for (node.address = first; node.address; node.address = FIELD(uintptr_t, &node, list->next)) {
        int error = step_to(&progress, node.address);
        if (error)
            return error;
        if (!vmt_space_read(space, node.bytes, node.address, node.size))
            return -EAGAIN;
        if (FIELD(uint32_t, &node, list->life) <= FORBIDDEN)
            *VMT_APPEND(*found) = describe(list, threads, &node);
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
                       const struct vmt_map *threads, vmt_found_contexts *found)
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
        error = read_list(space, &list, threads, &readings[tried % 2]);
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
    struct vmt_map threads = {0};
    int error = count ? find_threads(space, &threads) : -ENOENT;
    for (size_t at = 0; at < count && !error; at++)
        error = add_library(space, anchors[at], &threads, found);
    free(threads.slots);
    return error;
}
