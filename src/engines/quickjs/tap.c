#include "engines/quickjs/tap.h"

#include <stdatomic.h>
#include <stdlib.h>

static const char task_execution[] = "task";
static const char dispatch[] = "JS_Call JS_CallFree JS_CallInternal JS_CallConstructorInternal "
                               "JS_Invoke JS_InvokeFree js_call_c_function js_call_bound_function "
                               "async_func_resume vmt_js_call* vmt_js_job_run";
static _Thread_local const char *runtime_name = "quickjs";

/* The context is the first member. */
static struct vmt_js *tap_of(struct vmtap_context *context)
{
    return (struct vmt_js *)context;
}

static void refresh_counters(struct vmtap_context *context)
{
    struct vmt_js *tap = tap_of(context);
    vmtap_counter_add(tap->heap_counter,
                      (int64_t)*tap->heap_bytes - vmtap_counter_value(tap->heap_counter));
}

void vmt_js_name_runtimes(const char *name)
{
    runtime_name = name;
}

void vmt_js_open(struct vmt_js *tap, const size_t *heap_bytes)
{
    static const struct vmtap_engine engine = {.size = sizeof engine,
                                               .walk = vmt_js_walk,
                                               .refresh = refresh_counters,
                                               .dispatch = dispatch,
                                               .walker = &vmt_js_walker};
    tap->heap_bytes = heap_bytes;
    tap->only_slot.label = vmtap_label_unknown();
    tap->slots = &tap->only_slot;
    tap->slot_count = tap->slot_capacity = 1;
    vmtap_context_new(&tap->context, VMTAP_ID(&tap->executions), runtime_name, &engine, 0);
    tap->heap_counter = vmtap_counter_new(&tap->context, "heap bytes");
}

void vmt_js_close(struct vmt_js *tap)
{
    vmtap_context_free(&tap->context, vmt_js_thread(tap));
    /* Marks the free slots, so that what is left is labels. */
    while (tap->free_slot) {
        union vmt_js_slot *slot = &tap->slots[tap->free_slot];
        tap->free_slot = slot->next_free;
        slot->label = NULL;
    }
    for (uint32_t slot = 1; slot < tap->slot_count; slot++)
        if (tap->slots[slot].label)
            vmtap_label_free(tap->slots[slot].label);
    if (tap->slots != &tap->only_slot)
        free(tap->slots);
    tap->slots = NULL;
}

/* The table is outside the engine's heap, so that a memory limit means what it does in stock. */
static bool grow_slots(struct vmt_js *tap)
{
    bool first = tap->slots == &tap->only_slot;
    uint32_t capacity = first ? 512 : tap->slot_capacity * 2;
    if (capacity > UINT32_MAX / sizeof *tap->slots)
        return false;
    union vmt_js_slot *slots = realloc(first ? NULL : tap->slots, capacity * sizeof *slots);
    if (!slots)
        return false;
    slots[0] = tap->only_slot;
    tap->slots = slots;
    tap->slot_capacity = capacity;
    return true;
}

uint32_t vmt_js_slot_new(struct vmt_js *tap, const char *name)
{
    uint32_t slot = tap->free_slot;
    if (vmtap_context_is_freed(&tap->context))
        return 0;
    if (slot)
        tap->free_slot = tap->slots[slot].next_free;
    else if (tap->slot_count < tap->slot_capacity || grow_slots(tap))
        slot = tap->slot_count++;
    else
        return 0;
    tap->slots[slot].label = vmtap_label_new(name, NULL, 0);
    return slot;
}

void vmt_js_slot_free(struct vmt_js *tap, uint32_t slot)
{
    if (!slot || vmtap_context_is_freed(&tap->context))
        return;
    vmtap_label_free(tap->slots[slot].label);
    tap->slots[slot].next_free = tap->free_slot;
    tap->free_slot = slot;
}

struct vmt_js_task vmt_js_task_schedule(JSRuntime *runtime, const char *name)
{
    static atomic_uintptr_t scheduled;
    struct vmt_js *tap = vmt_js_of(runtime);
    struct vmt_js_task task = {atomic_fetch_add_explicit(&scheduled, 1, memory_order_relaxed),
                               name};
    task.id++;
    vmtap_task_schedule(&tap->context, vmt_js_thread(tap), task.id, name);
    return task;
}

void vmt_js_task_cancel(JSRuntime *runtime, struct vmt_js_task task)
{
    struct vmt_js *tap = vmt_js_of(runtime);
    vmtap_task_cancel(&tap->context, vmt_js_thread(tap), task.id, task.name);
}

void vmt_js_task_begin(JSRuntime *runtime, struct vmt_js_task task)
{
    struct vmt_js *tap = vmt_js_of(runtime);
    vmt_js_enter(runtime, task_execution);
    vmtap_task_begin(&tap->context, vmt_js_thread(tap), task.id, task.name);
}

void vmt_js_task_end(JSRuntime *runtime, struct vmt_js_task task)
{
    struct vmt_js *tap = vmt_js_of(runtime);
    vmtap_task_end(&tap->context, vmt_js_thread(tap), task.id, task.name);
    vmt_js_leave(runtime, task_execution);
}
