/*
 * asyncio's callbacks as tasks. A task's id is the address of its Handle.
 *
 * Nothing here runs the program's code: attributes are read only where the type is known.
 */
#include "source.h"
#include "table.h"
#include "tap.h"

enum { NAME_BYTES = VMTAP_LABEL_MAX + 1, MOST_WRAPPERS = 8 };

/* The handles that were scheduled, and have neither run nor been cancelled. */
static struct vmt_py_table waiting;

static PyObject *attribute(PyObject *object, const char *text, PyObject **name)
{
    if (!*name)
        *name = PyUnicode_InternFromString(text);
    PyObject *value = *name ? PyObject_GenericGetAttr(object, *name) : NULL;
    if (!value)
        PyErr_Clear();
    return value;
}

static bool is_named(const PyTypeObject *type, const char *name)
{
    const char *dot = strrchr(type->tp_name, '.');
    return !strcmp(dot ? dot + 1 : type->tp_name, name);
}

/* If `object` is asyncio's Task, its coroutine. */
static PyObject *coroutine_of(PyObject *object)
{
    static PyObject *name;
    for (const PyTypeObject *type = object ? Py_TYPE(object) : NULL; type; type = type->tp_base)
        if (is_named(type, "Task") && type->tp_base && is_named(type->tp_base, "Future"))
            return attribute(object, "_coro", &name);
    return NULL;
}

/* A reference to what `callback` stands for, or NULL if that is itself. */
static PyObject *unwrap(PyObject *callback)
{
    static PyObject *self_name, *function_name;
    if (PyFunction_Check(callback))
        return Py_NewRef(PyFunction_GET_CODE(callback));
    if (PyCoro_CheckExact(callback))
        return (PyObject *)vmt_py_coroutine_code(callback);
    if (PyMethod_Check(callback)) {
        PyObject *coroutine = coroutine_of(PyMethod_GET_SELF(callback));
        return coroutine ? coroutine : Py_NewRef(PyMethod_GET_FUNCTION(callback));
    }
    if (PyCFunction_Check(callback))
        return coroutine_of(((PyCFunctionObject *)callback)->m_self);
    if (is_named(Py_TYPE(callback), "TaskStepMethWrapper"))
        return attribute(callback, "__self__", &self_name);
    if (!strcmp(Py_TYPE(callback)->tp_name, "functools.partial"))
        return attribute(callback, "func", &function_name);
    return coroutine_of(callback);
}

static void name_callback(PyObject *callback, char name[NAME_BYTES])
{
    PyObject *inner;
    Py_INCREF(callback);
    for (int count = 0; count < MOST_WRAPPERS && (inner = unwrap(callback)); count++)
        Py_SETREF(callback, inner);
    const char *text = Py_TYPE(callback)->tp_name;
    if (PyCode_Check(callback))
        text = vmt_py_label_in(vmt_py_name((PyCodeObject *)callback));
    else if (PyCFunction_Check(callback))
        text = ((PyCFunctionObject *)callback)->m_ml->ml_name;
    size_t length = strnlen(text, NAME_BYTES - 1);
    memcpy(name, text, length);
    name[length] = '\0';
    Py_DECREF(callback);
}

static void name_handle(PyObject *handle, char name[NAME_BYTES])
{
    static PyObject *callback_name;
    PyObject *callback = attribute(handle, "_callback", &callback_name);
    name_callback(callback ? callback : Py_None, name);
    Py_XDECREF(callback);
}

/* Returns whether it was waiting. */
static bool stop_waiting(const PyObject *handle)
{
    struct vmt_py_entry *entry = vmt_py_table_find(&waiting, handle);
    if (entry)
        vmt_py_table_remove(&waiting, entry);
    return entry != NULL;
}

void vmt_py_handle_new(struct vmt_py_thread *self, const vmt_py_frame *frame)
{
    const vmt_py_frame *caller = vmt_py_call_at(vmt_py_top(self->state));
    PyObject *handle = vmt_py_argument(frame, 0);
    char name[NAME_BYTES];
    /* The last one at this address was dropped unrun, as when its loop closed. */
    if (stop_waiting(handle))
        vmtap_task_cancel(&self->context, vmt_py_site(self), VMTAP_ID(handle), "dropped");
    /* The handle of a reader, a writer or a signal is in no queue: it runs at each event. */
    if (caller && vmt_py_text(NULL, vmt_py_code(caller)->co_name, name, sizeof name) &&
        !strncmp(name + (*name == '_'), "add_", strlen("add_")))
        return;
    name_callback(vmt_py_argument(frame, 1), name);
    if (vmt_py_table_add(&waiting, (struct vmt_py_entry){.key = handle}))
        vmtap_task_schedule(&self->context, vmt_py_site(self), VMTAP_ID(handle), name);
}

void vmt_py_handle_run(const vmt_py_frame *frame, char name[NAME_BYTES])
{
    stop_waiting(vmt_py_argument(frame, 0));
    name_handle(vmt_py_argument(frame, 0), name);
}

void vmt_py_handle_cancel(struct vmt_py_thread *self, const vmt_py_frame *frame)
{
    PyObject *handle = vmt_py_argument(frame, 0);
    char name[NAME_BYTES];
    if (!stop_waiting(handle))
        return;
    name_handle(handle, name);
    vmtap_task_cancel(&self->context, vmt_py_site(self), VMTAP_ID(handle), name);
}

void vmt_py_handles_forget(void)
{
    free(waiting.slots);
    waiting = (struct vmt_py_table){0};
}
