/* Collections, through gc.callbacks. CPython does not tell the size of its heap, so that is 0. */
#include "tap.h"

static PyObject *callbacks, *callback;

static PyObject *on_collection(PyObject *unused, PyObject *const *arguments, Py_ssize_t count)
{
    static const char *const reasons[] = {"generation 0", "generation 1", "generation 2"};
    struct vmt_py_thread *self = vmt_py_self();
    (void)unused;
    if (!self || count != 2 || !PyUnicode_Check(arguments[0]) || !PyDict_Check(arguments[1]))
        Py_RETURN_NONE;
    if (self->collecting)
        vmtap_gc_end(&self->context, vmt_py_site(self), 0, self->collecting, 0);
    self->collecting = NULL;
    if (PyUnicode_CompareWithASCIIString(arguments[0], "start") == 0) {
        PyObject *number = PyDict_GetItemString(arguments[1], "generation");
        int overflow;
        long generation =
            number && PyLong_Check(number) ? PyLong_AsLongAndOverflow(number, &overflow) : 2;
        self->collecting = reasons[generation == 0 || generation == 1 ? generation : 2];
        vmtap_gc_begin(&self->context, vmt_py_site(self), 0, self->collecting, 0);
    }
    Py_RETURN_NONE;
}

static bool is_collecting(void)
{
    for (const struct vmt_py_thread *thread = vmt_py.threads; thread; thread = thread->next)
        if (thread->collecting)
            return true;
    return false;
}

bool vmt_py_collector_open(void)
{
    static PyMethodDef method = {"vmtap", (PyCFunction)(void (*)(void))on_collection, METH_FASTCALL,
                                 "Reports collections to vmtap."};
    PyObject *module = PyImport_ImportModule("gc");
    callbacks = module ? PyObject_GetAttrString(module, "callbacks") : NULL;
    callback = callbacks ? PyCFunction_New(&method, NULL) : NULL;
    Py_XDECREF(module);
    return callback != NULL;
}

bool vmt_py_watch_collector(bool wanted)
{
    if (!PyList_Check(callbacks))
        return true;
    Py_ssize_t index = PyList_GET_SIZE(callbacks);
    while (index-- > 0 && PyList_GET_ITEM(callbacks, index) != callback)
        ;
    /* A collection is going through the list, and its pause has to end. */
    if (!wanted && index >= 0 && is_collecting())
        return false;
    if (wanted && index < 0)
        return PyList_Append(callbacks, callback) == 0;
    return wanted || index < 0 || PyList_SetSlice(callbacks, index, index + 1, NULL) == 0;
}
