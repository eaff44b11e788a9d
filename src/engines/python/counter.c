/* vmtap.Counter. It belongs to the context that made it, and keeps that alive. */
#include "tap.h"

typedef struct counter {
    PyObject ob_base;
    struct vmtap_counter *cell; /* NULL once it is removed */
    struct vmt_py_thread *owner;
    struct counter *next, **link;
} counter;

static counter *counters;

void vmt_py_counters_repeat(const struct vmt_py_thread *self)
{
    for (counter *one = counters; one && VMTAP_COUNTER_VALUE_ENABLED(); one = one->next)
        if (one->owner != self && !vmt_py.forbidden)
            vmtap_counter_reset(one->cell, vmtap_counter_value(one->cell));
}

static PyObject *counter_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"", NULL};
    const char *name;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "s:Counter", names, &name))
        return NULL;
    counter *one = (counter *)type->tp_alloc(type, 0);
    struct vmt_py_thread *self = one ? vmt_py_self() : NULL;
    if (self && (one->cell = vmtap_counter_new(&self->context, name))) {
        one->owner = self;
        self->holds++;
        one->link = &counters;
        one->next = counters;
        if (counters)
            counters->link = &one->next;
        counters = one;
    }
    return (PyObject *)one;
}

static void withdraw(counter *one)
{
    if (!one->cell)
        return;
    *one->link = one->next;
    if (one->next)
        one->next->link = one->link;
    vmtap_counter_free(one->cell);
    one->cell = NULL;
    vmt_py_thread_release(one->owner);
}

static void counter_free(PyObject *object)
{
    withdraw((counter *)object);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *counter_add(PyObject *object, PyObject *arguments)
{
    long long amount = 1;
    if (!PyArg_ParseTuple(arguments, "|L:add", &amount))
        return NULL;
    vmtap_counter_add(((counter *)object)->cell, amount);
    Py_RETURN_NONE;
}

static PyObject *counter_reset(PyObject *object, PyObject *arguments)
{
    long long value = 0;
    if (!PyArg_ParseTuple(arguments, "|L:reset", &value))
        return NULL;
    vmtap_counter_reset(((counter *)object)->cell, value);
    Py_RETURN_NONE;
}

static PyObject *counter_value(PyObject *object, PyObject *unused)
{
    (void)unused;
    return PyLong_FromLongLong(vmtap_counter_value(((counter *)object)->cell));
}

static PyObject *counter_remove(PyObject *object, PyObject *unused)
{
    (void)unused;
    withdraw((counter *)object);
    Py_RETURN_NONE;
}

static PyObject *counter_enter(PyObject *object, PyObject *unused)
{
    (void)unused;
    return Py_NewRef(object);
}

static PyMethodDef methods[] = {
    {"add", counter_add, METH_VARARGS, "add($self, amount=1, /)\n--\n\nAdds to the value."},
    {"reset", counter_reset, METH_VARARGS, "reset($self, value=0, /)\n--\n\nSets the value."},
    {"value", counter_value, METH_NOARGS, "The value; 0 once it is removed."},
    {"remove", counter_remove, METH_NOARGS, "Takes the counter out of recordings."},
    {"__enter__", counter_enter, METH_NOARGS, "Returns the counter."},
    {"__exit__", counter_remove, METH_VARARGS, "Removes the counter."},
    {0},
};

PyTypeObject vmt_py_counter_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "vmtap.Counter",
    .tp_doc = "Counter(name, /)\n--\n\nA named 64-bit value, which starts at 0.",
    .tp_basicsize = sizeof(counter),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = counter_new,
    .tp_dealloc = counter_free,
    .tp_methods = methods,
};
