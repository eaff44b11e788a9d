/*
 * Rebuilds the stack of one context from its probes, by the rule of vmtap-probes(7).
 *
 * Events are untrusted: any sequence is safe. A call or a return costs amortised constant time.
 * Labels are never read, and must outlive the rebuilder.
 */
#ifndef VMT_FORMAT_REBUILD_H
#define VMT_FORMAT_REBUILD_H

#include "format/shown.h"

/* How an event disagreed with those before it. The stack is sound afterwards all the same. */
enum vmt_imbalance {
    VMT_BALANCED,
    VMT_NO_SUCH_PARENT, /* an entry's parent is not on the stack */
    VMT_NO_SUCH_FRAME,  /* a return, unwind or leave names what is not on the stack */
    VMT_NEVER_RETURNED, /* the event removed the culprit, which had no return */
    VMT_NEVER_LEFT,     /* the event removed the culprit, an activity that had no leave */
    VMT_WRONG_PARENT,   /* the culprit returns with another parent than it was entered with */
    VMT_FRAME_IN_USE,   /* an entry has the id of the culprit, which is live */
    VMT_BAD_FRAME,      /* an entry has the id 0 or VMTAP_NO_FRAME */
    VMT_NOT_RUNNING,    /* `previous` yields or ends, and was never resumed */
    VMT_STILL_RUNNING,  /* a thread of the resumer chain is resumed */
    VMT_NOT_RESUMER,    /* a yield passes over the culprit's thread */
    VMT_BAD_REASON,
    VMT_NO_ROOM, /* no memory, or past the limit: everything was forgotten */
};

struct vmt_rebuild;

/* With `late`, the context ran before its first event, and shows [unknown] until a replay. */
struct vmt_rebuild *vmt_rebuild_new(bool late);
void vmt_rebuild_free(struct vmt_rebuild *rebuild);

/* The address holds for the rebuilder's life. */
struct vmt_shown *vmt_rebuild_shown(struct vmt_rebuild *rebuild);

/* After a lost event. The context is late from then on. */
void vmt_rebuild_forget(struct vmt_rebuild *rebuild);

enum vmt_imbalance vmt_rebuild_entry(struct vmt_rebuild *rebuild, uint64_t thread, uint64_t frame,
                                     uint64_t parent, const char *label);
enum vmt_imbalance vmt_rebuild_return(struct vmt_rebuild *rebuild, uint64_t thread, uint64_t frame,
                                      uint64_t parent);
enum vmt_imbalance vmt_rebuild_unwind(struct vmt_rebuild *rebuild, uint64_t thread, uint64_t frame);
enum vmt_imbalance vmt_rebuild_replay(struct vmt_rebuild *rebuild, uint64_t thread, uint64_t frame,
                                      uint64_t parent, const char *label);
enum vmt_imbalance vmt_rebuild_switch(struct vmt_rebuild *rebuild, uint64_t thread,
                                      uint64_t previous, uint64_t reason);
void vmt_rebuild_thread_free(struct vmt_rebuild *rebuild, uint64_t thread);

/*
 * An activity is a frame that is no call, such as [gc] or [compile]. It sits on the running
 * thread's top frame, beneath what that frame calls next, until it is left or that frame goes.
 */
enum vmt_imbalance vmt_rebuild_enter(struct vmt_rebuild *rebuild, const char *label);
enum vmt_imbalance vmt_rebuild_leave(struct vmt_rebuild *rebuild, const char *label);

#endif
