/* The module `vmtap._vmtap`: the recorder's controls, and marks. Importing it joins the process. */
#include "tap.h"

/* Each control keeps the GIL, because the library walks the caller's stack. */
static PyObject *answer(int result, PyObject *path)
{
    vmt_py_review();
    if (result == 0)
        Py_RETURN_NONE;
    if (result != -EALREADY && result != -ESRCH) {
        errno = -result;
        return PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, path);
    }
    PyObject *details = Py_BuildValue(
        "is", -result, result == -ESRCH ? "no recording is running" : "a recording is running");
    if (details)
        PyErr_SetObject(PyExc_OSError, details);
    Py_XDECREF(details);
    return NULL;
}

static void arrive(void)
{
    struct vmt_py_thread *self = vmt_py_self();
    if (self)
        vmt_py_site(self);
}

/* `value` must outlive the options. Returns false with an exception. */
static bool set_option(struct vmtap_options *options, const char *name, PyObject *value)
{
    const char *text = PyBytes_AS_STRING(value);
    int result = vmtap_options_set(options, name, text);
    if (result == -ENOENT)
        PyErr_Format(PyExc_TypeError, "vmtap has no option '%s'", name);
    else if (result != 0)
        PyErr_Format(PyExc_ValueError, "'%s' is not a value for the option '%s'", text, name);
    return result == 0;
}

/* Adds the option's text to `texts`, as bytes. */
static bool take_option(struct vmtap_options *options, PyObject *key, PyObject *value,
                        PyObject *texts)
{
    const char *name;
    PyObject *bytes = NULL;
    if (!PyArg_Parse(key, "s", &name))
        return false;
    if (value == Py_None || value == Py_False)
        return true;
    bool is_path = !strcmp(name, "path");
    if (!is_path && !PyUnicode_Check(value) && !PyLong_Check(value)) {
        PyErr_Format(PyExc_TypeError, "the option '%s' takes a str, an int or True, not %s", name,
                     Py_TYPE(value)->tp_name);
        return false;
    }
    PyObject *text = is_path            ? Py_NewRef(value)
                     : value == Py_True ? PyUnicode_FromString("true")
                                        : PyObject_Str(value);
    bool taken = text && PyUnicode_FSConverter(text, &bytes) && PyList_Append(texts, bytes) == 0 &&
                 set_option(options, name, bytes);
    Py_XDECREF(bytes);
    Py_XDECREF(text);
    return taken;
}

static PyObject *start(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    struct vmtap_options options = {.size = sizeof options};
    PyObject *key, *value;
    (void)module;
    PyObject *texts = PyArg_ParseTuple(arguments, ":start") ? PyList_New(0) : NULL;
    bool valid = texts != NULL;
    for (Py_ssize_t at = 0; valid && keywords && PyDict_Next(keywords, &at, &key, &value);)
        valid = take_option(&options, key, value, texts);
    PyObject *result = NULL;
    if (valid) {
        vmt_py_stop_inlining(true);
        arrive();
        result =
            answer(vmtap_start(&options), keywords ? PyDict_GetItemString(keywords, "path") : NULL);
    }
    Py_XDECREF(texts);
    return result;
}

static PyObject *stop(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    arrive();
    return answer(vmtap_stop(), NULL);
}

static PyObject *pause_recording(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    arrive();
    return answer(vmtap_pause(), NULL);
}

static PyObject *resume_recording(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    arrive();
    return answer(vmtap_resume(), NULL);
}

static PyObject *dump(PyObject *module, PyObject *arguments)
{
    PyObject *path = Py_None;
    PyObject *bytes = NULL;
    (void)module;
    if (!PyArg_ParseTuple(arguments, "|O:dump", &path) ||
        (path != Py_None && !PyUnicode_FSConverter(path, &bytes)))
        return NULL;
    arrive();
    PyObject *result =
        answer(vmtap_dump(bytes ? PyBytes_AS_STRING(bytes) : NULL), bytes ? path : NULL);
    Py_XDECREF(bytes);
    return result;
}

static PyObject *forbid(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    vmt_py.forbidden = true;
    for (struct vmt_py_thread *thread = vmt_py.threads; thread; thread = thread->next)
        vmtap_context_forbid(&thread->context);
    Py_RETURN_NONE;
}

static PyObject *mark(PyObject *module, PyObject *arguments)
{
    const char *name;
    const char *text = "";
    (void)module;
    if (!PyArg_ParseTuple(arguments, "s|s:mark", &name, &text))
        return NULL;
    struct vmt_py_thread *self = vmt_py_self();
    if (self)
        vmtap_mark(&self->context, vmt_py_site(self), name, text);
    Py_RETURN_NONE;
}

static int fill_module(PyObject *module)
{
    if (Py_Version >> 16 != PY_VERSION_HEX >> 16) {
        PyErr_Format(PyExc_ImportError, "this vmtap was built for CPython 3.%d", PY_MINOR_VERSION);
        return -1;
    }
    if (PyInterpreterState_Get() != PyInterpreterState_Main()) {
        PyErr_SetString(PyExc_ImportError, "vmtap serves only the main interpreter");
        return -1;
    }
    if (PyModule_AddType(module, &vmt_py_task_type) != 0 ||
        PyModule_AddType(module, &vmt_py_counter_type) != 0)
        return -1;
    return vmt_py_join_process();
}

static PyMethodDef functions[] = {
    {"start", (PyCFunction)(void (*)(void))start, METH_VARARGS | METH_KEYWORDS,
     "start(**options)\n--\n\nStarts recording the whole process, with vmtap record's options."},
    {"stop", stop, METH_NOARGS, "Finishes the file."},
    {"pause", pause_recording, METH_NOARGS, "Leaves out what follows, until resume()."},
    {"resume", resume_recording, METH_NOARGS, "Ends a pause."},
    {"dump", dump, METH_VARARGS,
     "dump(path=None, /)\n--\n\nWrites out what is buffered. Only a flight recorder takes a path."},
    {"forbid", forbid, METH_NOARGS, "From now on no thread records or publishes anything."},
    {"mark", mark, METH_VARARGS, "mark(name, text='', /)\n--\n\nRecords an instant."},
    {0},
};

PyMODINIT_FUNC PyInit__vmtap(void);

PyMODINIT_FUNC PyInit__vmtap(void)
{
    static PyModuleDef_Slot slots[] = {
        {Py_mod_exec, (void *)fill_module},
#if PY_MINOR_VERSION >= 12
        /* So that fill_module() is what refuses, in the same words for every version. */
        {Py_mod_multiple_interpreters, Py_MOD_PER_INTERPRETER_GIL_SUPPORTED},
#endif
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "vmtap._vmtap",
                                     .m_methods = functions, .m_slots = slots};
    return PyModuleDef_Init(&definition);
}
