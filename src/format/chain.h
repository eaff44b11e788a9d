/* The inside of the stack rebuilder: its threads, their resumer chain, and what they show. */
#ifndef VMT_FORMAT_CHAIN_H
#define VMT_FORMAT_CHAIN_H

#include "base/memory.h"
#include "format/frames.h"
#include "format/shown.h"

/* A thread is kept while it has frames or is in the resumer chain. */
struct vmt_thread {
    uint64_t id;
    struct vmt_frames frames;
    bool unknown; /* frames beneath the first are missing */
    bool chained;
    struct vmt_thread *resumer, *resumed;
    size_t base;       /* how many frames are shown beneath its own */
    bool base_unknown; /* the last of them is [unknown] */
};

struct vmt_rebuild {
    struct vmt_shown shown;
    struct vmt_index threads;
    struct vmt_thread *outermost, *running;
    size_t room;
    bool late;     /* a thread that is new to us may have frames */
    bool unrooted; /* the outermost thread may have a resumer */
    /* What the last event was, since a replay has no mark at its start. */
    enum {
        VMT_AFTER_OTHER,
        VMT_AFTER_RESUME,
        VMT_AFTER_REPLAY_OF_ONE,
        VMT_AFTER_REPLAY_OF_CHAIN
    } last;
    uint64_t replayed;
};

/* Shows `thread` on top, given that all beneath its frame number `from` is shown already. */
void vmt_chain_show_top(struct vmt_rebuild *rebuild, const struct vmt_thread *thread,
                        uint32_t from);
void vmt_chain_show(struct vmt_rebuild *rebuild);

struct vmt_thread *vmt_chain_find(const struct vmt_rebuild *rebuild, uint64_t id);
void vmt_chain_delete(struct vmt_rebuild *rebuild, struct vmt_thread *thread);
/* Makes sure of room for one more frame. */
bool vmt_chain_reserve(struct vmt_rebuild *rebuild, struct vmt_thread *thread);

/* Suspends every thread above `thread`, which is in the chain or NULL. */
void vmt_chain_go_back(struct vmt_rebuild *rebuild, struct vmt_thread *thread);
/* Makes `id` the running thread: back to it if it is in the chain, otherwise by a resume. */
struct vmt_thread *vmt_chain_run(struct vmt_rebuild *rebuild, uint64_t id);
/* The switch that an event on `id` implies. It may be back to a resumer that was never seen. */
struct vmt_thread *vmt_chain_imply(struct vmt_rebuild *rebuild, uint64_t id);

#endif
