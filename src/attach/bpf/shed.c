/*
 * Keeps sampling cheap. Pauses, tasks and the like are rare in most programs, but each is a trap,
 * and a program can make them as often as calls. A kind that stays too frequent is detached.
 */
#include "attach/bpf/session.h"

#include <stdio.h>

/* At about 2.5 us a trap, this rate takes 6% of a CPU. */
enum { MAX_TRAPS_PER_SECOND = 25000, WINDOW = 1000000000 };

static const struct kind {
    const char *name;
    enum vmt_event_type first, last;
} kinds[] = {
    {"compiles", VMT_EVENT_COMPILE_BEGIN, VMT_EVENT_COMPILE_END},
    {"GC pauses", VMT_EVENT_GC_BEGIN, VMT_EVENT_PHASE_END},
    {"tasks", VMT_EVENT_TASK_SCHEDULE, VMT_EVENT_TASK_END},
    {"marks", VMT_EVENT_MARK, VMT_EVENT_MARK},
    {"code loads", VMT_EVENT_CODE_LOAD, VMT_EVENT_CODE_UNLOAD},
};

static const struct kind *too_frequent(const struct vmt_session *session, uint64_t window)
{
    for (const struct kind *kind = kinds; kind < kinds + sizeof kinds / sizeof *kinds; kind++) {
        uint64_t traps = 0;
        for (unsigned type = kind->first; type <= kind->last; type++)
            traps += session->traps[type];
        if ((double)traps * 1e9 / (double)window > MAX_TRAPS_PER_SECOND)
            return kind;
    }
    return NULL;
}

/* The recording says so too: it counts a loss, and each context gets a mark. */
static void shed(struct vmt_session *session, const struct kind *kind, uint64_t now)
{
    char text[100];
    struct vmt_record mark = {VMT_MARK, .time = now, .as.mark.name.text = "vmtap", .text = text};
    const char *unknown = vmtap_label_unknown();
    mark.count = (size_t)snprintf(text, sizeof text, "%s are too frequent to record", kind->name);
    session->shed |= (UINT64_C(2) << kind->last) - (UINT64_C(1) << kind->first);
    vmt_tracer_shed(session->tracer, session->shed);
    vmt_session_forget(session);
    vmt_session_drop(session, text);
    for (size_t at = 0; at < session->contexts.count; at++)
        if (session->contexts.at[at].key)
            vmt_session_put(session->contexts.at[at].item, &mark, &(struct vmt_stack){&unknown, 1});
}

const char *vmt_session_shed(struct vmt_session *session, uint64_t now)
{
    uint64_t window = now - session->traps_since;
    if (session->options.tracer.trace || window < WINDOW)
        return NULL;
    const struct kind *kind = session->traps_since ? too_frequent(session, window) : NULL;
    if (kind)
        shed(session, kind, now);
    memset(session->traps, 0, sizeof session->traps);
    session->traps_since = now;
    return kind ? kind->name : NULL;
}
