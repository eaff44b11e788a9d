/* The contexts of a process or a core file, from libvmtap's list. */
#ifndef VMT_ATTACH_CONTEXTS_H
#define VMT_ATTACH_CONTEXTS_H

#include "attach/space.h"
#include "base/memory.h"

enum { VMT_MAX_CONTEXTS = 1 << 18 };

struct vmt_found_context {
    uint64_t address; /* of the vmtap_context: its id */
    uint64_t walker;  /* of its vmtap_walker, or 0 */
    uint64_t name;    /* of its name */
    uint64_t os_thread;
    bool executing;
    bool forbidden; /* then only `address` is set */
};

typedef VMT_ARRAY(struct vmt_found_context) vmt_found_contexts;

/*
 * Lists them, oldest first, from each copy of libvmtap. Returns 0, or a negative errno. -ENOENT: no
 * libvmtap with a list is loaded. -EPROTO: its list is of a later version. -EAGAIN: the list kept
 * changing, or is damaged. -E2BIG: it has more than VMT_MAX_CONTEXTS.
 */
int vmt_find_contexts(const struct vmt_space *space, vmt_found_contexts *found);

#endif
