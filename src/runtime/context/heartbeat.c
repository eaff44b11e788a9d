#include "runtime/context/heartbeat.h"

#include "runtime/context/broadcast.h"
#include "runtime/context/interrupt.h"
#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/os/bell.h"
#include "runtime/os/thread.h"

#define BEAT (50 * VMT_MILLISECOND)

/* Under the registry's lock. */
static struct {
    struct vmt_own_thread thread;
    struct vmt_bell bell;
    /* STOPPING: whoever asked will join it. ENDED: it has released the lock, and awaits a join. */
    enum { NONE, BEATING, STOPPING, ENDED } status;
    atomic_bool runs;
} heartbeat;

static void beat(void *unused)
{
    (void)unused;
    vmt_registry_lock();
    while (heartbeat.status == BEATING && vmt_words_any_tracer()) {
        uint32_t rings = vmt_bell_rings(&heartbeat.bell);
        vmt_registry_unlock();
        vmt_bell_wait(&heartbeat.bell, rings, BEAT);
        vmt_registry_lock();
        vmt_words_tick();
        vmt_interrupt_engines();
    }
    heartbeat.runs = false;
    vmt_broadcast_ticker_gone(VMT_HEARTBEAT);
    if (heartbeat.status == BEATING)
        heartbeat.status = ENDED;
    vmt_registry_unlock();
}

bool vmt_heartbeat_runs(void)
{
    return atomic_load_explicit(&heartbeat.runs, memory_order_relaxed);
}

static void reap(void)
{
    if (heartbeat.status == ENDED) {
        pthread_join(heartbeat.thread.handle, NULL);
        heartbeat.status = NONE;
    }
}

/* Only a listed thread starts one, as the end of the last of them is what stops it. */
void vmt_heartbeat_keep(void)
{
    reap();
    if (heartbeat.status != NONE || !vmt_os_thread_next(NULL) || vmt_thread_is_filtered())
        return;
    heartbeat.thread =
        (struct vmt_own_thread){.name = "vmtap-beat", .run = beat, .kind = VMT_APART};
    if (vmt_own_thread_start(&heartbeat.thread) != 0)
        return;
    heartbeat.status = BEATING;
    heartbeat.runs = true;
    vmt_words_set_ticker(VMT_HEARTBEAT, true);
}

void vmt_heartbeat_stop(void)
{
    vmt_registry_lock();
    reap();
    if (heartbeat.status == BEATING) {
        heartbeat.status = STOPPING;
        vmt_bell_ring(&heartbeat.bell);
        vmt_registry_unlock();
        pthread_join(heartbeat.thread.handle, NULL);
        vmt_registry_lock();
        heartbeat.status = NONE;
    }
    vmt_registry_unlock();
}

void vmt_heartbeat_forget(void)
{
    heartbeat.status = NONE;
    if (atomic_exchange(&heartbeat.runs, false))
        vmt_broadcast_ticker_gone(VMT_HEARTBEAT);
}
