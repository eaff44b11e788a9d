/*
 * The life of the process: its start, new threads, forks and its end.
 *
 * A few of CPython's builtins are wrapped in place, by giving the function object another method.
 * So each keeps its identity and its name, and no frame is added.
 */
#include "tap.h"

#include <pthread.h>

#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

typedef PyObject *fast_function(PyObject *, PyObject *const *, Py_ssize_t, PyObject *);

enum { START_NEW_THREAD, START_JOINABLE_THREAD, FORK, FORKPTY, EXIT, WRAPPED };

static PyCFunction originals[WRAPPED];

static PyObject *after_start(PyObject *result)
{
    if (!result)
        vmt_py_expect_thread(-1);
    return result;
}

static PyObject *start_new_thread(PyObject *module, PyObject *arguments)
{
    vmt_py_expect_thread(1);
    return after_start(originals[START_NEW_THREAD](module, arguments));
}

static PyObject *start_joinable_thread(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    PyCFunctionWithKeywords original =
        (PyCFunctionWithKeywords)(void (*)(void))originals[START_JOINABLE_THREAD];
    vmt_py_expect_thread(1);
    return after_start(original(module, arguments, keywords));
}

/* An entered warnings.catch_warnings() that ignores deprecations, or NULL. */
static PyObject *silence_deprecations(void)
{
    PyObject *warnings = PyImport_ImportModule("warnings");
    PyObject *scope = warnings ? PyObject_CallMethod(warnings, "catch_warnings", NULL) : NULL;
    if (scope) {
        Py_XDECREF(PyObject_CallMethod(scope, "__enter__", NULL));
        if (!PyErr_Occurred())
            Py_XDECREF(PyObject_CallMethod(warnings, "simplefilter", "sO", "ignore",
                                           PyExc_DeprecationWarning));
    }
    Py_XDECREF(warnings);
    PyErr_Clear();
    return scope;
}

/* From 3.12 a fork warns of other threads. The program cannot help vmtap's. */
static PyObject *fork_quietly(PyCFunction original, PyObject *module)
{
    bool alone = !vmt_py.threads || !vmt_py.threads->next;
    PyObject *scope = alone ? silence_deprecations() : NULL;
    PyObject *result = original(module, NULL);
    if (scope) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        Py_XDECREF(PyObject_CallMethod(scope, "__exit__", "OOO", Py_None, Py_None, Py_None));
        Py_DECREF(scope);
        PyErr_Restore(type, value, traceback);
    }
    return result;
}

static PyObject *fork_process(PyObject *module, PyObject *unused)
{
    (void)unused;
    return fork_quietly(originals[FORK], module);
}

static PyObject *fork_terminal(PyObject *module, PyObject *unused)
{
    (void)unused;
    return fork_quietly(originals[FORKPTY], module);
}

/* The children of multiprocessing end this way, which would cut their recordings short. */
static PyObject *exit_at_once(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                              PyObject *keywords)
{
    if (count == 1 && !keywords && PyLong_Check(arguments[0]))
        vmtap_stop();
    return ((fast_function *)(void (*)(void))originals[EXIT])(module, arguments, count, keywords);
}

static void wrap_builtins(void)
{
    static PyMethodDef methods[WRAPPED];
    static const struct {
        const char *module, *name;
        PyCFunction wrapper;
        int flags, since;
    } all[WRAPPED] = {
        {"_thread", "start_new_thread", start_new_thread, METH_VARARGS, 11},
        {"_thread", "start_joinable_thread", METHOD(start_joinable_thread),
         METH_VARARGS | METH_KEYWORDS, 13},
        {"posix", "fork", fork_process, METH_NOARGS, 12},
        {"posix", "forkpty", fork_terminal, METH_NOARGS, 12},
        {"posix", "_exit", METHOD(exit_at_once), METH_FASTCALL | METH_KEYWORDS, 11},
    };
    for (int at = 0; at < WRAPPED; at++) {
        PyObject *module =
            all[at].since <= PY_MINOR_VERSION ? PyImport_ImportModule(all[at].module) : NULL;
        PyObject *found = module ? PyObject_GetAttrString(module, all[at].name) : NULL;
        PyCFunctionObject *function = (PyCFunctionObject *)found;
        if (found && PyCFunction_CheckExact(found) && function->m_ml->ml_flags == all[at].flags) {
            originals[at] = function->m_ml->ml_meth;
            methods[at] = *function->m_ml;
            methods[at].ml_meth = all[at].wrapper;
            function->m_ml = &methods[at];
        }
        Py_XDECREF(found);
        Py_XDECREF(module);
        PyErr_Clear();
    }
}

static PyObject *before_fork(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    vmt_py_watcher_before_fork();
    Py_RETURN_NONE;
}

static PyObject *in_parent(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    vmt_py_watcher_after_fork();
    Py_RETURN_NONE;
}

static PyObject *in_child(PyObject *self, PyObject *unused)
{
    (void)self, (void)unused;
    vmt_py_hooks_after_fork();
    if (vmt_py_self())
        vmt_py_watcher_start();
    Py_RETURN_NONE;
}

/*
 * Before CPython takes its heap apart, so that what is live is what the program held. A program
 * that runs the exit functions itself has frames, and goes on.
 */
static PyObject *at_exit(PyObject *unused_self, PyObject *unused)
{
    PyThreadState *state = PyThreadState_Get();
    (void)unused_self, (void)unused;
    if (vmt_py_call_at(vmt_py_top(state)))
        Py_RETURN_NONE;
    vmt_py.stopped = true;
    vmt_py_watcher_stop(true);
    struct vmt_py_thread *self = vmt_py_thread_find(state);
    if (self)
        vmt_py_thread_end(self);
    vmt_py_review();
    Py_RETURN_NONE;
}

/* If the program has cleared the exit functions. There is no interpreter any more. */
static void after_exit(void)
{
    vmt_py_watcher_stop(false);
    vmt_py.stopped = true;
    vmt_py.hooked = false;
    vmt_py.interpreter = NULL;
}

/* Takes the references of the arguments, which may be NULL after an error. */
static bool call(const char *module_name, const char *name, PyObject *arguments, PyObject *keywords)
{
    PyObject *module = arguments && keywords ? PyImport_ImportModule(module_name) : NULL;
    PyObject *function = module ? PyObject_GetAttrString(module, name) : NULL;
    PyObject *result = function ? PyObject_Call(function, arguments, keywords) : NULL;
    Py_XDECREF(result);
    Py_XDECREF(function);
    Py_XDECREF(module);
    Py_XDECREF(keywords);
    Py_XDECREF(arguments);
    return result != NULL;
}

static bool register_callbacks(void)
{
    static PyMethodDef methods[] = {{"vmtap_at_exit", at_exit, METH_NOARGS, NULL},
                                    {"vmtap_before_fork", before_fork, METH_NOARGS, NULL},
                                    {"vmtap_in_parent", in_parent, METH_NOARGS, NULL},
                                    {"vmtap_in_child", in_child, METH_NOARGS, NULL}};
    return call("atexit", "register", Py_BuildValue("(N)", PyCFunction_New(&methods[0], NULL)),
                PyDict_New()) &&
           call("posix", "register_at_fork", PyTuple_New(0),
                Py_BuildValue("{sNsNsN}", "before", PyCFunction_New(&methods[1], NULL),
                              "after_in_parent", PyCFunction_New(&methods[2], NULL),
                              "after_in_child", PyCFunction_New(&methods[3], NULL)));
}

int vmt_py_join_process(void)
{
    if (vmt_py.interpreter || vmt_py.stopped)
        return 0;
    if (!vmt_py_labels_open()) {
        PyErr_SetString(PyExc_ImportError, "other tools have taken every slot of code objects");
        return -1;
    }
    if (!vmt_py_collector_open() || !register_callbacks())
        return -1;
    vmt_py.interpreter = PyInterpreterState_Get();
    pthread_atfork(NULL, NULL, vmt_py_watcher_forget);
    Py_AtExit(after_exit);
    wrap_builtins();
    vmt_py_self();
    vmt_py_review();
    return 0;
}
