/* A session's options and totals; and, for the files beside it, its contexts and OS threads. */
#ifndef VMT_ATTACH_BPF_STATE_H
#define VMT_ATTACH_BPF_STATE_H

#include "attach/bpf/labels.h"
#include "attach/bpf/tracer.h"
#include "base/memory.h"
#include "format/rebuild.h"
#include "format/stream.h"

struct vmt_session_options {
    struct vmt_tracer_options tracer; /* as vmt_tracer_open() left them */
    const char *engine;               /* the name of a context that began before the session */
    struct vmt_spool *spool;
};

struct vmt_session_totals {
    uint64_t dropped_events, dropped_samples, cut_stacks; /* also counted in the spool */
    bool reached_site;                                    /* the engine has shown a stack */
    bool replaced;                                        /* the target called exec */
};

enum {
    VMT_SESSION_CONTEXTS = 4096,
    VMT_SESSION_OS_THREADS = 16384,
    VMT_SESSION_NESTING = 256, /* of contexts on one OS thread */
    VMT_SESSION_FRAMES = VMT_EVENT_FRAMES + 2,
};

struct vmt_attached_context {
    uint64_t id;
    struct vmt_stream *stream;
    uint64_t time;               /* of its last record */
    uint64_t os_thread, thread;  /* as last recorded; no OS thread while it is not running */
    struct vmt_rebuild *rebuild; /* NULL unless tracing */
    struct vmt_shown *shown;
    uint64_t python_depth;
};

struct vmt_attached_thread {
    uint64_t id;
    /* Sampling: time up to `since` is in a sample or owed to the next. */
    uint64_t since, owed_cpu, owed_wait;
    bool waiting;
    uint64_t context, thread; /* those that wait, with the stack below */
    VMT_ARRAY(const char *) labels;
    /* Tracing: the contexts that execute here, outermost first. */
    struct vmt_attached_execution {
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
    struct vmt_index contexts, os_threads;
    struct vmt_attached_context *last_context;
    uint64_t lost_events, lost_samples; /* in the kernel, as far as they were acted on */
    uint64_t traps[VMT_EVENT_PUBLISH], traps_since;
    struct vmt_interner causes;
    struct vmt_stream *notes;
    uint64_t shed; /* a bit for each type of event */
    const char *stack[VMT_SESSION_FRAMES];
};

/* state.c. The look-ups that add return NULL, and count a drop, if there is no room. */
struct vmt_attached_context *vmt_session_find_context(struct vmt_session *session, uint64_t id);
struct vmt_attached_context *vmt_session_context(struct vmt_session *session, uint64_t id);
struct vmt_attached_thread *vmt_session_os_thread(struct vmt_session *session, uint64_t id);
/* `name` is NULL for a context that began before the session. Id 0 stands for the process. */
struct vmt_attached_context *vmt_session_add_context(struct vmt_session *session, uint64_t id,
                                                     const char *name);
/* Records its end, and deletes it. */
void vmt_session_end_context(struct vmt_session *session, uint64_t id, uint64_t time);
void vmt_session_delete_context(struct vmt_session *session, struct vmt_attached_context *context);
void vmt_session_delete_os_thread(struct vmt_session *session,
                                  struct vmt_attached_thread *os_thread);
const char *vmt_session_label(const struct vmt_session *session, uint64_t key);
/* A stream's time never runs backwards. A trace passes no `stack`: its own is used. */
void vmt_session_put(struct vmt_attached_context *context, struct vmt_record *record,
                     const struct vmt_stack *stack);
/* Counts a drop that a larger buffer would not have saved, and notes each cause once. */
void vmt_session_drop(struct vmt_session *session, const char *cause);
/* Each writes a record if the value changes. */
void vmt_session_run(struct vmt_attached_context *context, uint64_t time, uint64_t os_thread);
void vmt_session_thread(struct vmt_attached_context *context, uint64_t time, uint64_t thread);

/* translate.c */
/* After lost events. Nothing tells whose they were, so every context forgets what is open. */
void vmt_session_forget(struct vmt_session *session);
/* Translates one of vmtap's probes. */
void vmt_session_probe(struct vmt_session *session, const struct vmt_received *received);

/* sampled.c */
void vmt_sampled_event(struct vmt_session *session, const struct vmt_received *received);
/* The published stack that came with an event, until the next one. */
struct vmt_stack vmt_sampled_stack(struct vmt_session *session,
                                   const struct vmt_received *received);
void vmt_sampled_catch_up(struct vmt_session *session, struct vmt_attached_thread *os_thread,
                          uint64_t now);

/* traced.c */
void vmt_traced_event(struct vmt_session *session, struct vmt_attached_context *context,
                      const struct vmt_received *received);
/* Ends every execution of the OS thread. Time 0 stands for that of each context's last record. */
void vmt_traced_end(struct vmt_session *session, struct vmt_attached_thread *os_thread,
                    uint64_t now);

/* python.c */
void vmt_python_event(struct vmt_session *session, const struct vmt_received *received);

#endif
