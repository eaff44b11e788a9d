#include "attach/choose.h"

#include "attach/drive/driver.h"
#include "attach/explain.h"
#include "attach/kernel.h"
#include "attach/process.h"
#include "base/message.h"
#include "base/text.h"
#include "format/mode.h"

#include <string.h>
#include <unistd.h>

enum { NAMED_WORKERS = 8, LOADING_TIME = 20000000 };

static bool has_probes(pid_t pid, const char *provider)
{
    struct vmt_probe_files found = {0};
    bool any = vmt_probes_of_process(pid, provider, &found) == 0 && found.count;
    vmt_probe_files_free(&found);
    return any;
}

/* One that cannot be looked into is taken for a worker if it has its master's name. */
static bool is_worker(pid_t pid, const char *master_name)
{
    struct vmt_found_recorder found;
    char name[64];
    vmt_process_text(pid, "comm", name, sizeof name);
    struct vmt_space *space = vmt_space_of_process(pid, false);
    if (!space)
        return errno != ESRCH && !strcmp(name, master_name);
    vmt_find_recorder(space, &found);
    vmt_space_free(space);
    if (vmt_process_is_borrower(pid))
        return false;
    return found.state == VMT_RECORDER_NONE ? has_probes(pid, "vmtap")
                                            : found.state != VMT_RECORDER_UNUSED;
}

char *vmt_name_workers(pid_t pid)
{
    vmt_relatives family = {0};
    char name[64], list[NAMED_WORKERS * 16] = "";
    size_t count = 0;
    vmt_process_text(pid, "comm", name, sizeof name);
    if (vmt_process_identify(pid, VMT_APPEND(family)))
        vmt_add_descendants(&family);
    for (size_t at = 1; at < family.count; at++)
        if (is_worker(family.at[at].pid, name) && count++ < NAMED_WORKERS)
            snprintf(list + strlen(list), sizeof list - strlen(list), " %d",
                     (int)family.at[at].pid);
    free(family.at);
    if (!count)
        return NULL;
    return vmt_format("below it, %s process%s%s%s; name %s with -p, or add --children",
                      count > 1 ? "engines are in" : "an engine is in", count > 1 ? "es" : "", list,
                      count > NAMED_WORKERS ? " and more" : "", count > 1 ? "them" : "it");
}

static bool refuse_master(pid_t pid)
{
    char *workers = vmt_name_workers(pid);
    if (workers)
        vmt_error("process %d runs no script; %s", (int)pid, workers);
    free(workers);
    return workers != NULL;
}

static enum vmt_attached by_kernel(struct vmt_target *target,
                                   const struct vmt_attach_options *options)
{
    return vmt_kernel_attach(target, options) ? VMT_REFUSED : VMT_ATTACHED;
}

/* `why` follows "process PID", and is freed. */
static enum vmt_attached fall_back(struct vmt_target *target,
                                   const struct vmt_attach_options *options, char *why)
{
    int pid = (int)target->pid;
    bool able = !(vmt_mode_of(&options->recording) & (VMT_MODE_SIGNAL | VMT_MODE_COARSE));
    bool at_hand = !vmt_kernel_lack();
    if (!able)
        vmt_error(
            "process %d %s, and the kernel's recorder has no --lines, --native or coarse trace",
            pid, why);
    else if (!at_hand)
        vmt_error("process %d %s; the kernel's recorder could take it, %s", pid, why,
                  vmt_kernel_lack());
    else
        vmt_note("process %d %s, so the kernel's recorder takes it, as with --kernel", pid, why);
    free(why);
    return able && at_hand ? by_kernel(target, options) : VMT_REFUSED;
}

static enum vmt_attached without_recorder(struct vmt_target *target, enum vmt_attempt attempt,
                                          const struct vmt_attach_options *options, bool probed)
{
    pid_t pid = target->pid;
    bool python = !probed && attempt == VMT_NAMED && has_probes(pid, "python");
    if (options->kernel && (probed || python))
        return by_kernel(target, options);
    if (probed || python)
        return fall_back(target, options,
                         vmt_format(python ? "is a CPython without vmtap's extension"
                                           : "has only probes, or an older libvmtap"));
    if (attempt != VMT_NAMED)
        return VMT_NO_ENGINE;
    struct vmt_probe_files found = {0};
    bool hidden = vmt_probes_of_process(pid, "vmtap", &found) != 0 || found.unreadable;
    vmt_probe_files_free(&found);
    /* That recorder names all that it lacks. */
    if (options->kernel && hidden)
        return by_kernel(target, options);
    if (!refuse_master(pid))
        vmt_explain_no_probes(pid, "vmtap");
    return VMT_REFUSED;
}

static enum vmt_attached without_right(struct vmt_target *target, enum vmt_attempt attempt,
                                       const struct vmt_attach_options *options, int error)
{
    if (error == ESRCH && attempt != VMT_NAMED)
        return VMT_NO_ENGINE;
    if (error != ESRCH && !vmt_kernel_lack() && has_probes(target->pid, "vmtap"))
        return fall_back(target, options, vmt_format("has memory that this command may not write"));
    char *refusal = vmt_space_refusal(target->pid, error);
    vmt_error("%s", refusal);
    free(refusal);
    return VMT_REFUSED;
}

static enum vmt_attached when_busy(struct vmt_target *target, enum vmt_attempt attempt,
                                   const struct vmt_attach_options *options,
                                   const struct vmt_found_recorder *found)
{
    if (found->state == VMT_RECORDER_OWN)
        return fall_back(target, options, vmt_format("is already recording"));
    if (found->state == VMT_RECORDER_FOREIGN)
        return fall_back(target, options, vmt_format("has another version of libvmtap"));
    /* A child has its parent's mailbox until its fork handlers have run. */
    if (attempt != VMT_NAMED && found->mail.letter.holder_pid == (uint64_t)getpid())
        return VMT_NO_ENGINE;
    return fall_back(target, options, vmt_describe_holder(&found->mail));
}

static enum vmt_attached drive(struct vmt_target *target, struct vmt_space *space,
                               const struct vmt_found_recorder *found,
                               const struct vmt_attach_options *options, struct vmt_ticker **ticker)
{
    *ticker = *ticker ? *ticker : vmt_ticker_new(vmt_tick_interval_of(&options->recording));
    if (!*ticker)
        vmt_space_free(space);
    return *ticker && vmt_drive_attach(target, space, found, *ticker, options) == 0 ? VMT_ATTACHED
                                                                                    : VMT_REFUSED;
}

/*
 * Returns whether it has probes and no recorder. A process that has only just started may not have
 * relocated its libvmtap yet, and one that has called exec is for another try.
 */
static bool look_into(const struct vmt_space *space, enum vmt_attempt attempt,
                      struct vmt_found_recorder *found)
{
    vmt_find_recorder(space, found);
    if (found->state != VMT_RECORDER_NONE || attempt == VMT_GLANCE ||
        !has_probes(vmt_space_pid(space), "vmtap"))
        return false;
    vmt_nap(LOADING_TIME);
    vmt_find_recorder(space, found);
    return attempt == VMT_NAMED || !vmt_space_is_gone(space);
}

enum vmt_attached vmt_attach(struct vmt_target *target, enum vmt_attempt attempt,
                             const struct vmt_attach_options *options, struct vmt_ticker **ticker)
{
    struct vmt_found_recorder found;
    pid_t pid = target->pid;
    if (attempt != VMT_NAMED && vmt_process_is_borrower(pid))
        return VMT_NO_ENGINE;
    if (options->kernel)
        return without_recorder(target, attempt, options, has_probes(pid, "vmtap"));
    struct vmt_space *space = vmt_space_of_process(pid, true);
    if (!space)
        return without_right(target, attempt, options, errno);
    bool probed = look_into(space, attempt, &found);
    bool unused = found.state == VMT_RECORDER_UNUSED;
    if (found.state == VMT_RECORDER_FREE || (unused && attempt == VMT_NAMED && !refuse_master(pid)))
        return drive(target, space, &found, options, ticker);
    vmt_space_free(space);
    if (found.state == VMT_RECORDER_NONE)
        return without_recorder(target, attempt, options, probed);
    if (unused)
        return attempt == VMT_NAMED ? VMT_REFUSED : VMT_NO_ENGINE;
    return when_busy(target, attempt, options, &found);
}
