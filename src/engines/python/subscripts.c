/*
 * CPython 3.11 inlines the call of a __getitem__ even while a frame hook is set, which hides it.
 *
 * It does so only for a function whose version fits in 16 bits. Versions are handed out in order,
 * when a call is first specialised. So those are used up, and each __getitem__ loses its own.
 */
#include "tap.h"

#if PY_MINOR_VERSION == 11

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

void vmt_py_stop_inlining_subscripts(void)
{
    static bool done;
    if (done)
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

#else

void vmt_py_stop_inlining_subscripts(void)
{
}

#endif
