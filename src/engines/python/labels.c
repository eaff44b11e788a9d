/* A label for each code object, made at its first call and freed with it. */
#include "source.h"
#include "tap.h"

#include <inttypes.h>

/* Labels of dead code that a pseudo-stack still showed, since their frames left with no event. */
static struct grave {
    const char *label;
    struct grave *next;
} * graves;

static bool is_shown(const char *label)
{
    for (const struct vmt_py_thread *thread = vmt_py.threads; thread; thread = thread->next) {
        const struct vmtap_stack *stack = thread->context.stack;
        if (stack && stack->depth > VMTAP_STACK_CAPACITY)
            return true;
        for (int32_t index = 0; stack && index < stack->depth; index++)
            if (stack->entries[index].label == VMTAP_ID(label))
                return true;
    }
    return false;
}

static void free_slot(void *slot)
{
    enum { FREED_AT_ONCE = 2 };
    const char *label = vmt_py_label_in((uintptr_t)slot);
    if (!label)
        return;
    if (is_shown(label)) {
        struct grave *grave = malloc(sizeof *grave);
        vmtap_label_set_function(label, NULL);
        if (grave) {
            *grave = (struct grave){label, graves};
            graves = grave;
        }
        return;
    }
    vmtap_label_free(label);
    for (int count = 0; count < FREED_AT_ONCE && graves && !is_shown(graves->label); count++) {
        struct grave *grave = graves;
        graves = grave->next;
        vmtap_label_free(grave->label);
        free(grave);
    }
}

bool vmt_py_labels_open(void)
{
    vmt_py.extra = PyUnstable_Eval_RequestCodeExtraIndex(free_slot);
    return vmt_py.extra >= 0;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static enum vmt_py_role role_of(const PyCodeObject *code, const char *name, const char *path)
{
    static const struct {
        const char *name, *path;
        int arguments;
    } roles[] = {
        [VMT_PY_IMPORT] = {"_find_and_load_unlocked", "<frozen importlib._bootstrap>", 1},
        [VMT_PY_HANDLE_NEW] = {"Handle.__init__", "asyncio/events.py", 2},
        [VMT_PY_HANDLE_RUN] = {"Handle._run", "asyncio/events.py", 1},
        [VMT_PY_HANDLE_CANCEL] = {"Handle.cancel", "asyncio/events.py", 1},
    };
    for (size_t role = VMT_PY_IMPORT; role < sizeof roles / sizeof *roles; role++)
        if (!strcmp(name, roles[role].name) && ends_with(path, roles[role].path) &&
            code->co_argcount >= roles[role].arguments && !vmt_py_makes_generator(code))
            return (enum vmt_py_role)role;
    return VMT_PY_PLAIN;
}

/* The file's own name, with its folder where every package has that name. */
static const char *file_of(const char *path)
{
    const char *file = strrchr(path, '/');
    if (!file || *path == '<')
        return path;
    if (strcmp(file, "/__init__.py") != 0 && strcmp(file, "/__main__.py") != 0)
        return file + 1;
    while (file > path && file[-1] != '/')
        file--;
    return file;
}

/* Code keeps no column of its own, so that of its first instruction stands for it. */
static int column_of(PyCodeObject *code)
{
    enum { MOST_TRIED = 32 };
    int line, column, end_line, end_column;
    for (int position = code->_co_firsttraceable + 1;
         position < Py_SIZE(code) && position < MOST_TRIED; position++)
        if (PyCode_Addr2Location(code, 2 * position, &line, &column, &end_line, &end_column) &&
            column > 0)
            return column + 1;
    return 0;
}

static uint32_t hash_more(uint32_t hash, const char *bytes, size_t count)
{
    while (count--)
        hash = (hash ^ (unsigned char)*bytes++) * 16777619U;
    return hash;
}

/* Tells apart functions that were compiled from strings, such as each dataclass's __init__. */
static uint32_t hash_of(const PyCodeObject *code)
{
    PyObject *const lists[] = {code->co_names, code->co_localsplusnames};
    uint32_t hash = hash_more(2166136261U, PyBytes_AS_STRING(code->co_linetable),
                              (size_t)PyBytes_GET_SIZE(code->co_linetable));
    for (size_t list = 0; list < 2; list++) {
        for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(lists[list]); index++) {
            char name[64];
            if (vmt_py_text(NULL, PyTuple_GET_ITEM(lists[list], index), name, sizeof name))
                hash = hash_more(hash, name, strlen(name) + 1);
        }
    }
    return hash;
}

__attribute__((noinline)) static uintptr_t make_slot(PyCodeObject *code)
{
    /* Not on the C stack, of which a thread may have little left. */
    static char name[VMT_PY_NAME_BYTES], path[VMT_PY_PATH_BYTES];
    char hashed[VMTAP_LABEL_MAX + 16];
    if (!vmt_py_text(NULL, code->co_qualname, name, sizeof name) ||
        !vmt_py_text(NULL, code->co_filename, path, sizeof path))
        return (uintptr_t)vmtap_label_unknown();
    int line = vmt_py_first_line(code, name);
    bool has_file = *path != '<' || !strncmp(path, "<frozen ", strlen("<frozen "));
    if (!has_file)
        snprintf(hashed, sizeof hashed, "%.199s#%08" PRIx32, path, hash_of(code));
    const char *label = vmtap_label_new_at(name, file_of(path), line, has_file ? path : hashed,
                                           line && ends_with(name, ">") ? column_of(code) : 0);
    vmtap_label_set_function(label, code);
    uintptr_t slot = (uintptr_t)label | role_of(code, name, path);

    PyObject *type, *value, *traceback;
    bool was_busy = vmt_py.busy;
    vmt_py.busy = true;
    PyErr_Fetch(&type, &value, &traceback);
    if (PyUnstable_Code_SetExtra((PyObject *)code, vmt_py.extra, (void *)slot) != 0) {
        vmtap_label_free(label);
        slot = (uintptr_t)vmtap_label_unknown();
    }
    PyErr_Restore(type, value, traceback);
    vmt_py.busy = was_busy;
    return slot;
}

uintptr_t vmt_py_name(PyCodeObject *code)
{
    uintptr_t slot = vmt_py_slot(code);
    return slot ? slot : make_slot(code);
}

void vmt_py_name_stack(const PyThreadState *state)
{
    const vmt_py_frame *frame = vmt_py_top(state);
    for (; (frame = vmt_py_call_at(frame)); frame = frame->previous)
        vmt_py_name(vmt_py_code(frame));
}
