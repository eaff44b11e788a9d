/* The frame around every event that reaches the library: what comes before it, and what after. */
#ifndef VMT_RUNTIME_SITE_H
#define VMT_RUNTIME_SITE_H

#include "runtime/context/state.h"

struct vmt_site {
    uint64_t thread;
    uint64_t entering; /* the frame of an entry */
    bool walkable;     /* false for an event that may come in the middle of a collection */
    bool ask_tracers;  /* for back ends whose semaphores are not in the word */
    uint64_t word;
};

/* Takes the lock, catches up with the settings and the tracers, and answers a pending tick. */
void vmt_site_begin(vmt_state *state, struct vmt_site *site);

/* Tells the context's inline code what it may skip from now on, and releases the lock. */
void vmt_site_end(vmt_state *state, const struct vmt_site *site);

/* A site with no event. */
void vmt_site_poll(vmt_state *state);

#endif
