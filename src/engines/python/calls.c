/* The frame hook (PEP 523): calls, generators and imports. */
#include "source.h"
#include "tap.h"

static inline bool is_wanted(const struct vmt_py_thread *self)
{
    return vmtap_entry_wanted(&self->context) || vmt_py.probes;
}

static uint64_t thread_of(const struct vmt_py_thread *self, const vmt_py_frame *call)
{
    while (call && !vmt_py_is_generator(call))
        call = vmt_py_call_at(call->previous);
    return call ? VMTAP_ID(call) : VMTAP_ID(self);
}

static void fall_quiet(struct vmt_py_thread *self)
{
    vmt_py_forget_call(self);
    self->attentive = self->blind = false;
}

/*
 * Answers a tick, and returns whether events are wanted as well. A walker may not fail at a poll,
 * so a blind thread pops a frame that it never pushed, which is a site and nothing more.
 */
static bool answer(struct vmt_py_thread *self)
{
    if (self->blind)
        vmtap_host_pop(&self->context, vmtap_label_unknown());
    else
        vmtap_poll(&self->context, self->call.thread);
    return is_wanted(self);
}

/*
 * Listeners keep a generator's frame with the context that it ran in. But any thread may resume it,
 * and it can start or end with no event. So this remembers, for most, who last heard what.
 */
struct sighting {
    uint64_t frame; /* plus 1 if it was left suspended */
    uint64_t serial;
};

static struct sighting *sighting_of(uint64_t frame)
{
    static struct sighting sightings[1024];
    return &sightings[frame * 0x9e3779b97f4a7c15U >> 54];
}

static inline void announce_entry(struct vmt_py_thread *self, const vmt_py_frame *frame,
                                  const char *label)
{
    struct vmtap_context *context = &self->context;
    uint64_t id = VMTAP_ID(frame);
    uint64_t parent = self->call.frame;
    uint64_t thread = self->call.thread;
    if (!vmt_py_is_generator(frame)) {
        vmtap_function_entry(context, thread, id, parent, label);
        self->call = (struct vmt_py_call){id, label, thread, parent, thread};
        return;
    }
    bool started = vmt_py_has_started(frame);
    const struct sighting *seen = sighting_of(id);
    bool known = seen->frame == id + started && seen->serial == self->serial;
    if (!known && (!started || seen->frame / 2 == id / 2))
        vmtap_thread_free(context, id);
    self->resumed = id;
    self->resumed_label = started ? label : NULL;
    vmtap_thread_switch(context, id, thread, VMTAP_RESUMED);
    if (!started)
        vmtap_function_entry(context, id, id, 0, label);
    else if (!known)
        vmtap_thread_frame(context, id, id, 0, label);
    self->resumed = 0;
    self->call = (struct vmt_py_call){id, label, id, parent, thread};
}

/* Of `self->call`, which CPython has already taken off its stack. */
static inline void announce_exit(struct vmt_py_thread *self, bool raised)
{
    struct vmtap_context *context = &self->context;
    const struct vmt_py_call call = self->call;
    bool generator = call.thread == call.frame;
    bool yields = generator && vmt_py_is_suspended((const vmt_py_frame *)(uintptr_t)call.frame);
    self->leaving = true;
    if (yields)
        vmtap_thread_switch(context, call.resumer, call.thread, VMTAP_YIELDED);
    else if (raised)
        vmtap_function_unwind(context, call.thread, generator ? 0 : call.parent);
    else
        vmtap_function_return(context, call.thread, call.frame, generator ? 0 : call.parent);
    self->leaving = false;
    if (generator)
        *sighting_of(call.frame) = (struct sighting){call.frame + yields, self->serial};
    if (generator && !yields) {
        vmtap_thread_switch(context, call.resumer, call.thread, VMTAP_ENDED);
        vmtap_thread_free(context, call.thread);
    }
    self->call = (struct vmt_py_call){.frame = call.parent, .thread = call.resumer};
}

/* Tells listeners that `self->call` is the innermost, whatever they have heard. */
static void mend(struct vmt_py_thread *self)
{
    self->attentive = true;
    vmtap_function_unwind(&self->context, self->call.thread, self->call.frame);
}

/*
 * Lists the calls above `self->call` that began while the hook was off, outermost first. Returns
 * false, and lists none, if that call is not among the `most` that lie at and beneath `top`.
 */
static bool list_missed(struct vmt_py_thread *self, const vmt_py_frame *top, int most)
{
    uint64_t id = VMTAP_ID(top);
    if (id == self->call.frame)
        return true;
    if (!top || !most || !list_missed(self, vmt_py_call_at(top->previous), most - 1))
        return false;
    if (vmt_py_is_generator(top)) {
        vmtap_thread_free(&self->context, id);
        vmtap_thread_switch(&self->context, id, self->call.thread, VMTAP_RESUMED);
        self->call = (struct vmt_py_call){.thread = id};
    }
    vmtap_thread_frame(&self->context, self->call.thread, id, self->call.frame,
                       vmt_py_label_in(vmt_py_name(vmt_py_code(top))));
    self->call = (struct vmt_py_call){.frame = id, .thread = self->call.thread};
    return true;
}

__attribute__((noinline)) static bool catch_up_slowly(struct vmt_py_thread *self)
{
    enum { MOST_MISSED = 200 };
    const vmt_py_frame *top = vmt_py_top(self->state);
    bool missed = self->blind;
    if (missed && !vmt_py.hooked)
        return is_wanted(self);
    if (!is_wanted(self) || ((self->call.frame == VMTAP_NO_FRAME || missed) && !answer(self))) {
        fall_quiet(self);
        return false;
    }
    /* Beneath the hook, an entry frame is on top only while the call above it is cleared. */
    if (VMT_PY_CLEARS_EARLY && self->call.label && top && vmt_py_is_entry(top) && !missed)
        announce_exit(self, false);
    top = vmt_py_call_at(top);
    bool differs = VMTAP_ID(top) != self->call.frame;
    if (differs && missed)
        list_missed(self, top, MOST_MISSED);
    self->blind = false;
    if (differs) {
        self->call = (struct vmt_py_call){.frame = VMTAP_ID(top), .thread = thread_of(self, top)};
        mend(self);
    }
    return true;
}

/* Returns whether events are wanted. If so, listeners know the stack as it is. */
static inline bool catch_up(struct vmt_py_thread *self)
{
    return (VMTAP_ID(vmt_py_top(self->state)) == self->call.frame && !self->blind &&
            is_wanted(self)) ||
           catch_up_slowly(self);
}

uint64_t vmt_py_site(struct vmt_py_thread *self)
{
    catch_up(self);
    return self->call.thread;
}

/* For a call whose entry was not announced, or not lately. Its frame may be gone. */
__attribute__((noinline)) static void leave_unannounced(struct vmt_py_thread *self, uint64_t frame,
                                                        const char *label, bool generator,
                                                        bool raised)
{
    if (!is_wanted(self)) {
        fall_quiet(self);
        return;
    }
    const vmt_py_frame *parent = vmt_py_call_at(vmt_py_top(self->state));
    uint64_t resumer = thread_of(self, parent);
    self->call =
        (struct vmt_py_call){frame, label, generator ? frame : resumer, VMTAP_ID(parent), resumer};
    self->leaving = true;
    if (answer(self)) {
        mend(self);
        announce_exit(self, raised);
    } else {
        self->leaving = false;
        fall_quiet(self);
    }
}

/* A hooked call ends while the hook is off, or just after. For this instant the stack is known. */
__attribute__((noinline)) static void leave_blindly(struct vmt_py_thread *self, uint64_t frame,
                                                    const char *label, bool generator, bool raised)
{
    bool wanted = answer(self);
    self->blind = false;
    if (wanted && self->call.frame == frame && self->call.label)
        announce_exit(self, raised);
    else
        leave_unannounced(self, frame, label, generator, raised);
    if (!vmt_py.hooked)
        self->attentive = self->blind = true;
}

static inline void hold_code(PyCodeObject *code)
{
    if (VMT_PY_CLEARS_EARLY)
        Py_INCREF(code);
}

static inline void release_code(PyCodeObject *code)
{
    if (VMT_PY_CLEARS_EARLY)
        Py_DECREF(code);
}

static inline PyObject *vmt_py_run_call(struct vmt_py_thread *self, vmt_py_frame *frame,
                                        int throwing, const char *label)
{
    PyCodeObject *code = vmt_py_code(frame);
    bool generator = vmt_py_is_generator(frame);
    bool announced = catch_up(self);
    const struct vmt_py_call outer = self->call;
    if (announced)
        announce_entry(self, frame, label);
    if (generator && vmt_py.following)
        vmt_py_tasks_resume(self, frame);
    hold_code(code);
    PyObject *result = vmt_py_run(self->state, frame, throwing);
    if (VMTAP_UNLIKELY_(self->blind))
        leave_blindly(self, VMTAP_ID(frame), label, generator, !result);
    else if (self->call.frame == VMTAP_ID(frame) && self->call.label && is_wanted(self))
        announce_exit(self, !result);
    else if (!announced || self->call.frame != outer.frame)
        leave_unannounced(self, VMTAP_ID(frame), label, generator, !result);
    if (self->call.frame == outer.frame)
        self->call = outer;
    if (generator && vmt_py.following)
        vmt_py_tasks_leave(self, frame);
    release_code(code);
    return result;
}

__attribute__((noinline)) static PyObject *
vmt_py_run_role(struct vmt_py_thread *self, vmt_py_frame *frame, int throwing, uintptr_t slot)
{
    enum vmt_py_role role = slot & VMT_PY_ROLES;
    PyObject *first = vmt_py_argument(frame, 0);
    uint64_t task = VMTAP_ID(first);
    char name[VMTAP_LABEL_MAX + 1] = "";
    if (role == VMT_PY_IMPORT) {
        if (PyUnicode_Check(first))
            vmt_py_text(NULL, first, name, sizeof name);
        vmtap_compile_begin(&self->context, vmt_py_site(self), name);
    } else if (role == VMT_PY_HANDLE_RUN) {
        vmt_py_handle_run(frame, name);
        vmtap_task_begin(&self->context, vmt_py_site(self), task, name);
    } else if (role == VMT_PY_HANDLE_NEW) {
        vmt_py_handle_new(self, frame);
    } else {
        vmt_py_handle_cancel(self, frame);
    }
    PyObject *result = vmt_py_run_call(self, frame, throwing, vmt_py_label_in(slot));
    if (role == VMT_PY_IMPORT)
        vmtap_compile_end(&self->context, vmt_py_site(self), name, !result);
    else if (role == VMT_PY_HANDLE_RUN)
        vmtap_task_end(&self->context, vmt_py_site(self), task, name);
    return result;
}

/* With no hook CPython inlines Python's calls again, and they take no more of the C stack. */
__attribute__((noinline)) static PyObject *vmt_py_run_unhooked(struct vmt_py_thread *self,
                                                               vmt_py_frame *frame, int throwing)
{
    static const char *label;
    /* Another hook calls this one, so this one is not what keeps calls from being inlined. */
    if (!vmt_py.hooked)
        return _PyEval_EvalFrameDefault(self->state, frame, throwing);
    if (!label)
        label = vmtap_label_new("[too deep]", NULL, 0);
    if (!self->cuts)
        self->cuts = vmtap_counter_new(&self->context, "calls cut as too deep");
    vmtap_counter_add(self->cuts, 1);
    vmt_py_site(self);
    vmtap_host_push(&self->context, label);
    vmt_py_let_go();
    PyObject *result = _PyEval_EvalFrameDefault(self->state, frame, throwing);
    vmt_py_take_hold();
    self->blind = false;
    vmtap_host_pop(&self->context, label);
    return result;
}

static inline bool is_too_deep(const struct vmt_py_thread *self)
{
    return (uintptr_t)__builtin_frame_address(0) - self->reserve < self->reserve_bytes;
}

__attribute__((noinline)) static PyObject *vmt_py_evaluate_slowly(PyThreadState *state,
                                                                  vmt_py_frame *frame, int throwing)
{
    struct vmt_py_thread *self = vmt_py.last->state == state ? vmt_py.last : vmt_py_self();
    PyCodeObject *code = vmt_py_code(frame);
    if (!self)
        return _PyEval_EvalFrameDefault(state, frame, throwing);
    if (is_too_deep(self))
        return vmt_py_run_unhooked(self, frame, throwing);
    uintptr_t slot = vmt_py_slot(code);
    if (!slot)
        slot = vmt_py_name(code);
    if (vmt_py_makes_generator(code) && !vmt_py_is_generator(frame))
        return vmt_py_run(state, frame, throwing);
    if (slot & VMT_PY_ROLES)
        return vmt_py_run_role(self, frame, throwing, slot);
    return vmt_py_run_call(self, frame, throwing, (const char *)slot);
}

static inline bool needs_attention(const struct vmt_py_thread *self)
{
    return VMTAP_UNLIKELY_(self->attentive | vmt_py.following) ||
           vmtap_entry_wanted(&self->context);
}

/* A call that began on the fast way, between two ticks. */
__attribute__((noinline)) static void leave_late(struct vmt_py_thread *self,
                                                 const vmt_py_frame *frame, PyCodeObject *code,
                                                 bool generator, bool raised)
{
    if (vmt_py_makes_generator(code) && !generator)
        return;
    const char *label = (const char *)vmt_py_slot(code);
    if (self->blind)
        leave_blindly(self, VMTAP_ID(frame), label, generator, raised);
    else
        leave_unannounced(self, VMTAP_ID(frame), label, generator, raised);
    if (generator && vmt_py.following)
        vmt_py_tasks_leave(self, frame);
}

PyObject *vmt_py_evaluate(PyThreadState *state, vmt_py_frame *frame, int throwing)
{
    struct vmt_py_thread *self = vmt_py.last;
    PyCodeObject *code = vmt_py_code(frame);
    if (VMTAP_UNLIKELY_(self->state != state) || needs_attention(self))
        return vmt_py_evaluate_slowly(state, frame, throwing);
    uintptr_t slot = vmt_py_slot(code);
    if (VMTAP_UNLIKELY_(!slot || (slot & VMT_PY_ROLES) || is_too_deep(self)))
        return vmt_py_evaluate_slowly(state, frame, throwing);
    bool generator = vmt_py_is_generator(frame);
    hold_code(code);
    PyObject *result = vmt_py_run(state, frame, throwing);
    if (needs_attention(self))
        leave_late(self, frame, code, generator, !result);
    release_code(code);
    return result;
}
