#include "runtime/control/keeper.h"

#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/control/session.h"
#include "runtime/os/bell.h"
#include "runtime/os/proc.h"
#include "runtime/os/thread.h"
#include "runtime/record/shared.h"

#include <signal.h>

#define LONGEST_WAIT (100 * VMT_MILLISECOND)
/* Where the threads cannot be counted, this long without an engine is taken for the end. */
#define PATIENCE VMT_SECOND

/* Under the registry's lock. */
static struct {
    struct vmt_own_thread thread;
    struct vmt_bell bell;
    sigset_t hosts_mask;
    /* LEAVING: it waits for no lock but to stop the recording, and awaits a join. */
    enum { NONE, WATCHING, LEAVING } status;
} keeper;

/* Under the lock, which it releases while it sleeps. Returns whether the recording must stop. */
static bool watch(void)
{
    uint64_t waited = 0;
    while (keeper.status == WATCHING && !vmt_os_thread_next(NULL)) {
        uint32_t rings = vmt_bell_rings(&keeper.bell);
        unsigned own = vmt_own_threads();
        unsigned threads = vmt_count_threads();
        if (threads && threads <= own && own == vmt_own_threads())
            return true;
        if (!threads && waited >= PATIENCE) {
            if (vmt_registry_settings()->spool)
                vmt_shared_warn(vmt_registry_settings(), "every thread that ran an engine has "
                                                         "ended, so the recording ends here");
            return true;
        }
        vmt_registry_unlock();
        waited += vmt_bell_wait(&keeper.bell, rings,
                                waited < LONGEST_WAIT ? waited + VMT_MILLISECOND : LONGEST_WAIT);
        vmt_registry_lock();
    }
    return false;
}

static void run(void *unused)
{
    (void)unused;
    vmt_registry_lock();
    bool stop = watch();
    sigset_t mask = keeper.hosts_mask;
    if (keeper.status == WATCHING)
        keeper.status = LEAVING;
    vmt_registry_unlock();
    if (stop)
        vmt_session_stop();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

/* Under the lock, which it releases while it waits. */
static void reap(void)
{
    while (keeper.status != NONE) {
        pthread_t thread = keeper.thread.handle;
        keeper.status = NONE;
        vmt_bell_ring(&keeper.bell);
        vmt_registry_unlock();
        if (!pthread_equal(thread, pthread_self()))
            pthread_join(thread, NULL);
        vmt_registry_lock();
    }
}

void vmt_keeper_start(void)
{
    int error = 0;
    vmt_registry_lock();
    reap();
    if (vmt_session_has_threads() && !vmt_os_thread_next(NULL)) {
        pthread_sigmask(SIG_SETMASK, NULL, &keeper.hosts_mask);
        keeper.thread =
            (struct vmt_own_thread){.name = "vmtap-keeper", .run = run, .kind = VMT_LIKE_THE_HOSTS};
        error = vmt_own_thread_start(&keeper.thread);
        keeper.status = error ? NONE : WATCHING;
    }
    vmt_registry_unlock();
    if (error)
        vmt_session_stop();
}

void vmt_keeper_stop(void)
{
    vmt_registry_lock();
    reap();
    vmt_registry_unlock();
}

void vmt_keeper_forget(void)
{
    keeper.status = NONE;
}
