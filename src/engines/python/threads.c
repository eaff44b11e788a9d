/* A context for each thread state. Its one execution lasts from its first call to its end. */
#include "table.h"
#include "tap.h"

#include <pthread.h>

static const char name[] = "python";
static const char execution[] = "thread";
static const char dispatch[] =
    "vmt_py_evaluate* vmt_py_run* _PyEval_* PyEval_EvalCode* _PyFunction_Vectorcall "
    "PyObject_Vectorcall* _PyObject_Vectorcall* PyObject_Call* _PyObject_Call* PyVectorcall_Call "
    "_PyVectorcall_Call* _PyObject_FastCall* _PyObject_MakeTpCall method_vectorcall* cfunction_* "
    "gen_send_ex* gen_iternext _Py_VectorCall* _TAIL_CALL_*";

static struct vmt_py_thread nobody;
struct vmt_py_process vmt_py = {.last = &nobody};

static struct vmt_py_table by_state;
/* The id of a thread state that gets no context, or no second one while it is cleared. */
static _Thread_local uint64_t excluded;

struct vmt_py_thread *vmt_py_thread_find(const PyThreadState *state)
{
    if (vmt_py.last->state == state)
        return vmt_py.last;
    const struct vmt_py_entry *entry = vmt_py_table_find(&by_state, state);
    return entry ? vmt_py.last = entry->value : NULL;
}

/* Only a context that has been at a site knows whether the recording takes allocations. */
static void refresh(struct vmtap_context *context)
{
    const struct vmt_py_thread *self = (const struct vmt_py_thread *)context;
    if (vmt_py.busy || vmt_py.stopped || !self->state || vmt_py_holder() != self->state)
        return;
    vmt_py_watch_heap(vmtap_objects_wanted(context));
    vmt_py_counters_repeat(self);
}

/*
 * The hook needs no prompting. But only an engine that can be interrupted gets a timer in its own
 * process under `record -p`, and only that timer can read a thread that makes no call.
 */
static void interrupt(struct vmtap_context *context)
{
    (void)context;
}

/* The hook may take a quarter of the C stack. The rest stays the program's. */
static void find_reserve(struct vmt_py_thread *self)
{
    enum { MOST_TAKEN = 16 << 20, TAKEN_OF_UNKNOWN = 64 << 10 };
    uintptr_t end = (uintptr_t)__builtin_frame_address(0) - TAKEN_OF_UNKNOWN;
#ifdef VMT_LINUX
    pthread_attr_t attributes;
    void *low;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &size);
        pthread_attr_destroy(&attributes);
        self->reserve = (uintptr_t)low;
        end = self->reserve + size - (size / 4 < MOST_TAKEN ? size / 4 : MOST_TAKEN);
    }
#endif
    self->reserve_bytes = end - self->reserve;
}

void vmt_py_thread_release(struct vmt_py_thread *thread)
{
    if (--thread->holds)
        return;
    vmtap_context_free(&thread->context, VMTAP_ID(thread));
    free(thread);
}

void vmt_py_exclude_self(void)
{
    excluded = PyThreadState_Get()->id;
}

/* After a fork and at exit, CPython clears the states of other threads than the caller's. */
void vmt_py_thread_end(struct vmt_py_thread *thread)
{
    if (!thread->state)
        return;
    if (thread->state == vmt_py_holder()) {
        vmt_py_exclude_self();
        vmt_py_site(thread);
        vmtap_execute_end(&thread->context, VMTAP_ID(thread), execution);
    }
    vmt_py_table_remove(&by_state, vmt_py_table_find(&by_state, thread->state));
    *(thread->previous ? &thread->previous->next : &vmt_py.threads) = thread->next;
    if (thread->next)
        thread->next->previous = thread->previous;
    thread->state = NULL;
    vmt_py.last = &nobody;
    /* A process ends with its last thread, as does the child of a fork in any but the main one. */
    if (!vmt_py.threads)
        vmt_py_watcher_stop(false);
}

static void on_state_cleared(PyObject *capsule)
{
    struct vmt_py_thread *thread = PyCapsule_GetPointer(capsule, name);
    vmt_py_thread_end(thread);
    vmt_py_thread_release(thread);
}

/* Returns whether `self` will hear of its state's end. */
static bool hang_on_state(struct vmt_py_thread *self)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *capsule = PyCapsule_New(self, name, NULL);
    PyObject *store = PyThreadState_GetDict();
    bool hung = capsule && store && PyDict_SetItemString(store, "vmtap", capsule) == 0;
    if (hung)
        PyCapsule_SetDestructor(capsule, on_state_cleared);
    Py_XDECREF(capsule);
    PyErr_Restore(type, value, traceback);
    return hung;
}

/* A parent that is on no stack tells a listener that it has joined in mid-stack. */
static void announce_older_frames(struct vmt_py_thread *self)
{
    const vmt_py_frame *top = vmt_py_call_at(vmt_py_top(self->state));
    if (!top)
        self->call.frame = 0;
    else if (vmtap_frames_wanted(&self->context))
        vmtap_thread_frame(&self->context, VMTAP_ID(self), VMTAP_ID(top), VMTAP_NO_FRAME,
                           vmt_py_label_in(vmt_py_name(vmt_py_code(top))));
}

static struct vmt_py_thread *begin_thread(PyThreadState *state)
{
    static const struct vmtap_engine engine = {.size = sizeof engine,
                                               .walk = vmt_py_walk,
                                               .refresh = refresh,
                                               .locate = vmt_py_locate,
                                               .dispatch = dispatch,
                                               .interrupt = interrupt,
                                               .walker = &vmt_py_walker};
    struct vmt_py_thread *self = calloc(1, sizeof *self);
    if (!self || !vmt_py_table_add(&by_state, (struct vmt_py_entry){state, self, 0})) {
        free(self);
        return NULL;
    }
    self->state = state;
    self->serial = state->id;
    self->holds = 1;
    self->attentive = true;
    self->next = vmt_py.threads;
    if (self->next)
        self->next->previous = self;
    vmt_py.threads = self;
    vmt_py_forget_call(self);
    find_reserve(self);
    if (vmt_py.hooked)
        vmt_py_name_stack(state);
    vmtap_context_new(&self->context, VMTAP_ID(self), name, &engine,
                      vmt_py.forbidden ? VMTAP_FORBIDDEN : 0);
    announce_older_frames(self);
    vmtap_execute_begin(&self->context, VMTAP_ID(self), execution);
    if (!hang_on_state(self)) {
        vmt_py_thread_end(self);
        vmt_py_thread_release(self);
        return NULL;
    }
    vmt_py_watcher_start();
    vmt_py_expect_thread(-1);
    return self;
}

struct vmt_py_thread *vmt_py_self(void)
{
    PyThreadState *state = PyThreadState_Get();
    if (state->interp != vmt_py.interpreter)
        return NULL;
    struct vmt_py_thread *self = vmt_py_thread_find(state);
    if (self || vmt_py.stopped || state->id == excluded || vmt_py_is_ending(state))
        return self;
    return begin_thread(state);
}
