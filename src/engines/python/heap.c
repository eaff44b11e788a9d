/*
 * Allocations, through hooks on CPython's allocators of objects and of buffers.
 *
 * The hooks are the whole process's, and an interpreter with a GIL of its own calls them too. So
 * until it is known who calls, they touch only `countdown` and `filter`, where a race does no harm.
 *
 * Looking up the thread would cost more than the allocation. So all threads share one countdown to
 * the next sampled byte, which is lent to the context that reaches it. An object belongs to the
 * context that made it, whichever thread frees it, and keeps that context alive.
 */
#include "table.h"
#include "tap.h"

enum { FILTER_SLOTS = 8192, UNWANTED_BYTES = 4096 };

static int64_t countdown = INT64_MAX;
/* How many recorded objects fall in each slot. A count that reaches its limit stays there. */
static uint8_t filter[FILTER_SLOTS];
static PyMemAllocatorEx objects, buffers;

static struct vmt_py_table recorded;
static bool watching;
static bool lent; /* the countdown is the recorder's own budget */

static inline uint8_t *filter_of(const void *address)
{
    return &filter[((uintptr_t)address >> 4) % FILTER_SLOTS];
}

static bool holds_our_gil(const PyThreadState *state)
{
    return state && state->interp == vmt_py.interpreter;
}

__attribute__((noinline)) static void note_free(void *address, const char *kind)
{
    struct vmt_py_entry *entry = address && holds_our_gil(vmt_py_holder()) && !vmt_py.busy
                                     ? vmt_py_table_find(&recorded, address)
                                     : NULL;
    if (!entry)
        return;
    struct vmt_py_thread *owner = entry->value;
    size_t size = entry->size;
    vmt_py_table_remove(&recorded, entry);
    if (*filter_of(address) < UINT8_MAX)
        --*filter_of(address);
    vmtap_object_free(&owner->context, owner->call.thread, VMTAP_ID(address), size, kind);
    vmt_py_thread_release(owner);
}

static void remember(struct vmt_py_thread *self, void *address, size_t size)
{
    if (!vmt_py_table_add(&recorded, (struct vmt_py_entry){address, self, size}))
        return;
    self->holds++;
    if (*filter_of(address) < UINT8_MAX)
        ++*filter_of(address);
}

/* `size` has been taken from the countdown, and has used it up. */
__attribute__((noinline)) static void *note_alloc(void *address, size_t size, const char *kind)
{
    const PyThreadState *state = vmt_py_holder();
    struct vmt_py_thread *self = holds_our_gil(state) ? vmt_py_thread_find(state) : NULL;
    countdown += (int64_t)size;
    if (!self || !address || vmt_py.busy || !watching)
        return address;
    /* The last object at this address may have been freed where that could not be reported. */
    note_free(address, kind);
    struct vmtap_context *context = &self->context;
    bool traced = VMTAP_OBJECT_ALLOC_ENABLED() || VMTAP_OBJECT_FREE_ENABLED();
    vmt_py.busy = true;
    uint64_t thread = vmt_py_site(self);
    if (lent && !traced)
        context->allocation_budget_ = countdown;
    bool wanted = vmtap_objects_wanted(context);
    if (traced || (wanted && context->allocation_budget_ <= (int64_t)size))
        remember(self, address, size);
    vmtap_object_alloc(context, thread, VMTAP_ID(address), size, kind);
    vmt_py.busy = false;
    lent = wanted && !traced;
    countdown = lent ? context->allocation_budget_ : traced ? 0 : UNWANTED_BYTES;
    return address;
}

/* CPython refuses a size above PY_SSIZE_T_MAX before it calls a hook. */
static inline bool is_due(size_t size)
{
    countdown = (int64_t)((uint64_t)countdown - size);
    return VMTAP_UNLIKELY_(countdown <= 0);
}

/* Each hook gets the `ctx` of the allocator beneath it. */
#define DEFINE_HOOKS(domain, kind)                                                                 \
    __attribute__((noinline)) static void *malloc_noted_##domain(void *ctx, size_t size)           \
    {                                                                                              \
        return note_alloc((domain).malloc(ctx, size), size, kind);                                 \
    }                                                                                              \
    static void *malloc_##domain(void *ctx, size_t size)                                           \
    {                                                                                              \
        return is_due(size) ? malloc_noted_##domain(ctx, size) : (domain).malloc(ctx, size);       \
    }                                                                                              \
    static void *calloc_##domain(void *ctx, size_t count, size_t size)                             \
    {                                                                                              \
        void *made = (domain).calloc(ctx, count, size);                                            \
        return is_due(count * size) ? note_alloc(made, count * size, kind) : made;                 \
    }                                                                                              \
    static void *realloc_##domain(void *ctx, void *old, size_t size)                               \
    {                                                                                              \
        void *made = (domain).realloc(ctx, old, size);                                             \
        if (made && *filter_of(old))                                                               \
            note_free(old, kind);                                                                  \
        return is_due(size) ? note_alloc(made, size, kind) : made;                                 \
    }                                                                                              \
    __attribute__((noinline)) static void free_noted_##domain(void *ctx, void *address)            \
    {                                                                                              \
        note_free(address, kind);                                                                  \
        (domain).free(ctx, address);                                                               \
    }                                                                                              \
    static void free_##domain(void *ctx, void *address)                                            \
    {                                                                                              \
        if (VMTAP_UNLIKELY_(*filter_of(address)))                                                  \
            free_noted_##domain(ctx, address);                                                     \
        else                                                                                       \
            (domain).free(ctx, address);                                                           \
    }

DEFINE_HOOKS(objects, "object")
DEFINE_HOOKS(buffers, "buffer")

static const struct domain {
    PyMemAllocatorDomain number;
    PyMemAllocatorEx *beneath;
    PyMemAllocatorEx hooks;
} domains[] = {
    {PYMEM_DOMAIN_OBJ,
     &objects,
     {NULL, malloc_objects, calloc_objects, realloc_objects, free_objects}},
    {PYMEM_DOMAIN_MEM,
     &buffers,
     {NULL, malloc_buffers, calloc_buffers, realloc_buffers, free_buffers}},
};

/* tracemalloc may have put its hooks above ours, or have dropped ours along with its own. */
static bool is_reached(const PyMemAllocatorEx *top)
{
    int64_t before = countdown;
    countdown = INT64_MAX;
    top->free(top->ctx, top->malloc(top->ctx, 1));
    bool reached = countdown != INT64_MAX;
    countdown = before;
    return reached;
}

static void set_hooks(const struct domain *domain, bool wanted)
{
    PyMemAllocatorEx top;
    PyMem_GetAllocator(domain->number, &top);
    bool on_top = top.malloc == domain->hooks.malloc;
    if (!wanted && on_top) {
        PyMem_SetAllocator(domain->number, domain->beneath);
    } else if (wanted && !on_top && !is_reached(&top)) {
        PyMemAllocatorEx hooks = domain->hooks;
        hooks.ctx = top.ctx;
        *domain->beneath = top;
        PyMem_SetAllocator(domain->number, &hooks);
    }
}

static void forget_all(void)
{
    struct vmt_py_table all = recorded;
    recorded = (struct vmt_py_table){0};
    memset(filter, 0, sizeof filter);
    for (size_t slot = 0; slot < all.room; slot++)
        if (all.slots[slot].key)
            vmt_py_thread_release(all.slots[slot].value);
    free(all.slots);
}

void vmt_py_watch_heap(bool wanted)
{
    if (!wanted && !watching)
        return;
    set_hooks(&domains[0], wanted);
    set_hooks(&domains[1], wanted);
    if (wanted != watching || VMTAP_OBJECT_ALLOC_ENABLED() || VMTAP_OBJECT_FREE_ENABLED()) {
        countdown = wanted ? 0 : INT64_MAX;
        lent = false;
    }
    watching = wanted;
    if (!wanted)
        forget_all();
}
