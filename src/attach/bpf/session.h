/* A tracer on a process, and the translation of its events into the records of a recording. */
#ifndef VMT_ATTACH_BPF_SESSION_H
#define VMT_ATTACH_BPF_SESSION_H

#include "attach/bpf/state.h"

/* It owns neither the tracer nor the spool. */
struct vmt_session *vmt_session_new(struct vmt_tracer *tracer,
                                    const struct vmt_session_options *options);
void vmt_session_free(struct vmt_session *session);

/* Translates a batch of events. Returns whether more are waiting. */
bool vmt_session_read(struct vmt_session *session);
/* Accounts for the time up to `now`, which is from before the last read that left no event. */
void vmt_session_catch_up(struct vmt_session *session, uint64_t now, bool last);

/* Stops recording a kind of event that costs a sampled engine too much, and returns its name. */
const char *vmt_session_shed(struct vmt_session *session, uint64_t now);

struct vmt_session_totals vmt_session_totals(const struct vmt_session *session);

#endif
