#include "runtime/tracers/publish.h"

#include "runtime/context/counter.h"
#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/os/thread.h"

#define BEAT (50 * VMT_MILLISECOND)
/* Shorter than a beat, so that every beat finds the probes due. */
#define REPEAT (40 * VMT_MILLISECOND)

/* Under the registry's lock. */
static struct {
    pthread_t thread;
    pthread_cond_t wake;
    bool joinable;
    bool ended; /* for good: the library is being unloaded */
    atomic_bool runs;
} heartbeat;

void vmt_publish_cell(const vmt_state *state)
{
    bool seen = state->attached.part.stack__publish && state->stacking;
    if (state->running && state->owner == &vmt_this_thread)
        atomic_store_explicit(&vmt_this_thread.cell, seen ? VMTAP_ID(state->context->stack) : 0,
                              memory_order_release);
}

void vmt_publish_frames(const vmt_state *state, size_t first_link)
{
    const struct vmtap_stack *stack = state->context->stack;
    if (!state->attached.part.stack__frame || !state->stacking || state->stale)
        return;
    for (size_t link = first_link; link < state->links; link++) {
        const struct vmt_link *own = &state->chain[link];
        int32_t end = link + 1 < state->links ? own[1].base : stack->depth;
        /* A parent that is on no stack tells the tracer that the frames below are unknown. */
        bool unknown = own->unknown_at >= 0 || (link == 0 && stack->flags);
        uint64_t parent = unknown ? VMTAP_NO_FRAME : 0;
        for (int32_t index = own->base; index < end && index < VMTAP_STACK_CAPACITY; index++) {
            const struct vmtap_stack_entry *entry = &stack->entries[index];
            if (entry->frame == VMTAP_NO_FRAME)
                continue;
            state->binary.frame(stack->context, own->thread, entry->frame, parent,
                                (const char *)(uintptr_t)entry->label);
            parent = entry->frame;
        }
    }
}

bool vmt_publish_if_due(vmt_state *state)
{
    struct vmt_os_thread *os_thread = &vmt_this_thread;
    uint64_t now = vmt_now();
    if (!state->running)
        return false;
    if (state->attached.part.stack__publish && state->stacking && now >= os_thread->publish_at) {
        os_thread->publish_at = now + REPEAT;
        /* A tracer cannot fault in the page of a constant. */
        vmtap_touch_(vmt_unknown.text);
        vmtap_touch_(vmt_gc.text);
        vmtap_touch_(vmt_compile.text);
        state->binary.publish(VMTAP_ID(state->context), state->context->stack->thread,
                              VMTAP_ID(&os_thread->cell));
    }
    if (now < state->announce_at)
        return false;
    vmt_publish_frames(state, 0);
    state->announce_at = vmt_now() + REPEAT;
    return true;
}

static bool any_attached(void)
{
    for (size_t index = 0; index < vmt_registry.binary_count; index++)
        if (vmt_registry.binaries[index].enabled())
            return true;
    return false;
}

static void *beat(void *unused)
{
    vmt_thread_be_punctual("vmtap-beat");
    vmt_registry_lock();
    while (!heartbeat.ended && any_attached()) {
        vmt_condition_wait(&heartbeat.wake, &vmt_registry.lock, vmt_now() + BEAT);
        vmt_registry_tick(0);
    }
    vmt_registry_set_ticker(VMT_HEARTBEAT, false);
    heartbeat.runs = false;
    vmt_registry_unlock();
    return unused;
}

/* A heartbeat that no longer runs has released the lock, and is about to end. */
static void reap(void)
{
    if (heartbeat.joinable) {
        pthread_join(heartbeat.thread, NULL);
        pthread_cond_destroy(&heartbeat.wake);
    }
    heartbeat.joinable = false;
}

void vmt_publish_unlocked(vmt_state *state, uint64_t thread)
{
    vmt_registry_lock();
    if (!heartbeat.runs && !heartbeat.ended) {
        reap();
        vmt_condition_init(&heartbeat.wake);
        heartbeat.joinable = vmt_thread_start(&heartbeat.thread, beat, NULL) == 0;
        heartbeat.runs = heartbeat.joinable;
        if (heartbeat.runs)
            vmt_registry_set_ticker(VMT_HEARTBEAT, true);
    }
    if (state->attached.part.counter__value)
        vmt_counters_fire(state, thread);
    vmt_registry_unlock();
}

bool vmt_heartbeat_runs(void)
{
    return atomic_load_explicit(&heartbeat.runs, memory_order_relaxed);
}

void vmt_heartbeat_stop(void)
{
    vmt_registry_lock();
    heartbeat.ended = true;
    if (heartbeat.runs)
        pthread_cond_signal(&heartbeat.wake);
    vmt_registry_unlock();
    reap();
}

void vmt_heartbeat_forget(void)
{
    heartbeat.joinable = false;
    heartbeat.runs = false;
    vmt_registry_set_ticker(VMT_HEARTBEAT, false);
}
