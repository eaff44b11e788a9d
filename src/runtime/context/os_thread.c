#include "runtime/context/os_thread.h"

#include "format/anchor.h"
#include "runtime/context/registry.h"
#include "runtime/os/thread.h"

_Thread_local struct vmt_os_thread vmt_this_thread;

static struct vmt_os_thread *first;
static pthread_key_t key;
static bool has_key;

static struct vmt_threads_anchor threads_anchor __attribute__((used)) = {
    .anchor = {VMT_THREADS_MAGIC, &threads_anchor.anchor, VMT_CONTEXTS_VERSION},
    .first = &first,
    .next = offsetof(struct vmt_os_thread, next),
    .entered = offsetof(struct vmt_os_thread, public.entered),
    .id = offsetof(struct vmt_os_thread, id)};

void vmt_os_threads_open(void (*on_end)(void *thread))
{
    vmt_registry_lock();
    has_key = pthread_key_create(&key, on_end) == 0;
    vmt_registry_unlock();
}

void vmt_os_threads_close(void)
{
    vmt_registry_lock();
    if (has_key)
        pthread_key_delete(key);
    has_key = false;
    first = NULL;
    vmt_registry_unlock();
}

static void list(struct vmt_os_thread *thread)
{
    thread->id = vmt_thread_id();
    thread->listed_meter = NULL;
    thread->target = (struct vmt_signal_target){0};
    vmt_meter_init(&thread->meter);
    if (!has_key || pthread_setspecific(key, thread) != 0)
        return;
    thread->listed_meter = &thread->meter;
    thread->link = &first;
    thread->next = first;
    if (first)
        first->link = &thread->next;
    first = thread;
}

void vmt_os_thread_enlist(struct vmt_os_thread *thread)
{
    if (vmt_ranks_held())
        return;
    vmt_registry_lock();
    list(thread);
    vmt_registry_unlock();
}

bool vmt_os_thread_unlist(struct vmt_os_thread *thread)
{
    vmt_registry_lock();
    if (has_key && thread->listed_meter) {
        *thread->link = thread->next;
        if (thread->next)
            thread->next->link = thread->link;
    }
    /* A later destructor of the host's may use an engine, and so enlist the thread again. */
    thread->id = 0;
    VMTAP_STORE_(thread->public.entered, VMT_THREAD_BUSY);
    thread->listed_meter = NULL;
    bool any = first || !has_key;
    vmt_registry_unlock();
    return any;
}

struct vmt_os_thread *vmt_os_thread_next(const struct vmt_os_thread *thread)
{
    VMT_ASSERT(vmt_ranks_held() & VMT_RANK_REGISTRY);
    return thread ? thread->next : first;
}

void vmt_os_threads_after_fork(void)
{
    first = NULL;
    list(&vmt_this_thread);
}

vmt_state *vmt_os_thread_lock_running(const struct vmt_os_thread *thread, bool wait)
{
    /* Pairs with the release in vmt_os_thread_run(). The registry's lock keeps it from being freed.
     */
    vmt_state *state = atomic_load_explicit(&thread->running, memory_order_acquire);
    if (!state || !(wait ? vmt_state_visit(state) : vmt_state_try_lock(state)))
        return NULL;
    if (state->run.running && state->run.owner == thread && vmt_life_of(state) == VMT_OPEN)
        return state;
    vmt_state_unlock(state);
    return NULL;
}
