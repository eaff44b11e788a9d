/*
 * Merges a script stack and a native one into their true order.
 *
 * Each script frame saved a native stack address at its entry. The native frames that reach above
 * that address were there first; the others are its callees. A native frame whose place cannot be
 * told is left out, and the stack then begins with [cut].
 */
#ifndef VMT_NATIVE_WEAVE_H
#define VMT_NATIVE_WEAVE_H

#include "native/unwind.h"

struct vmt_weave {
    const char *const *script; /* outermost first */
    const uint64_t *entered;   /* as in a snapshot; NULL if there is none */
    size_t depth;
    const struct vmt_native_stack *native;
    /* Shell patterns, with spaces between, for the engine's dispatch frames. A label, or NULL. */
    const char *dispatch;
    bool keep_dispatch;
};

/* Returns the depth of `woven`. */
size_t vmt_weave(const struct vmt_weave *weave, const char *woven[VMT_MAX_DEPTH], bool *cut);

#endif
