#include "runtime/control/session.h"

#include "format/options.h"
#include "runtime/context/execution.h"
#include "runtime/context/registry.h"
#include "runtime/control/process.h"
#include "runtime/control/settle.h"
#include "runtime/os/thread.h"
#include "runtime/record/code.h"
#include "runtime/record/crash.h"
#include "runtime/sample/signals.h"

#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Changed under both this lock and the registry's, so that a fork finds it whole. */
static struct vmt_recording *current;

/* What the parent was recording, until the child starts its own. */
atomic_bool vmt_session_forked;
static struct vmt_recording *inherited;

static void set_current(struct vmt_recording *recording)
{
    vmt_registry_lock();
    current = recording;
    vmt_registry_unlock();
}

static int stop(void)
{
    struct vmt_recording *recording = current;
    if (!recording)
        return -ESRCH;
    vmt_crash_unwatch();
    set_current(NULL);
    int error = vmt_recording_end(recording);
    vmt_signals_end();
    return error;
}

static int start(const struct vmtap_options *asked, bool beside)
{
    struct vmtap_options options;
    struct vmt_recording *recording;
    if (vmt_options_complete(&options, asked))
        return -EINVAL;
    if (current && !current->ended)
        return -EALREADY;
    stop();
    if (options.flags & VMTAP_PERF_MAP)
        vmt_code_enable_perf_map();
    int error = options.flags & (VMTAP_NATIVE | VMTAP_LINES) ? vmt_signals_begin() : 0;
    if (!error)
        error = vmt_recording_begin(&recording, &options, beside);
    if (error) {
        vmt_signals_end();
        return error;
    }
    set_current(recording);
    if (recording->spool->flight)
        vmt_crash_watch(recording);
    vmt_execution_poll();
    return 0;
}

/* With `adopt` false, the child goes without a recording. */
static void leave_parent(bool adopt)
{
    if (!atomic_exchange(&vmt_session_forked, false))
        return;
    struct vmt_recording *parents = inherited;
    inherited = NULL;
    vmt_crash_unwatch();
    int error = adopt ? start(&parents->options, true) : 0;
    if (error)
        vmt_log("a child process cannot record to %s: %s", parents->asked_path, strerror(-error));
    else if (adopt && parents->paused_since)
        vmt_recording_pause(current, true);
    if (!current) {
        vmt_signals_end();
        vmt_registry_lock();
        vmt_registry_set_ticker(VMT_RECORDER, false);
        vmt_registry_unlock();
    }
    vmt_spool_release(parents->spool);
    free(parents);
}

struct call {
    int saved_errno;
    int cancel_state;
};

static struct call enter(bool adopt)
{
    struct call call = {errno, 0};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call.cancel_state);
    pthread_mutex_lock(&lock);
    leave_parent(adopt);
    return call;
}

static int leave(struct call call, int result)
{
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(call.cancel_state, NULL);
    errno = call.saved_errno;
    return result;
}

void vmt_session_restart(void)
{
    leave(enter(true), 0);
}

void vmt_session_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    bool was_recording = current && vmt_registry.settings.spool;
    if (was_recording && !current->output.isolated)
        vmt_output_close(&current->output);
    /* No event is missed across a fork, so the stacks need not be seeded again. */
    vmt_registry.tickers |= was_recording ? VMT_FORK : 0;
    vmt_registry_publish(&(struct vmt_settings){0});
    vmt_registry.tickers &= ~(unsigned)VMT_FORK;
    if (was_recording) {
        inherited = current;
        vmt_session_forked = true;
    }
    current = NULL;
    /* Keeps the words from 0, so that every kind of site notices. */
    if (vmt_session_forked)
        vmt_registry_set_ticker(VMT_RECORDER, true);
}

int vmt_session_start(const struct vmtap_options *options, bool beside)
{
    struct call call = enter(false);
    return leave(call, start(options, beside));
}

int vmtap_start(const struct vmtap_options *options)
{
    vmt_process_watch_forks();
    return vmt_session_start(options, false);
}

int vmtap_stop(void)
{
    bool forked = vmt_session_forked;
    struct call call = enter(false);
    return leave(call, forked ? 0 : stop());
}

static int set_paused(bool paused)
{
    struct call call = enter(true);
    if (!current || current->ended)
        return leave(call, -ESRCH);
    vmt_recording_pause(current, paused);
    return leave(call, 0);
}

int vmtap_pause(void)
{
    return set_paused(true);
}

int vmtap_resume(void)
{
    return set_paused(false);
}

int vmtap_dump(const char *path)
{
    struct call call = enter(true);
    if (!current || current->ended)
        return leave(call, -ESRCH);
    if (path && !current->spool->flight)
        return leave(call, -EINVAL);
    vmt_settle(false);
    return leave(call,
                 path ? vmt_recording_dump(current, path, false) : vmt_recording_flush(current));
}

int vmtap_options_set(struct vmtap_options *options, const char *name, const char *text)
{
    return vmt_options_set(options, name, text);
}
