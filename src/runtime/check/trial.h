/* One run of an engine's walker, in any of the ways that the library runs it, and surviving it. */
#ifndef VMT_RUNTIME_CHECK_TRIAL_H
#define VMT_RUNTIME_CHECK_TRIAL_H

#include "runtime/stack/walker.h"

struct vmt_trial {
    struct vmt_walker *engine; /* only its context and its function are used */
    uint64_t thread;           /* as in struct vmtap_walk */
    size_t limit;
    bool remote;
    bool elsewhere;      /* on another OS thread, if one can be had */
    size_t failing_read; /* the number of a remote read that is made to fail, from 1; or 0 */

    /* The results. The frames hold until the next trial that is as `remote` as this one. */
    bool succeeded;
    int crash; /* as from vmt_guarded() */
    size_t reads;
    struct vmt_walked walked;
};

/* One at a time in a process. */
void vmt_trial_run(struct vmt_trial *trial);

#endif
