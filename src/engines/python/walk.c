/* The frame walker. With source.c it is also the plug-in of `vmtap stack`. */
#include "source.h"
#include "tap.h"

/* Finding a frame's thread means looking beneath it. A remote walk only looks this far. */
enum { REMOTE_REACH = 2048 };

/* The thread of the call at `address`: the first generator at or beneath it. 0: it is unreadable.
 */
static uint64_t find_thread(struct vmtap_walk *walk, const vmt_py_frame *address, uint64_t base)
{
    struct vmt_py_view view;
    for (int count = 0; !walk->remote || VMTAP_IN_PLUGIN || count < REMOTE_REACH; count++) {
        if (!vmt_py_find_call(walk, address, &view))
            return 0;
        if (!view.address)
            break;
        if (vmt_py_is_generator(view.frame))
            return VMTAP_ID(view.address);
        address = view.frame->previous;
    }
    return base;
}

#if VMTAP_IN_PLUGIN

/* Returns 1 to go on, 0 to stop, or -1. */
static int add_call(struct vmtap_walk *walk, const struct vmt_py_thread *self, uint64_t thread,
                    const struct vmt_py_view *view)
{
    char name[VMT_PY_NAME_BYTES], path[VMT_PY_PATH_BYTES];
    intptr_t position = vmt_py_position(view->frame);
    (void)self;
    if (position < -1 || position >= view->code->ob_base.ob_size ||
        !vmt_py_text(walk, view->code->co_qualname, name, sizeof name) ||
        !vmt_py_text(walk, view->code->co_filename, path, sizeof path))
        return -1;
    struct vmtap_place place = {.name = name,
                                .path = path,
                                .first_line = (uint32_t)vmt_py_first_line(view->code, name),
                                .line = vmt_py_line(walk, view->code, position)};
    return vmtap_walk_add_at(walk, thread, VMTAP_ID(view->address), NULL, &place);
}

#else

static uintptr_t read_slot(struct vmtap_walk *walk, const PyCodeObject *code)
{
    const struct vmt_py_extras *extras = code->co_extra;
    Py_ssize_t count;
    uintptr_t slot;
    return extras && vmtap_walk_read(walk, &count, &extras->count, sizeof count) &&
                   count > vmt_py.extra &&
                   vmtap_walk_read(walk, &slot, &extras->at[vmt_py.extra], sizeof slot)
               ? slot
               : 0;
}

static int add_call(struct vmtap_walk *walk, const struct vmt_py_thread *self, uint64_t thread,
                    const struct vmt_py_view *view)
{
    uintptr_t slot = read_slot(walk, view->code);
    /* exit() walks too, and may be called without the GIL. */
    if (!slot && !walk->remote && vmt_py_holder() == self->state)
        slot = vmt_py_name(vmt_py_code(view->frame));
    return slot ? vmtap_walk_add(walk, thread, VMTAP_ID(view->address), vmt_py_label_in(slot)) : -1;
}

#endif

/* Lists the calls of the thread `only`, or with 0 those of all. */
static int add_calls(struct vmtap_walk *walk, const struct vmt_py_thread *self,
                     const PyThreadState *state, uint64_t base, uint64_t only)
{
    const vmt_py_frame *address;
    struct vmt_py_view view;
    uint64_t thread = 0;
    if (!state || !vmt_py_current_frame(walk, state, &address))
        return -1;
    while (vmt_py_find_call(walk, address, &view)) {
        if (!view.address)
            return 0;
        if (!thread && !(thread = find_thread(walk, view.address, base)))
            return -1;
        int more = !only || only == thread ? add_call(walk, self, thread, &view) : 1;
        if (more <= 0)
            return more;
        if (vmt_py_is_generator(view.frame)) {
            if (only == thread)
                return 0;
            thread = 0;
        }
        address = view.frame->previous;
    }
    return -1;
}

#if VMTAP_IN_PLUGIN

/* The context at the head of the list answers for every thread state, with or without a context. */
static int list_threads(struct vmtap_context *context, struct vmtap_walk *walk)
{
    struct vmt_py_thread self;
    PyThreadState state;
    if (!vmtap_walk_read(walk, &self, context, sizeof self))
        return -1;
    if (!self.state || self.previous)
        return 0;
    const PyThreadState *address = self.state;
    /* The oldest is the last. */
    for (const PyThreadState *next = address; next; next = state.next)
        if (!vmtap_walk_read(walk, &state, address = next, sizeof state))
            return -1;
    for (; address; address = state.prev) {
        if (!vmtap_walk_read(walk, &state, address, sizeof state))
            return -1;
        if (!vmtap_walk_add_thread(walk, VMTAP_ID(address), state.native_thread_id))
            break;
    }
    return 0;
}

int vmt_py_walk(struct vmtap_context *context, struct vmtap_walk *walk)
{
    const PyThreadState *state = (const PyThreadState *)(uintptr_t)walk->thread;
    (void)context;
    return state ? add_calls(walk, NULL, state, walk->thread, 0) : 0;
}

#else

#define list_threads NULL

int vmt_py_walk(struct vmtap_context *context, struct vmtap_walk *walk)
{
    struct vmt_py_thread copy;
    const struct vmt_py_thread *self = vmt_py_see(walk, &copy, context, sizeof copy);
    uint64_t only = walk->thread;
    /* With no hook, no site would end the time of a stack that is read from outside. */
    if (!self || (walk->remote ? !vmt_py.hooked : self->blind))
        return -1;
    if (only && only == self->resumed) {
        if (self->resumed_label)
            (void)vmtap_walk_add(walk, only, only, self->resumed_label);
        return 0;
    }
    if (self->leaving && (!only || only == self->call.thread) &&
        !vmtap_walk_add(walk, self->call.thread, self->call.frame, self->call.label))
        return 0;
    return add_calls(walk, self, self->state, VMTAP_ID(context), only);
}

/* A frame on the pseudo-stack may have left with no event, and its memory with it. */
static bool is_readable(const PyThreadState *state, const vmt_py_frame *frame)
{
    for (const _PyStackChunk *chunk = state->datastack_chunk; chunk; chunk = chunk->previous)
        if ((uintptr_t)frame - (uintptr_t)chunk < chunk->size)
            return true;
    for (const _PyErr_StackItem *item = state->exc_info; item; item = item->previous_item)
        if (item == &vmt_py_generator(frame)->gi_exc_state)
            return true;
    return false;
}

void vmt_py_locate(struct vmtap_context *context, struct vmtap_position *position)
{
    const PyThreadState *state = ((const struct vmt_py_thread *)context)->state;
    const vmt_py_frame *frame = (const vmt_py_frame *)(uintptr_t)position->frame;
    const PyCodeObject *code = position->function;
    if (!state || !code || !is_readable(state, frame) || vmt_py_code(frame) != code)
        return;
    position->line = vmt_py_line(NULL, code, vmt_py_position(frame));
    const PyASCIIObject *path = (const PyASCIIObject *)code->co_filename;
    if (path->state.compact && path->state.ascii)
        position->source = (const char *)(path + 1);
}

#endif

#define TEXT_OF_(number) #number
#define TEXT_OF(number) TEXT_OF_(number)

const struct vmtap_walker vmt_py_walker = {
    VMTAP_WALKER_VERSION, "python3." TEXT_OF(PY_MINOR_VERSION),
    VMTAP_LAYOUT(sizeof(struct vmt_py_thread), offsetof(struct vmt_py_thread, state),
                 offsetof(struct vmt_py_thread, previous), sizeof(vmt_py_frame),
                 sizeof(PyCodeObject), sizeof(PyGenObject), sizeof(PyASCIIObject),
                 offsetof(PyThreadState, native_thread_id)),
    vmt_py_walk, list_threads};
VMTAP_EXPORT_WALKER(vmt_py_walker);
