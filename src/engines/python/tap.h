/*
 * What the files of the extension share. The GIL guards all of it, unless a comment says otherwise.
 *
 * While someone listens, CPython runs each frame through the hook in calls.c. A sampler needs only
 * that the hook answers a tick before the stack changes; walk.c then reads CPython's own frames.
 * Events are made only for a trace or a tracer. A frame that did not pass the hook leaves with no
 * event, so each thread keeps what it last announced, and mends the difference with an unwind.
 */
#ifndef VMT_PYTHON_TAP_H
#define VMT_PYTHON_TAP_H

#include "frames.h"

#pragma GCC visibility push(hidden)

/* A generator's frame is its thread's id too. The id of any other thread is its context's. */
struct vmt_py_call {
    uint64_t frame;    /* VMTAP_NO_FRAME while no events are made */
    const char *label; /* NULL unless the rest is known */
    uint64_t thread;
    uint64_t parent, resumer; /* the call that ran before, and its thread */
};

/* One for each thread state that has passed the hook. */
struct vmt_py_thread {
    struct vmtap_context context;
    PyThreadState *state; /* NULL once it has ended */
    uint64_t serial;      /* never reused */
    /* The hook lets go while the C stack reaches into these bytes. */
    uintptr_t reserve, reserve_bytes;
    bool attentive;          /* every call takes the slow way */
    bool leaving;            /* `call` is still on the stack for the walker, but not for CPython */
    bool blind;              /* ticks have passed with no hook, so their stack is unknown */
    struct vmt_py_call call; /* the innermost, as last announced */
    uint64_t resumed;        /* a generator that is about to run, and its label if it has started */
    const char *resumed_label;
    const char *collecting; /* the reason of its open pause */
    size_t holds;           /* by its state, and by its counters and recorded objects */
    struct vmtap_counter *cuts;
    struct vmt_py_thread *next, *previous;
};

struct vmt_py_process {
    struct vmt_py_thread *last;    /* the latest to be looked up; never NULL */
    struct vmt_py_thread *threads; /* that have not ended */
    PyInterpreterState *interpreter;
    Py_ssize_t extra; /* our slot in code objects */
    size_t following; /* coroutines that have a task open */
    bool probes;      /* a tracer is attached */
    bool hooked;      /* walkers on other threads read it too */
    bool busy;        /* vmtap is what allocates */
    bool forbidden, stopped;
};

extern struct vmt_py_process vmt_py;

/* labels.c. A code object's slot holds its label, with its role in the low bits. */

enum vmt_py_role {
    VMT_PY_PLAIN,
    VMT_PY_IMPORT,
    VMT_PY_HANDLE_NEW,
    VMT_PY_HANDLE_RUN,
    VMT_PY_HANDLE_CANCEL,
    VMT_PY_ROLES = 7
};

static inline uintptr_t vmt_py_slot(const PyCodeObject *code)
{
    const struct vmt_py_extras *extras = code->co_extra;
    return extras && extras->count > vmt_py.extra ? (uintptr_t)extras->at[vmt_py.extra] : 0;
}

static inline const char *vmt_py_label_in(uintptr_t slot)
{
    return (const char *)(slot & ~(uintptr_t)VMT_PY_ROLES);
}

/* Returns false if code objects have no slot left. */
bool vmt_py_labels_open(void);
/* The slot, filled if it was empty. It neither fails nor disturbs an exception. */
uintptr_t vmt_py_name(PyCodeObject *code);
/* Labels each frame, for the sake of a walker that does not hold the GIL. */
void vmt_py_name_stack(const PyThreadState *state);

/* walk.c */

extern const struct vmtap_walker vmt_py_walker;
int vmt_py_walk(struct vmtap_context *context, struct vmtap_walk *walk);
void vmt_py_locate(struct vmtap_context *context, struct vmtap_position *position);

/* threads.c */

/* NULL if it has none. */
struct vmt_py_thread *vmt_py_thread_find(const PyThreadState *state);
/* The caller's, made if need be. NULL for a thread that is not profiled. */
struct vmt_py_thread *vmt_py_self(void);
/* The caller's thread state never gets one. */
void vmt_py_exclude_self(void);
void vmt_py_thread_end(struct vmt_py_thread *thread);
void vmt_py_thread_release(struct vmt_py_thread *thread);

static inline void vmt_py_forget_call(struct vmt_py_thread *thread)
{
    thread->call = (struct vmt_py_call){.frame = VMTAP_NO_FRAME, .thread = VMTAP_ID(thread)};
}

/* calls.c */

PyObject *vmt_py_evaluate(PyThreadState *state, vmt_py_frame *frame, int throwing);
/* Before any event but a call's. Returns the id of the running thread. */
uint64_t vmt_py_site(struct vmt_py_thread *self);

/* asyncio.c. A frame is that of a method of Handle, before it runs. */

void vmt_py_handle_new(struct vmt_py_thread *self, const vmt_py_frame *frame);
void vmt_py_handle_cancel(struct vmt_py_thread *self, const vmt_py_frame *frame);
/* Gives the name of the handle's task, for the caller to begin. */
void vmt_py_handle_run(const vmt_py_frame *frame, char name[VMTAP_LABEL_MAX + 1]);
void vmt_py_handles_forget(void);

/* task.c and counter.c */

extern PyTypeObject vmt_py_task_type, vmt_py_counter_type;
void vmt_py_tasks_resume(struct vmt_py_thread *self, const vmt_py_frame *coroutine);
void vmt_py_tasks_leave(struct vmt_py_thread *self, const vmt_py_frame *coroutine);
/* A context's counters reach a tracer only while it runs; this repeats those of the others. */
void vmt_py_counters_repeat(const struct vmt_py_thread *self);

/* collector.c and heap.c */

/* Returns false with an exception. */
bool vmt_py_collector_open(void);
/* Returns false if it must be asked again later. */
bool vmt_py_watch_collector(bool wanted);
void vmt_py_watch_heap(bool wanted);

/* inlining.c */

/* Other threads may run meanwhile. */
void vmt_py_stop_inlining(bool stop);

/* hooks.c */

/* Installs or removes the hooks, as the listeners need. It keeps an exception that is set. */
void vmt_py_review(void);
/* For the watcher, each time that it wakes. It needs no GIL. */
bool vmt_py_needs_review(void);
/* Holds the frame hook until a new thread has passed it, so that it has a context from the start.
 */
void vmt_py_expect_thread(int change);
/* Around a frame that is too deep for the hook. */
void vmt_py_let_go(void);
void vmt_py_take_hold(void);
void vmt_py_hooks_after_fork(void);

/* watcher.c */

void vmt_py_watcher_start(void);
/* With `wait`, it has left CPython for good on return. That may release the GIL. */
void vmt_py_watcher_stop(bool wait);
void vmt_py_watcher_before_fork(void);
void vmt_py_watcher_after_fork(void);
/* In a child, before anything else. */
void vmt_py_watcher_forget(void);

/* process.c. Returns -1 with an exception. */

int vmt_py_join_process(void);

#pragma GCC visibility pop

#endif
