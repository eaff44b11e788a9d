/*
 * Reading the stacks of another process, or of a core file, through its engine's plug-in.
 *
 * It never stops, signals or writes the process. The plug-in runs in a child that has no privilege
 * and can only read, so a call costs a fork; the result is checked here.
 */
#ifndef VMT_ATTACH_STACKS_H
#define VMT_ATTACH_STACKS_H

#include "attach/contexts.h"

enum vmt_sight {
    VMT_SEEN_WHOLE, /* no frames: it runs nothing */
    VMT_SEEN_CUT,   /* only the innermost VMTAP_STACK_CAPACITY frames */
    VMT_SEEN_BUSY,  /* the readings differed; the frames are the outer ones that they all had */
    VMT_SEEN_FORBIDDEN,
    VMT_SEEN_NOTHING /* `why` says why */
};

struct vmt_seen_frame {
    uint64_t thread;
    /* As in <vmtap/label.h>, with its head before it and its place after it. The id is a hash. */
    const char *label;
    uint32_t line; /* 0: unknown */
    bool stale;    /* the frame may have left that line */
};

struct vmt_seen_stack {
    uint64_t context;
    uint64_t os_thread; /* 0: unknown */
    enum vmt_sight sight;
    const char *name; /* the context's */
    const char *why;
    VMT_ARRAY(struct vmt_seen_frame) frames; /* innermost first */
};

/* Empty when zeroed. It owns all the texts. */
struct vmt_seen {
    VMT_ARRAY(struct vmt_seen_stack) stacks;
    struct vmt_interner texts;
};

/*
 * Appends a stack for each context, or one for each thread that its plug-in lists. `walkers` is the
 * user's plug-in or folder of them, which comes before vmtap's own, or NULL.
 */
void vmt_read_stacks(const struct vmt_space *space, const struct vmt_found_context *contexts,
                     size_t count, const char *walkers, struct vmt_seen *seen);
void vmt_seen_clear(struct vmt_seen *seen);

#endif
