#include "runtime/control/session.h"

#include "format/options.h"
#include "runtime/context/broadcast.h"
#include "runtime/context/registry.h"
#include "runtime/control/chores.h"
#include "runtime/control/recording.h"
#include "runtime/control/signaller.h"
#include "runtime/os/journal.h"
#include "runtime/record/crash.h"
#include "runtime/record/perf_map.h"

static struct vmt_lock lock = VMT_LOCK(VMT_RANK_SESSION);
/* Changed under both this lock and the registry's, so that a fork finds it whole. */
static struct vmt_recording *current;

/* What the parent was recording. Contexts keep its settings until the child starts its own. */
atomic_bool vmt_session_forked;
static struct vmt_recording *inherited;

static void set_current(struct vmt_recording *recording)
{
    vmt_registry_lock();
    current = recording;
    if (recording)
        VMT_REPLY(about.window, recording->options.last_ns);
    vmt_registry_unlock();
}

static bool is_recording(void)
{
    return current && current->timer.status == VMT_TIMER_RUNS;
}

static void pause_recording(bool paused, bool own_site)
{
    if (paused)
        vmt_chores_complete(true, own_site);
    vmt_timer_pause(&current->timer, paused);
}

static int stop(bool own_site)
{
    struct vmt_recording *recording = current;
    if (!recording)
        return -ESRCH;
    /* After one that has ended by itself, the settings and the signal may be a command's. */
    bool over = recording->timer.status == VMT_TIMER_ENDED;
    /* This thread's context is in here and can answer no later tick, so its time ends now. */
    if (!over)
        pause_recording(true, own_site);
    vmt_crash_unwatch();
    set_current(NULL);
    int error = vmt_recording_end(recording);
    if (!vmt_drive_has_thread())
        vmt_signaller_end();
    return error;
}

static int start(const struct vmtap_options *asked, bool beside)
{
    struct vmtap_options options;
    struct vmt_recording *recording;
    if (vmt_options_complete(&options, asked))
        return -EINVAL;
    if (is_recording())
        return -EALREADY;
    stop(false);
    vmt_drive_end(VMT_END_HOST);
    if (options.flags & VMTAP_PERF_MAP)
        vmt_perf_map_enable();
    int error = options.flags & (VMTAP_NATIVE | VMTAP_LINES) ? vmt_signaller_begin() : 0;
    if (!error)
        error = vmt_recording_begin(&recording, &options, beside);
    else if (beside)
        vmt_journal_failed("cannot sample by signal: %s", strerror(-error));
    if (error) {
        vmt_signaller_end();
        return error;
    }
    set_current(recording);
    if (recording->output.writer.spool->flight)
        vmt_crash_watch(&recording->output);
    return 0;
}

static void withdraw_settings(void)
{
    vmt_broadcast_settings(&(struct vmt_record_settings){0});
}

/* With `adopt` false, the child goes without a recording. Returns whether it had a parent's. */
static bool leave_parent(bool adopt)
{
    struct vmt_recording *parents = inherited;
    if (!parents)
        return false;
    vmt_registry_lock();
    inherited = NULL;
    vmt_session_forked = false;
    vmt_registry_unlock();
    vmt_crash_unwatch();
    if (adopt && start(&parents->options, true) == 0 && parents->output.totals.paused_since)
        pause_recording(true, false);
    if (!current) {
        vmt_registry_lock();
        withdraw_settings();
        vmt_registry_unlock();
        vmt_signaller_end();
    }
    vmt_recording_free(parents);
    return true;
}

static int unlock(int result)
{
    vmt_unlock(&lock);
    return result;
}

static void restart(void)
{
    /* Whoever starts our threads must be listed, or its end would leave them running. */
    vmt_os_thread_self();
    vmt_lock(&lock);
    leave_parent(true);
    vmt_unlock(&lock);
}

/* No site waits for the lock on a command's account: a later one will read the letter. */
void vmt_session_attend(void)
{
    if (vmt_ranks_held())
        return;
    if (vmt_session_forked)
        restart();
    if (!vmt_drive_wants_attention() || vmt_drive_follow() || !vmt_lock_within(&lock, 0))
        return;
    /* One that has ended by itself keeps its result for vmtap_stop(), and has no settings out. */
    vmt_drive_serve(current && current->timer.status != VMT_TIMER_ENDED);
    vmt_unlock(&lock);
    vmt_drive_follow();
}

/* It visits no context, unless the fork came in the middle of a start or a stop. */
void vmt_session_after_fork(void)
{
    struct vmt_spool *spool = vmt_registry_settings()->spool;
    lock = (struct vmt_lock)VMT_LOCK(VMT_RANK_SESSION);
    if (vmt_drive_after_fork())
        spool = NULL;
    if (current && !current->output.file.isolated)
        vmt_file_close(&current->output.file);
    if (current && spool)
        inherited = current;
    current = NULL;
    vmt_session_forked = inherited != NULL;
    if (inherited)
        vmt_words_tick();
    else if (spool)
        withdraw_settings();
}

bool vmt_session_has_threads(void)
{
    return current || vmt_drive_has_thread();
}

int vmt_session_start(const struct vmtap_options *options, bool beside)
{
    vmt_lock(&lock);
    leave_parent(false);
    return unlock(start(options, beside));
}

int vmt_session_stop_own(void)
{
    vmt_lock(&lock);
    return unlock(leave_parent(false) ? 0 : stop(true));
}

int vmt_session_stop(void)
{
    vmt_lock(&lock);
    int result = leave_parent(false) ? 0 : stop(true);
    vmt_drive_end(VMT_END_UNLOAD);
    return unlock(result);
}

void vmt_session_close(bool in_handler)
{
    vmt_lock(&lock);
    if (!leave_parent(false))
        stop(!in_handler);
    vmt_drive_close();
    vmt_unlock(&lock);
}

/* No other thread can end the recording, as that takes each lock that this one may hold. */
void vmt_session_save(void)
{
    struct vmt_output *output = current ? &current->output : NULL;
    if (output && output->writer.spool->flight) {
        vmt_output_dump_crash(output);
    } else if (output && !(vmt_ranks_held() & VMT_RANK_SPOOL)) {
        vmt_output_finish(output);
        vmt_output_await_end(output);
    }
}

int vmt_session_pause(bool paused)
{
    vmt_lock(&lock);
    leave_parent(true);
    if (!is_recording())
        return unlock(-ESRCH);
    pause_recording(paused, true);
    return unlock(0);
}

int vmt_session_dump(const char *path)
{
    vmt_lock(&lock);
    leave_parent(true);
    if (!is_recording()) {
        /* So that a caller who is told that the recording is over finds its file finished. */
        if (current)
            vmt_output_await_end(&current->output);
        return unlock(-ESRCH);
    }
    if (path && !current->output.writer.spool->flight)
        return unlock(-EINVAL);
    vmt_chores_complete(false, true);
    return unlock(vmt_output_dump(&current->output, path));
}
