#include "runtime/control/process.h"

#include "format/options.h"
#include "runtime/context/execution.h"
#include "runtime/context/os_thread.h"
#include "runtime/context/registry.h"
#include "runtime/control/session.h"
#include "runtime/os/thread.h"
#include "runtime/record/code.h"
#include "runtime/tracers/publish.h"

/* Holding every lock across the fork leaves the child nothing that is half changed. */
static void before_fork(void)
{
    vmt_registry_lock();
    for (vmt_state *state = vmt_registry.first; state; state = state->next)
        vmt_state_lock(state);
    if (vmt_registry.settings.spool)
        vmt_lock(&vmt_spool_lock);
}

static void unlock_below_registry(void)
{
    if (vmt_registry.settings.spool)
        vmt_unlock(&vmt_spool_lock);
    for (vmt_state *state = vmt_registry.first; state; state = state->next)
        vmt_state_unlock(state);
}

static void in_parent(void)
{
    unlock_below_registry();
    vmt_registry_unlock();
}

static void in_child(void)
{
    int saved = errno;
    vmt_os_thread_identify(&vmt_this_thread);
    for (vmt_state *state = vmt_registry.first; state; state = state->next) {
        vmt_execution_after_fork(state);
        /* The spool of an earlier recording may be locked by a thread that is gone. */
        if (state->trace != state->stream)
            state->trace = NULL;
    }
    unlock_below_registry();
    vmt_session_after_fork();
    vmt_heartbeat_forget();
    vmt_registry_unlock();
    errno = saved;
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void vmt_process_watch_forks(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, watch_forks);
    errno = saved;
}

static void obey_environment(void)
{
    struct vmtap_options options = {.size = sizeof options};
    struct vmtap_options complete;
    for (const struct vmt_option *option = vmt_options; option->name; option++) {
        const char *text = vmt_getenv(option->variable);
        if (text && vmt_options_set(&options, option->name, text) != 0) {
            vmt_log("nothing is recorded: %s=%s is not %s", option->variable, text, option->takes);
            return;
        }
    }
    if (options.flags & VMTAP_PERF_MAP)
        vmt_code_enable_perf_map();
    if (!options.path)
        return;
    const char *problem = vmt_options_complete(&complete, &options);
    int error = problem ? 0 : vmt_session_start(&options, true);
    if (problem || error)
        vmt_log("cannot record to %s: %s", options.path, problem ? problem : strerror(-error));
}

void vmt_process_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    vmt_process_watch_forks();
    pthread_once(&once, obey_environment);
    vmt_session_start_in_child();
}

/* Runs at exit, and before this library is unloaded. */
__attribute__((destructor)) static void finish(void)
{
    vmt_registry.exiting = true;
    vmtap_stop();
    vmt_heartbeat_stop();
}
