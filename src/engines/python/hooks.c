/* Which hooks are installed: all while someone listens, and none otherwise. */
#include "tap.h"

#include <stdatomic.h>

enum demand {
    RECORDER = 1, /* or a tracer that libvmtap helps */
    PROBES = 2,
    OBJECT_PROBES = 4,
    UNSETTLED = 8, /* never demanded, so the watcher comes again */
};

/* How many of the watcher's rounds a new thread has to make its first call. */
enum { PATIENCE = 10 };

/* What the last review met. The watcher reads these without the GIL. */
static atomic_uint served;
static _Atomic(_PyFrameEvalFunction) evaluator_left;
static atomic_int expected_threads;
static atomic_int patience;

static int cuts; /* frames that run with no hook */
static _Thread_local int own_cuts;

static unsigned demand(void)
{
    static const struct vmtap_context idle;
    bool objects = VMTAP_OBJECT_ALLOC_ENABLED() || VMTAP_OBJECT_FREE_ENABLED();
    bool probes = objects || VMTAP_FUNCTION_ENTRY_ENABLED() || VMTAP_FUNCTION_RETURN_ENABLED() ||
                  VMTAP_FUNCTION_UNWIND_ENABLED() || VMTAP_THREAD_SWITCH_ENABLED() ||
                  VMTAP_THREAD_FREE_ENABLED() || VMTAP_COMPILE_BEGIN_ENABLED() ||
                  VMTAP_COMPILE_END_ENABLED() || VMTAP_GC_BEGIN_ENABLED() ||
                  VMTAP_GC_END_ENABLED() || VMTAP_TASK_SCHEDULE_ENABLED() ||
                  VMTAP_TASK_CANCEL_ENABLED() || VMTAP_TASK_BEGIN_ENABLED() ||
                  VMTAP_TASK_END_ENABLED() || VMTAP_TASK_JOIN_ENABLED() ||
                  VMTAP_CONTEXT_NEW_ENABLED() || VMTAP_EXECUTE_BEGIN_ENABLED() ||
                  VMTAP_STACK_FRAME_ENABLED() || VMTAP_STACK_PUBLISH_ENABLED() ||
                  VMTAP_COUNTER_VALUE_ENABLED();
    return (vmtap_frames_wanted(&idle) ? RECORDER : 0) | (probes ? PROBES : 0) |
           (objects ? OBJECT_PROBES : 0);
}

static _PyFrameEvalFunction evaluator(void)
{
    return _PyInterpreterState_GetEvalFrameFunc(vmt_py.interpreter);
}

/* Returns false if another's hook is there. */
static bool set_frame_hook(void)
{
    bool wanted = !vmt_py.stopped && !cuts && ((served & ~UNSETTLED) || expected_threads);
    bool ours = evaluator() == vmt_py_evaluate || evaluator() == _PyEval_EvalFrameDefault;
    if (ours)
        _PyInterpreterState_SetEvalFrameFunc(vmt_py.interpreter,
                                             wanted ? vmt_py_evaluate : _PyEval_EvalFrameDefault);
    evaluator_left = evaluator();
    vmt_py.hooked = ours && wanted;
    return ours;
}

static void tell_hook_is_taken(void)
{
    static bool told;
    if (!told)
        fputs("vmtap: another tool, such as a debugger or a JIT, holds CPython's frame hook "
              "(PEP 523); until it lets go, no calls are reported and stacks are unknown\n",
              stderr);
    told = true;
}

void vmt_py_review(void)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    /* First, as other threads may run meanwhile. */
    vmt_py_stop_inlining(!vmt_py.stopped && demand());

    unsigned wanted = vmt_py.stopped ? 0 : demand();
    bool had_sites = vmt_py.hooked && (served & ~UNSETTLED);
    served = wanted;
    vmt_py.probes = wanted & PROBES;
    bool taken = !set_frame_hook() && wanted;
    if (taken)
        tell_hook_is_taken();
    for (struct vmt_py_thread *thread = vmt_py.threads; thread; thread = thread->next) {
        if (!cuts && (!had_sites || !vmt_py.hooked))
            vmt_py_forget_call(thread);
        thread->blind |= taken;
        if (wanted && !had_sites)
            vmt_py_name_stack(thread->state);
        thread->attentive = true;
    }
    if (!wanted)
        vmt_py_handles_forget();
    if (!vmt_py_watch_collector(wanted))
        served |= UNSETTLED;
    /* Whether a recording takes allocations is learned at a context's next site. */
    if (!wanted || (wanted & OBJECT_PROBES))
        vmt_py_watch_heap(wanted);
    PyErr_Restore(type, value, traceback);
}

bool vmt_py_needs_review(void)
{
    if (expected_threads && --patience <= 0) {
        expected_threads = 0;
        return true;
    }
    unsigned wanted = demand();
    return wanted != served || (wanted && evaluator() != evaluator_left);
}

void vmt_py_expect_thread(int change)
{
    if (change < 0 && expected_threads <= 0)
        return;
    patience = PATIENCE;
    expected_threads += change;
    if (!served)
        set_frame_hook();
}

/* The hook is the interpreter's, so every thread loses its sites. */
void vmt_py_let_go(void)
{
    for (struct vmt_py_thread *thread = vmt_py.threads; thread; thread = thread->next)
        if (served)
            thread->blind = thread->attentive = true;
    own_cuts++;
    cuts++;
    set_frame_hook();
}

void vmt_py_take_hold(void)
{
    own_cuts--;
    cuts--;
    set_frame_hook();
}

void vmt_py_hooks_after_fork(void)
{
    cuts = own_cuts;
    expected_threads = 0;
    set_frame_hook();
}
