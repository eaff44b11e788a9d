/* The frame around every event that reaches the library: what comes before it, and what after. */
#ifndef VMT_RUNTIME_CONTEXT_SITE_H
#define VMT_RUNTIME_CONTEXT_SITE_H

#include "runtime/context/state.h"

enum vmt_callbacks {
    VMT_NO_CALLBACKS, /* the caller holds a lock, or is not the context's own event */
    VMT_DUE_CALLBACKS,
    VMT_REFRESH_NOW,
};

struct vmt_event_site {
    uint64_t thread;
    uint64_t entering; /* the frame of an entry */
    bool walkable;     /* false for an event that may come in the middle of a collection */
    bool ask_tracers;  /* for back ends whose semaphores are not in the word */
    enum vmt_callbacks callbacks; /* the host's logger and the engine's `refresh` */
    /* Set by vmt_site_begin(). */
    uint64_t word;
    uint64_t now; /* while a tracer is attached */
};

/* Takes the lock, catches up with the settings and the tracers, and answers a pending tick. */
void vmt_site_begin(vmt_state *state, struct vmt_event_site *site);

/* Tells the context's inline code what it may skip from now on, and releases the lock. */
void vmt_site_end(vmt_state *state, const struct vmt_event_site *site);

/* A site with no event. */
void vmt_site_poll(vmt_state *state, enum vmt_callbacks callbacks);

#endif
