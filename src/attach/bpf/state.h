/* The inside of a session: what session.c shares with the files beside it. */
#ifndef VMT_ATTACH_BPF_STATE_H
#define VMT_ATTACH_BPF_STATE_H

#include "attach/bpf/labels.h"
#include "attach/bpf/session.h"
#include "format/rebuild.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum {
    VMT_SESSION_CONTEXTS = 4096,
    VMT_SESSION_OS_THREADS = 16384,
    VMT_SESSION_NESTING = 256, /* of contexts on one OS thread */
    VMT_SESSION_FRAMES = VMT_EVENT_FRAMES + 2,
};

struct vmt_attached_context {
    UT_hash_handle hh;
    uint64_t id;
    struct vmt_stream *stream;   /* NULL for a watcher */
    uint64_t time;               /* of its last record */
    uint64_t os_thread, thread;  /* as last recorded; no OS thread while it is not running */
    struct vmt_rebuild *rebuild; /* NULL unless tracing */
    struct vmt_shown *shown;
    uint64_t python_depth;
};

struct vmt_os_thread {
    UT_hash_handle hh;
    uint64_t id;
    /* Sampling: time up to `since` is in a sample or owed to the next. */
    uint64_t since, owed_cpu, owed_wait;
    bool waiting;
    uint64_t context, thread; /* those that wait, with the stack below */
    const char **labels;
    size_t depth, room;
    /* Tracing: the contexts that execute here, outermost first. */
    struct vmt_execution {
        uint64_t context, count;
    } * executions;
    size_t nesting;
};

struct vmt_session {
    struct vmt_session_options options;
    struct vmt_tracer *tracer;
    struct vmt_session_totals totals;
    struct vmt_session_totals spooled; /* the losses that the spool has been told of */
    struct vmt_labels labels;
    struct vmt_attached_context *contexts, *last_context;
    struct vmt_os_thread *os_threads;
    uint64_t lost_events, lost_samples; /* in the kernel, as far as they were acted on */
    uint64_t traps[VMT_EVENT_PUBLISH], traps_since;
    uint64_t shed; /* a bit for each type of event */
    const char *stack[VMT_SESSION_FRAMES];
};

/* session.c. The look-ups that add return NULL, and count a drop, if there is no room. */
struct vmt_attached_context *vmt_session_find_context(struct vmt_session *session, uint64_t id);
struct vmt_attached_context *vmt_session_context(struct vmt_session *session, uint64_t id);
struct vmt_os_thread *vmt_session_os_thread(struct vmt_session *session, uint64_t id);
const char *vmt_session_label(const struct vmt_session *session, uint64_t key);
/* A stream's time never runs backwards. A trace passes no `stack`: its own is used. */
void vmt_session_put(struct vmt_session *session, struct vmt_attached_context *context,
                     struct vmt_record *record, const struct vmt_stack *stack);
/* Each writes a record if the value changes. */
void vmt_session_run(struct vmt_session *session, struct vmt_attached_context *context,
                     uint64_t time, uint64_t os_thread);
void vmt_session_thread(struct vmt_session *session, struct vmt_attached_context *context,
                        uint64_t time, uint64_t thread);
/* After lost events. Nothing tells whose they were, so every context forgets what is open. */
void vmt_session_forget(struct vmt_session *session);
/* Translates one of vmtap's probes. */
void vmt_session_probe(struct vmt_session *session, const struct vmt_received *received);

/* sampled.c */
void vmt_sampled_event(struct vmt_session *session, const struct vmt_received *received);
/* The published stack that came with an event, until the next one. */
struct vmt_stack vmt_sampled_stack(struct vmt_session *session,
                                   const struct vmt_received *received);
void vmt_sampled_settle(struct vmt_session *session, struct vmt_os_thread *os_thread, uint64_t now);

/* traced.c */
void vmt_traced_event(struct vmt_session *session, struct vmt_attached_context *context,
                      const struct vmt_received *received);
/* Ends every execution of the OS thread. Time 0 stands for that of each context's last record. */
void vmt_traced_settle(struct vmt_session *session, struct vmt_os_thread *os_thread, uint64_t now);

/* python.c */
void vmt_python_event(struct vmt_session *session, const struct vmt_received *received);

#endif
