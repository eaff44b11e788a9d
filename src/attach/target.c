#include "attach/target.h"

#include "attach/process.h"
#include "base/clock.h"

#include <unistd.h>

struct vmt_target *vmt_target_new(pid_t pid, const struct vmtap_options *options)
{
    struct vmt_target *target = vmt_allocate(1, sizeof *target);
    target->pid = pid;
    vmt_process_text(vmt_process_live_thread(pid), "cmdline", target->command,
                     sizeof target->command);
    vmt_process_text(pid, "comm", target->name, sizeof target->name);
    gethostname(target->host, sizeof target->host - 1);
    if (!vmt_writer_init(&target->writer, options))
        vmt_out_of_memory();
    return target;
}

void vmt_target_free(struct vmt_target *target)
{
    if (target->recorder)
        target->recorder->close(target);
    vmt_spool_release(target->writer.spool);
    free(target);
}

void vmt_target_describe(struct vmt_target *target, uint64_t start, uint64_t ago, uint64_t mode,
                         const char *clock)
{
    struct vmt_relative process = {0};
    vmt_process_identify(target->pid, &process);
    target->now = start;
    target->process = (struct vmt_record){
        VMT_PROCESS, .time = start,
        .as.process = {.pid = (uint64_t)target->pid,
                       .parent_pid = (uint64_t)process.parent,
                       .unix_time = vmt_nanoseconds(CLOCK_REALTIME) - ago,
                       .mode = mode | (target->writer.spool->flight ? VMT_MODE_FLIGHT : 0),
                       .clock = {clock},
                       .command = {target->command},
                       .host = {target->host}}};
}

struct vmt_record vmt_target_status(const struct vmt_target *target, bool final)
{
    return (struct vmt_record){VMT_STATUS, .time = target->now,
                               .as.status = {.final = final,
                                             .ticks = target->ticks,
                                             .active = target->now - target->process.time}};
}
