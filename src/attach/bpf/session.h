/* A tracer on a process, and the translation of its events into the records of a recording. */
#ifndef VMT_ATTACH_BPF_SESSION_H
#define VMT_ATTACH_BPF_SESSION_H

#include "attach/bpf/tracer.h"
#include "format/stream.h"

/* Sees each record of a session that has no spool. `stack` may be NULL; its labels last. */
typedef void vmt_watcher(void *data, uint64_t context, const struct vmt_record *record,
                         const struct vmt_stack *stack);

struct vmt_session_options {
    struct vmt_tracer_options tracer; /* as vmt_tracer_open() left them */
    const char *engine;               /* the name of a context that began before the session */
    struct vmt_spool *spool;
    vmt_watcher *watcher;
    void *data;
};

struct vmt_session_totals {
    uint64_t dropped_events, dropped_samples, cut_stacks; /* also counted in the spool */
    bool reached_site;                                    /* the engine has shown a stack */
    bool replaced;                                        /* the target called exec */
};

struct vmt_session;

/* It owns neither the tracer nor the spool. NULL: no memory. */
struct vmt_session *vmt_session_new(struct vmt_tracer *tracer,
                                    const struct vmt_session_options *options);
void vmt_session_free(struct vmt_session *session);

/* Translates a batch of events. Returns whether more are waiting. */
bool vmt_session_read(struct vmt_session *session);
/* Accounts for the time up to `now`, which is from before the last read that left no event. */
void vmt_session_settle(struct vmt_session *session, uint64_t now, bool last);

/* Stops recording a kind of event that costs a sampled engine too much, and returns its name. */
const char *vmt_session_shed(struct vmt_session *session, uint64_t now);

struct vmt_session_totals vmt_session_totals(const struct vmt_session *session);

#endif
