/* The stack that the rebuilder of rebuild.h shows, and its limits. */
#ifndef VMT_FORMAT_SHOWN_H
#define VMT_FORMAT_SHOWN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vmtap/stack.h>

enum {
    VMT_REBUILD_SHOWN = VMTAP_STACK_CAPACITY, /* frames before [cut] and the top one */
    VMT_REBUILD_MAX_FRAMES = 1 << 24,         /* room for frames, in all threads together */
};

/* What the rebuilder shows. It holds until the next event. */
struct vmt_shown {
    const char *labels[VMT_REBUILD_SHOWN + 2]; /* outermost first */
    size_t depth;
    size_t unchanged; /* this many labels are as they were when the caller last set it to `depth` */
    size_t frames;    /* the depth if nothing were cut */
    uint64_t thread;  /* the running one, or 0 */
    const char *culprit; /* the label of the frame that the last imbalance is about, or NULL */
    uint64_t culprit_frame;
};

#endif
