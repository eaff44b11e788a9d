#include "runtime/control/process.h"

#include "format/heap.h"
#include "format/options.h"
#include "runtime/context/execution.h"
#include "runtime/context/heartbeat.h"
#include "runtime/context/registry.h"
#include "runtime/control/chores.h"
#include "runtime/control/keeper.h"
#include "runtime/control/session.h"
#include "runtime/os/journal.h"
#include "runtime/os/log.h"
#include "runtime/os/proc.h"
#include "runtime/record/output.h"
#include "runtime/record/perf_map.h"

/* False for a fork in a signal handler that interrupted the holder of a lock. */
static _Thread_local bool locked_for_fork;

/* Contexts are left as they are: the child can tell one that was at a site by its lock. */
static void before_fork(void)
{
    locked_for_fork = !vmt_ranks_held();
    if (locked_for_fork) {
        vmt_registry_lock();
        vmt_lock(&vmt_spool_lock);
    }
}

static void in_parent(void)
{
    if (locked_for_fork) {
        vmt_unlock(&vmt_spool_lock);
        vmt_registry_unlock();
    }
}

static void in_child(void)
{
    int saved = errno;
    if (!locked_for_fork)
        return;
    vmt_unlock(&vmt_spool_lock);
    vmt_generation++;
    vmt_own_threads_forget();
    vmt_keeper_forget();
    vmt_log_forget();
    vmt_execution_after_fork();
    vmt_session_after_fork();
    vmt_heartbeat_forget();
    vmt_registry_unlock();
    errno = saved;
}

static void on_thread_end(void *thread)
{
    int cancel_state;
    if (vmt_ranks_held())
        return;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    vmt_execution_abandon_all(thread);
    if (!vmt_os_thread_unlist(thread)) {
        vmt_heartbeat_stop();
        vmt_keeper_start();
    }
    pthread_setcancelstate(cancel_state, &cancel_state);
}

static void listen_to_process(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
    vmt_os_threads_open(on_thread_end);
}

/* Also at the start, so that the main thread is known: while it lives, no keeper is needed. */
__attribute__((constructor)) void vmt_process_join(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, listen_to_process);
    vmt_os_thread_self();
    errno = saved;
}

static void obey_environment(void)
{
    struct vmtap_options options = {.size = sizeof options};
    struct vmtap_options complete;
    vmt_process_join();
    vmt_journal_read_environment();
    for (const struct vmt_option *option = vmt_options; option->name; option++) {
        const char *text = vmt_getenv(option->variable);
        if (text && vmt_options_set(&options, option->name, text) != 0) {
            vmt_journal_failed("nothing is recorded: %s=%s is not %s", option->variable, text,
                               option->takes);
            return;
        }
    }
    if (options.flags & VMTAP_PERF_MAP)
        vmt_perf_map_enable();
    if (!options.path)
        return;
    const char *problem = vmt_options_complete(&complete, &options);
    if (problem)
        vmt_journal_failed("cannot record to %s: %s", options.path, problem);
    else
        vmt_session_start(&options, true);
}

void vmt_process_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, obey_environment);
    vmt_session_start_in_child();
}

bool vmt_process_begin_leaving(void)
{
    /* First, as whoever holds the registry's lock may be waiting for this thread's context. */
    vmt_states_leaving(true);
    vmt_registry_lock();
    bool recording = vmt_registry_settings()->spool;
    vmt_registry_unlock();
    bool in_handler = vmt_thread_may_be_in_handler();
    vmt_heap_avoid_malloc(in_handler);
    if (!in_handler)
        vmt_drive_follow();
    if (recording && !in_handler)
        vmt_execution_poll(VMT_REFRESH_NOW);
    if (!vmt_drive_catch_up())
        vmt_chores_complete(true, !in_handler);
    return in_handler;
}

void vmt_process_end_leaving(bool in_handler)
{
    vmt_heap_avoid_malloc(false);
    if (!in_handler)
        vmt_heap_collect();
    vmt_states_leaving(false);
}

/* Runs at exit, and before this library is unloaded. */
__attribute__((destructor)) static void finish(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    vmt_output_hurry();
    if (vmt_ranks_held()) {
        vmt_session_save();
    } else {
        bool in_handler = vmt_process_begin_leaving();
        vmt_keeper_stop();
        vmt_session_close(in_handler);
        vmt_os_threads_close();
        vmt_heartbeat_stop();
        vmt_process_end_leaving(in_handler);
        vmt_log_deliver();
    }
    pthread_setcancelstate(cancel_state, &cancel_state);
}
