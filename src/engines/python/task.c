/*
 * vmtap.Task: a named piece of work, as a context manager.
 *
 * One that is entered in a coroutine follows it. Each stretch between two awaits is a turn: a task
 * with the same name and a new id, scheduled by the last.
 */
#include "table.h"
#include "tap.h"

typedef struct task {
    PyObject ob_base;
    enum { SCHEDULED, RUNNING, SUSPENDED, OVER } status;
    PyObject *name;
    const char *text;
    uint64_t first, turn;
    const vmt_py_frame *coroutine; /* that it follows, or NULL */
    struct task *outer;            /* in that coroutine */
} task;

/* The innermost task of each coroutine's frame. */
static struct vmt_py_table followed;

/* Above every address, as asyncio's tasks take those for ids. */
static uint64_t new_id(void)
{
    static uint64_t last = UINT64_C(1) << 62;
    return ++last;
}

static void follow(task *one, const vmt_py_frame *frame)
{
    while ((frame = vmt_py_call_at(frame)) && !(vmt_py_code(frame)->co_flags & CO_COROUTINE))
        frame = frame->previous;
    struct vmt_py_entry *entry = frame ? vmt_py_table_find(&followed, frame) : NULL;
    one->outer = entry ? entry->value : NULL;
    if (entry)
        entry->value = one;
    else if (frame && !vmt_py_table_add(&followed, (struct vmt_py_entry){frame, one, 0}))
        frame = NULL;
    one->coroutine = frame;
    vmt_py.following = followed.count;
}

static void stop_following(task *one)
{
    if (!one->coroutine)
        return;
    struct vmt_py_entry *entry = vmt_py_table_find(&followed, one->coroutine);
    task *inner = entry->value;
    while (inner != one && inner->outer != one)
        inner = inner->outer;
    if (inner != one)
        inner->outer = one->outer;
    else if (one->outer)
        entry->value = one->outer;
    else
        vmt_py_table_remove(&followed, entry);
    one->coroutine = NULL;
    vmt_py.following = followed.count;
}

/* `self` is NULL on a thread that is not profiled. */
static void begin_turn(struct vmt_py_thread *self, task *one)
{
    if (self)
        vmtap_task_begin(&self->context, vmt_py_site(self), one->turn, one->text);
    one->status = RUNNING;
}

static void end_turn(struct vmt_py_thread *self, task *one, bool last)
{
    if (one->status != RUNNING)
        begin_turn(self, one);
    uint64_t next = last ? 0 : new_id();
    if (self) {
        uint64_t thread = vmt_py_site(self);
        if (next)
            vmtap_task_schedule(&self->context, thread, next, one->text);
        vmtap_task_join(&self->context, thread, one->first, next);
        vmtap_task_end(&self->context, thread, one->turn, one->text);
    }
    one->turn = next;
    one->status = last ? OVER : SUSPENDED;
}

static void begin_turns(struct vmt_py_thread *self, task *one)
{
    if (one) {
        begin_turns(self, one->outer);
        begin_turn(self, one);
    }
}

void vmt_py_tasks_resume(struct vmt_py_thread *self, const vmt_py_frame *coroutine)
{
    const struct vmt_py_entry *entry = vmt_py_table_find(&followed, coroutine);
    if (entry)
        begin_turns(self, entry->value);
}

/* A coroutine that ends with tasks open, as an __aenter__ may, leaves them to its caller. */
static void hand_down(task *one, const vmt_py_frame *caller)
{
    if (one) {
        hand_down(one->outer, caller);
        stop_following(one);
        follow(one, caller);
    }
}

void vmt_py_tasks_leave(struct vmt_py_thread *self, const vmt_py_frame *coroutine)
{
    const struct vmt_py_entry *entry = vmt_py_table_find(&followed, coroutine);
    task *one = entry ? entry->value : NULL;
    if (!vmt_py_is_suspended(coroutine)) {
        hand_down(one, vmt_py_top(self->state));
        return;
    }
    for (; one; one = one->outer)
        end_turn(self, one, false);
}

static PyObject *task_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"", NULL};
    const char *text;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "s:Task", names, &text))
        return NULL;
    task *one = (task *)type->tp_alloc(type, 0);
    if (!one)
        return NULL;
    one->name = Py_NewRef(PyTuple_GET_ITEM(arguments, 0));
    one->text = text;
    one->first = one->turn = new_id();
    struct vmt_py_thread *self = vmt_py_self();
    if (self)
        vmtap_task_schedule(&self->context, vmt_py_site(self), one->turn, text);
    return (PyObject *)one;
}

static void drop(task *one)
{
    struct vmt_py_thread *self = vmt_py_self();
    stop_following(one);
    if (one->status == RUNNING)
        end_turn(self, one, true);
    else if (self)
        vmtap_task_cancel(&self->context, vmt_py_site(self), one->turn, one->text);
    one->status = OVER;
}

static void task_free(PyObject *object)
{
    task *one = (task *)object;
    if (one->status != OVER)
        drop(one);
    Py_DECREF(one->name);
    Py_TYPE(object)->tp_free(object);
}

static bool check_status(const task *one, bool open)
{
    if (open ? one->status == RUNNING || one->status == SUSPENDED : one->status == SCHEDULED)
        return true;
    PyErr_Format(PyExc_ValueError, "the task %R is not %s", one->name,
                 open ? "running" : "scheduled");
    return false;
}

static PyObject *task_enter(PyObject *object, PyObject *unused)
{
    task *one = (task *)object;
    (void)unused;
    if (!check_status(one, false))
        return NULL;
    follow(one, vmt_py_top(PyThreadState_Get()));
    begin_turn(vmt_py_self(), one);
    return Py_NewRef(object);
}

static PyObject *leave(task *one, bool last)
{
    if (!check_status(one, true))
        return NULL;
    stop_following(one);
    end_turn(vmt_py_self(), one, last);
    one->status = last ? OVER : SCHEDULED;
    Py_RETURN_NONE;
}

static PyObject *task_exit(PyObject *object, PyObject *unused)
{
    (void)unused;
    return leave((task *)object, true);
}

static PyObject *task_defer(PyObject *object, PyObject *unused)
{
    (void)unused;
    return leave((task *)object, false);
}

static PyObject *task_cancel(PyObject *object, PyObject *unused)
{
    (void)unused;
    if (!check_status((task *)object, false))
        return NULL;
    drop((task *)object);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"__enter__", task_enter, METH_NOARGS, "Begins the task."},
    {"__exit__", task_exit, METH_VARARGS, "Ends the task."},
    {"cancel", task_cancel, METH_NOARGS, "Drops a task that has not run."},
    {"_defer", task_defer, METH_NOARGS, "Ends a turn, and schedules the next."},
    {0},
};

PyTypeObject vmt_py_task_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "vmtap.Task",
    .tp_doc = "Task(name, /)\n--\n\nA task, scheduled now. A `with` statement runs it.",
    .tp_basicsize = sizeof(task),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_new = task_new,
    .tp_dealloc = task_free,
    .tp_methods = methods,
};
