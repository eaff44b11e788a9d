/* Two versions of CPython inline one kind of call even while a frame hook is set, which hides it.
 */
#include "tap.h"

#if PY_MINOR_VERSION == 11

/*
 * It is __getitem__, if the function's version fits in 16 bits. Versions are handed out in order,
 * when a call is first specialised. So those are used up, and each __getitem__ loses its own.
 */
#include <opcode.h>

static _Py_CODEUNIT *find_subscript(PyObject *function)
{
    PyCodeObject *code = (PyCodeObject *)PyFunction_GET_CODE(function);
    for (Py_ssize_t position = 0; position < Py_SIZE(code); position++)
        if (_Py_OPCODE(_PyCode_CODE(code)[position]) == BINARY_SUBSCR)
            return &_PyCode_CODE(code)[position];
    return NULL;
}

/* `function` indexes its first argument, and is the __getitem__ of `object`. */
static void use_up_versions(PyObject *function, PyObject *object)
{
    enum { MOST_ROUNDS = UINT16_MAX + 64 };
    uint32_t *version = &((PyFunctionObject *)function)->func_version;
    _Py_CODEUNIT *subscript = find_subscript(function);
    PyObject *arguments[] = {object, Py_True};
    for (int round = 0; subscript && round < MOST_ROUNDS && *version <= UINT16_MAX; round++) {
        /* The word after an instruction counts down to its next specialisation. */
        subscript[0] = _Py_MAKECODEUNIT(BINARY_SUBSCR_ADAPTIVE, 0);
        subscript[1] = 0;
        *version = 0;
        PyObject *result = PyObject_Vectorcall(function, arguments, 2, NULL);
        if (!result)
            return;
        Py_DECREF(result);
    }
}

static void withdraw_versions(PyTypeObject *type, PyObject *name)
{
    PyObject *method = _PyType_Lookup(type, name);
    if (method && PyFunction_Check(method))
        ((PyFunctionObject *)method)->func_version = 0;
    PyObject *reference;
    for (Py_ssize_t at = 0;
         type->tp_subclasses && PyDict_Next(type->tp_subclasses, &at, NULL, &reference);) {
        PyObject *subclass = PyWeakref_GET_OBJECT(reference);
        if (subclass != Py_None && ((PyTypeObject *)subclass)->tp_base == type)
            withdraw_versions((PyTypeObject *)subclass, name);
    }
}

void vmt_py_stop_inlining(bool stop)
{
    static bool done;
    if (done || !stop)
        return;
    done = true;
    PyThreadState *state = PyThreadState_Get();
    PyThreadState_EnterTracing(state);
    PyObject *name = PyUnicode_InternFromString("__getitem__");
    PyObject *scope = name ? PyDict_New() : NULL;
    PyObject *function =
        scope ? PyRun_String("lambda self, key: key and self[0]", Py_eval_input, scope, scope)
              : NULL;
    PyObject *type = function ? PyObject_CallFunction((PyObject *)&PyType_Type, "s(){OO}", "vmtap",
                                                      name, function)
                              : NULL;
    PyObject *object = type ? PyObject_CallNoArgs(type) : NULL;
    if (object) {
        use_up_versions(function, object);
        withdraw_versions(&PyBaseObject_Type, name);
    }
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
        PyErr_SetInterrupt();
    PyErr_Clear();
    Py_XDECREF(object);
    Py_XDECREF(type);
    Py_XDECREF(function);
    Py_XDECREF(scope);
    Py_XDECREF(name);
    PyThreadState_LeaveTracing(state);
}

#elif PY_MINOR_VERSION == 13

/* It is __init__, if the class has the usual allocator. So each gets another that does the same. */
static bool stopped;
static initproc init_type;

static PyObject *allocate(PyTypeObject *type, Py_ssize_t items)
{
    return PyType_GenericAlloc(type, items);
}

static void set_allocator(PyTypeObject *type)
{
    if (Py_IS_TYPE(type, &PyType_Type) && (type->tp_flags & Py_TPFLAGS_INLINE_VALUES) &&
        type->tp_alloc == (stopped ? PyType_GenericAlloc : allocate)) {
        type->tp_alloc = stopped ? allocate : PyType_GenericAlloc;
        PyType_Modified(type);
    }
}

static void set_allocators(PyTypeObject *type)
{
    PyObject *subclasses =
        PyObject_CallMethod((PyObject *)&PyType_Type, "__subclasses__", "O", type);
    set_allocator(type);
    for (Py_ssize_t at = 0; subclasses && at < PyList_GET_SIZE(subclasses); at++)
        if (((PyTypeObject *)PyList_GET_ITEM(subclasses, at))->tp_base == type)
            set_allocators((PyTypeObject *)PyList_GET_ITEM(subclasses, at));
    Py_XDECREF(subclasses);
    PyErr_Clear();
}

static int init_new_class(PyObject *type, PyObject *arguments, PyObject *keywords)
{
    if (PyInterpreterState_Get() == vmt_py.interpreter)
        set_allocator((PyTypeObject *)type);
    return init_type(type, arguments, keywords);
}

void vmt_py_stop_inlining(bool stop)
{
    /* At exit, nothing is worth putting back. */
    if (stop == stopped || vmt_py.stopped)
        return;
    stopped = stop;
    if (!init_type)
        init_type = PyType_Type.tp_init;
    PyType_Type.tp_init = stop ? init_new_class : init_type;
    set_allocators(&PyBaseObject_Type);
}

#else

void vmt_py_stop_inlining(bool stop)
{
    (void)stop;
}

#endif
