#include "attach/drive/flight.h"

#include "attach/drive/driver.h"
#include "attach/drive/mirror.h"
#include "attach/process.h"
#include "base/clock.h"
#include "base/message.h"

#include <stdio.h>
#include <unistd.h>

enum { MOST_PASSES = 16, SWAPPED_BYTES = 64 << 20 };

/* The process could name any budget, so ours is also bounded by the memory that it really has. */
static uint64_t budget_for(pid_t pid, uint64_t claimed)
{
    char text[128];
    unsigned long long pages = 0;
    vmt_process_text(vmt_process_live_thread(pid), "statm", text, sizeof text);
    (void)!sscanf(text, "%*s %llu", &pages);
    uint64_t most = pages * (uint64_t)sysconf(_SC_PAGESIZE) + SWAPPED_BYTES;
    return (claimed < most ? claimed : most) + VMT_MAX_CHUNK;
}

static bool has_flight(pid_t pid, const struct vmt_found_recorder *found)
{
    if (found->state == VMT_RECORDER_NONE || found->state == VMT_RECORDER_FOREIGN)
        vmt_error("process %d has no libvmtap that this vmtap can read", (int)pid);
    else if (found->state != VMT_RECORDER_OWN)
        vmt_error("process %d keeps no flight recorder; start it with vmtap record --last 30s, or "
                  "record it now with vmtap record -p %d",
                  (int)pid, (int)pid);
    else if (!(found->mail.reply.about.mode & VMT_MODE_FLIGHT))
        vmt_error("process %d is no flight recorder: it writes all to its own file, which can be "
                  "read at any time",
                  (int)pid);
    else
        return true;
    return false;
}

/* The recorder discards its oldest blocks meanwhile. What follows the last of those is whole. */
static bool copy_blocks(struct vmt_mirror *copy, uint64_t now)
{
    struct vmt_spool head;
    enum vmt_copied copied = VMT_COPIED_SOME;
    for (int passes = 0; passes < MOST_PASSES && copied == VMT_COPIED_SOME; passes++)
        copied = vmt_mirror_pass(copy, now);
    vmt_mirror_end(copy, now);
    if (copied != VMT_COPIED_ALL || !vmt_mirror_head(copy, &head))
        return false;
    if (copy->to->whole_since < head.whole_since)
        copy->to->whole_since = head.whole_since;
    copy->to->discarded_bytes += head.discarded_bytes;
    return true;
}

static struct vmt_target *read_flight(const struct vmt_space *space, const struct vmt_about *about,
                                      struct vmt_record *status)
{
    pid_t pid = vmt_space_pid(space);
    struct vmt_mirror copy = {.space = space, .from = about->spool, .serial = about->serial};
    struct vmt_spool head;
    if (!vmt_mirror_head(&copy, &head))
        return NULL;
    uint64_t budget = budget_for(pid, head.budget);
    struct vmt_target *target = vmt_target_new(
        pid, &(struct vmtap_options){
                 .buffer_bytes = budget, .last_bytes = budget, .last_ns = about->window});
    uint64_t now =
        vmt_about_now(about, vmt_nanoseconds(CLOCK_MONOTONIC) + vmt_process_clock_offset(pid));
    vmt_target_describe(target, about->start, now - about->start, about->mode,
                        about->clock_scale ? "tsc" : "monotonic");
    target->process.as.process.interval = about->interval;
    target->process.as.process.alloc_bytes = about->alloc_bytes;
    target->writer.process = target->process;
    /* A trace's reader gives its stacks the time up to the status, so a pause must not be in it. */
    target->now = about->paused_since ? about->paused_since : now;
    *status = vmt_target_status(target, true);
    status->as.status.active -= about->paused_total;
    copy.to = target->writer.spool;
    if (copy_blocks(&copy, now))
        return target;
    vmt_target_free(target);
    return NULL;
}

struct vmt_target *vmt_read_flight(pid_t pid, struct vmt_record *status)
{
    struct vmt_found_recorder found;
    struct vmt_target *target = NULL;
    struct vmt_space *space = vmt_space_of_process(pid, false);
    if (!space) {
        char *refusal = vmt_space_refusal(pid, errno);
        vmt_error("%s", refusal);
        free(refusal);
        return NULL;
    }
    vmt_find_recorder(space, &found);
    if (has_flight(pid, &found) && !(target = read_flight(space, &found.mail.reply.about, status)))
        vmt_error("cannot copy the flight recorder of process %d: it has ended, is damaged, or "
                  "discards faster than it can be read",
                  (int)pid);
    vmt_space_free(space);
    return target;
}
