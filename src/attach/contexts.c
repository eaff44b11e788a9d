#include "attach/contexts.h"

#include "format/anchor.h"

#include <errno.h>
#include <vmtap/context.h>

enum { MAX_LIBRARIES = 16, TRIES = 20, FORBIDDEN = 1 };

#define READ(to, from) vmt_space_read(space, &(to), from, sizeof(to))

static bool describe(const struct vmt_space *space, const struct vmt_contexts_anchor *list,
                     uint64_t node, struct vmt_found_context *context)
{
    uintptr_t walker;
    uint32_t executions;
    if (!READ(walker, node + list->walker) || !READ(executions, node + list->executions))
        return false;
    context->walker = walker;
    context->name = node + list->name;
    /* The library does not see an execution that began inline. An idle context may be unmapped. */
    uint32_t entered;
    context->executing =
        executions || (READ(entered, context->address + offsetof(struct vmtap_context, sampled_) +
                                         sizeof(void *)) &&
                       entered);
    return !executions || READ(context->os_thread, node + list->os_thread);
}

static int read_list(const struct vmt_space *space, const struct vmt_contexts_anchor *list,
                     vmt_found_contexts *found)
{
    uintptr_t next;
    uintptr_t landmark = 0;
    if (!READ(next, (uintptr_t)list->first))
        return -EAGAIN;
    for (size_t count = 1; next; count++) {
        uint64_t node = next;
        uintptr_t address;
        uint32_t life;
        if (count > VMT_MAX_CONTEXTS)
            return -E2BIG;
        /* A list that circles comes back to a landmark, which moves at each power of two. */
        if (next == landmark)
            return -EAGAIN;
        if (!(count & (count - 1)))
            landmark = next;
        if (!READ(address, node + list->context) || !READ(life, node + list->life) ||
            !READ(next, node + list->next))
            return -EAGAIN;
        if (life > FORBIDDEN)
            continue;
        struct vmt_found_context *context = VMT_APPEND(*found);
        *context = (struct vmt_found_context){.address = address, .forbidden = life == FORBIDDEN};
        if (!context->forbidden && !describe(space, list, node, context))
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
static int add_library(const struct vmt_space *space, uint64_t anchor, vmt_found_contexts *found)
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
        error = read_list(space, &list, &readings[tried % 2]);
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
    int error = count ? 0 : -ENOENT;
    for (size_t at = 0; at < count && !error; at++)
        error = add_library(space, anchors[at], found);
    return error;
}
