/* What has begun and not ended: executions, compiles, pauses, phases and tasks. */
#ifndef VMT_RUNTIME_CHECK_SPANS_H
#define VMT_RUNTIME_CHECK_SPANS_H

#include "runtime/check/model.h"

/* It is empty when zeroed. */
struct vmt_open_spans {
    struct vmt_open_span *at;
    size_t count, room;
    bool unwound; /* the last frames went by an exception, as when a script exits the process */
};

/* Judges the event and applies it, before the model has. `os_thread` is the calling one's. */
bool vmt_spans_follow(struct vmt_open_spans *spans, const struct vmt_model *model,
                      struct vmt_finding *finding, uint64_t os_thread);

bool vmt_spans_executing(const struct vmt_open_spans *spans);
/* Whether an execution is open on an OS thread that `lives` does not know. */
bool vmt_spans_orphaned(const struct vmt_open_spans *spans, bool (*lives)(uint64_t os_thread));
void vmt_spans_free(struct vmt_open_spans *spans);

#endif
