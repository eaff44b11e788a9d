/*
 * CPython's frames and code objects: all that differs between its versions is here.
 *
 * A function that takes a walk reads only through it, so that it also serves another thread and the
 * plug-in of `vmtap stack`. With a NULL walk the caller holds the GIL.
 */
#ifndef VMT_PYTHON_FRAMES_H
#define VMT_PYTHON_FRAMES_H

#define Py_BUILD_CORE_MODULE 1
#include <Python.h>

#if PY_VERSION_HEX < 0x030b0000 || PY_VERSION_HEX >= 0x03100000
#error "vmtap serves CPython 3.11 to 3.15"
#endif
#ifdef Py_GIL_DISABLED
#error "vmtap does not serve a free-threaded CPython"
#endif

#include <internal/pycore_frame.h>
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

#include <stdbool.h>
#include <stddef.h>
#include <vmtap.h>

typedef struct _PyInterpreterFrame vmt_py_frame;

#if PY_MINOR_VERSION >= 13
#define VMT_PY_CODE f_executable
#define VMT_PY_INSTRUCTION instr_ptr
#define vmt_py_holder PyThreadState_GetUnchecked
#else
#define VMT_PY_CODE f_code
#define VMT_PY_INSTRUCTION prev_instr
#define vmt_py_holder _PyThreadState_UncheckedGet
#endif

#if PY_MINOR_VERSION == 11
#define PyUnstable_Eval_RequestCodeExtraIndex _PyEval_RequestCodeExtraIndex
#define PyUnstable_Code_SetExtra _PyCode_SetExtra
#endif

/* What `co_extra` points to. No installed header has it. */
struct vmt_py_extras {
    Py_ssize_t count;
    void *at[];
};

/* `from` itself where that is safe to read, or else `copy`, filled from it. NULL: it is gone. */
static inline const void *vmt_py_see(struct vmtap_walk *walk, void *copy, const void *from,
                                     size_t size)
{
    if (!walk || !walk->remote)
        return from;
    return vmtap_walk_read(walk, copy, from, size) ? copy : NULL;
}

static inline bool vmt_py_read(struct vmtap_walk *walk, void *to, const void *from, size_t size)
{
    if (walk)
        return vmtap_walk_read(walk, to, from, size);
    memcpy(to, from, size);
    return true;
}

/* From 3.14 a frame's references keep flags in their low bits. */
static inline void *vmt_py_target(const void *reference)
{
    uintptr_t bits;
    memcpy(&bits, reference, sizeof bits);
    return (void *)(PY_MINOR_VERSION >= 14 ? bits & ~(uintptr_t)3 : bits);
}

static inline PyCodeObject *vmt_py_code(const vmt_py_frame *frame)
{
    return vmt_py_target(&frame->VMT_PY_CODE);
}

/* Of a frame that has not begun. */
static inline PyObject *vmt_py_argument(const vmt_py_frame *frame, int index)
{
    return vmt_py_target((const char *)frame->localsplus + index * sizeof(void *));
}

/* The number of the frame's instruction, in two-byte units. It is -1 or 0 before the first. */
static inline intptr_t vmt_py_position(const vmt_py_frame *frame)
{
    uintptr_t first = (uintptr_t)vmt_py_code(frame) + offsetof(PyCodeObject, co_code_adaptive);
    return (intptr_t)((uintptr_t)frame->VMT_PY_INSTRUCTION - first) / 2;
}

/* Coroutines and asynchronous generators count as generators. */
static inline bool vmt_py_is_generator(const vmt_py_frame *frame)
{
    return frame->owner == FRAME_OWNED_BY_GENERATOR;
}

static inline const PyGenObject *vmt_py_generator(const vmt_py_frame *frame)
{
    return (const PyGenObject *)((uintptr_t)frame - offsetof(PyGenObject, gi_iframe));
}

static inline bool vmt_py_has_started(const vmt_py_frame *generator)
{
    return vmt_py_position(generator) >= vmt_py_code(generator)->_co_firsttraceable;
}

static inline bool vmt_py_is_suspended(const vmt_py_frame *generator)
{
    return vmt_py_generator(generator)->gi_frame_state < FRAME_EXECUTING;
}

/* Calling a generator function runs a frame that only makes the generator. */
static inline bool vmt_py_makes_generator(const PyCodeObject *code)
{
    return code->co_flags & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR);
}

/* From 3.12 each entry from C into the interpreter lies on a frame with no function. */
static inline bool vmt_py_is_entry(const vmt_py_frame *frame)
{
    return frame->owner > FRAME_OWNED_BY_FRAME_OBJECT;
}

static inline bool vmt_py_current_frame(struct vmtap_walk *walk, const PyThreadState *state,
                                        const vmt_py_frame **frame)
{
#if PY_MINOR_VERSION >= 13
    return vmt_py_read(walk, frame, &state->current_frame, sizeof(void *));
#else
    const _PyCFrame *native;
    return vmt_py_read(walk, &native, &state->cframe, sizeof(void *)) &&
           vmt_py_read(walk, frame, &native->current_frame, sizeof(void *));
#endif
}

/* A frame that is a call. `frame` and `code` may point to the copies. */
struct vmt_py_view {
    const vmt_py_frame *address; /* NULL: there is no more */
    const vmt_py_frame *frame;
    const PyCodeObject *code;
    vmt_py_frame frame_copy;
    PyCodeObject code_copy;
};

/* 1 for a frame that stands for a call, 0 for one that does not, and -1 if it cannot be read. */
static inline int vmt_py_is_call(struct vmtap_walk *walk, struct vmt_py_view *view)
{
    if (vmt_py_is_entry(view->frame))
        return 0;
    view->code = vmt_py_see(walk, &view->code_copy, vmt_py_code(view->frame), sizeof *view->code);
    if (!view->code)
        return -1;
    /* The frame beneath an inlined __init__ has code that begins after its end. */
    if (!vmt_py_is_generator(view->frame))
        return !vmt_py_makes_generator(view->code) &&
               view->code->_co_firsttraceable < view->code->ob_base.ob_size;
    /* throw() links the generators that delegate, but runs only the innermost. */
    const void *running;
    if (!vmt_py_read(walk, &running, &vmt_py_generator(view->address)->gi_exc_state.previous_item,
                     sizeof running))
        return -1;
    return running != NULL;
}

/* Finds the first call at or beneath `address`. Returns false if the frames cannot be read. */
static inline bool vmt_py_find_call(struct vmtap_walk *walk, const vmt_py_frame *address,
                                    struct vmt_py_view *view)
{
    enum { MOST_SKIPPED = 4096 };
    for (int skipped = 0; (view->address = address); skipped++) {
        view->frame =
            vmt_py_see(walk, &view->frame_copy, address, offsetof(vmt_py_frame, localsplus));
        int found = view->frame ? vmt_py_is_call(walk, view) : -1;
        if (found || (skipped == MOST_SKIPPED && walk && walk->remote))
            return found > 0;
        address = view->frame->previous;
    }
    return true;
}

/* With the GIL: the innermost call at or beneath `frame`, or NULL. */
static inline const vmt_py_frame *vmt_py_call_at(const vmt_py_frame *frame)
{
    struct vmt_py_view view;
    vmt_py_find_call(NULL, frame, &view);
    return view.address;
}

/* With the GIL: the innermost frame, which may be no call. */
static inline const vmt_py_frame *vmt_py_top(const PyThreadState *state)
{
    const vmt_py_frame *frame = NULL;
    vmt_py_current_frame(NULL, state, &frame);
    return frame;
}

/*
 * Runs a frame as if there were no hook. Up to 3.13 a call that is not inlined counts against a
 * fixed limit of recursion in C, which the program alone would not meet.
 */
static inline PyObject *vmt_py_run(PyThreadState *state, vmt_py_frame *frame, int throwing)
{
#if PY_MINOR_VERSION == 12 || PY_MINOR_VERSION == 13
    enum { UNITS = 2 };
    state->c_recursion_remaining += UNITS;
    PyObject *result = _PyEval_EvalFrameDefault(state, frame, throwing);
    state->c_recursion_remaining -= UNITS;
    return result;
#else
    return _PyEval_EvalFrameDefault(state, frame, throwing);
#endif
}

/* From 3.12 a frame is cleared, and its locals' finalisers run, before the hook sees it return. */
#define VMT_PY_CLEARS_EARLY (PY_MINOR_VERSION >= 12)

/* The thread's state is being cleared, so nothing may be hung on it any more. */
static inline bool vmt_py_is_ending(const PyThreadState *state)
{
#if PY_MINOR_VERSION >= 12
    return state->_status.finalizing;
#else
    return state->gilstate_counter == 0 || (state->on_delete && !vmt_py_top(state));
#endif
}

static inline PyCodeObject *vmt_py_coroutine_code(PyObject *coroutine)
{
#if PY_MINOR_VERSION >= 12
    return PyGen_GetCode((PyGenObject *)coroutine);
#else
    return (PyCodeObject *)Py_NewRef(((PyCoroObject *)coroutine)->cr_code);
#endif
}

#endif
