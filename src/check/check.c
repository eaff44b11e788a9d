#include "check/check.h"

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "check/balance.h"
#include "record/record.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct file {
    /* The contexts of the files so far. A forked child has its parent's, with their stacks. */
    struct vmt_map *known;
    struct vmt_reader *reader;
    struct vmt_index streams; /* of pointers to balances */
    struct vmt_check_totals *totals;
    uint64_t pid, parent_pid, dropped;
};

static void close_stream(struct file *file, uint64_t number)
{
    vmt_balance_free(*(struct vmt_balance **)vmt_index_get(&file->streams, number));
    vmt_index_remove(&file->streams, number);
}

static struct vmt_balance *balance_of(struct file *file, const struct vmt_record *record)
{
    struct vmt_balance **balance = vmt_index_get(&file->streams, record->stream);
    if (balance)
        return *balance;
    balance = vmt_index_add(&file->streams, record->stream, sizeof(struct vmt_balance *));
    *balance = vmt_balance_new(file->reader, file->pid, record, file->totals);
    if (record->type == VMT_CONTEXT) {
        vmt_map_set(file->known, record->as.context.id, (uint32_t)file->pid, 1);
        if (vmt_map_get(file->known, record->as.context.id, (uint32_t)file->parent_pid))
            vmt_balance_join_late(*balance);
    }
    return *balance;
}

static void take(struct file *file, const struct vmt_record *record)
{
    if (record->type == VMT_PROCESS) {
        file->pid = record->as.process.pid;
        file->parent_pid = record->as.process.parent_pid;
    }
    if (record->type == VMT_STATUS)
        file->dropped = record->as.status.dropped_events;
    if (record->stream == 0)
        return;
    struct vmt_balance *balance = balance_of(file, record);
    if (record->type == VMT_CONTEXT && record->as.context.gap)
        vmt_balance_join_late(balance);
    vmt_balance_event(balance, record);
    if (record->type == VMT_CONTEXT_FREE)
        close_stream(file, record->stream);
}

/* Returns whether all that the file holds was verified. */
static bool verify(const char *path, struct vmt_map *known, struct vmt_check_totals *totals)
{
    FILE *input = fopen(path, "rb");
    if (!input) {
        vmt_error("cannot read %s: %s", path, strerror(errno));
        return false;
    }
    struct file file = {
        .known = known, .reader = vmt_must(vmt_reader_new(input)), .totals = totals};
    struct vmt_record record;
    enum vmt_read result;
    while ((result = vmt_reader_next(file.reader, &record)) == VMT_READ_RECORD)
        take(&file, &record);
    if (result == VMT_READ_CUT)
        vmt_note("process %" PRIu64 " still runs, was killed, or called exec or _exit: its last "
                 "events were not verified",
                 file.pid);
    else if (result != VMT_READ_END)
        vmt_note("%s: %s", path, vmt_reader_message(file.reader));
    if (file.dropped)
        vmt_note("process %" PRIu64 " dropped %s events, which could not be verified", file.pid,
                 vmt_count(file.dropped).text);
    while (file.streams.count)
        close_stream(&file, file.streams.at->key);
    vmt_index_clear(&file.streams);
    vmt_reader_free(file.reader);
    fclose(input);
    return (result == VMT_READ_END || result == VMT_READ_CUT) && !file.dropped;
}

static int conclude(const struct vmt_check_totals *totals, const char *command)
{
    if (totals->faults)
        return vmt_error("%" PRIu64 " of %" PRIu64 " contexts did not balance", totals->faults,
                         totals->contexts > totals->faults ? totals->contexts : totals->faults);
    if (!totals->events)
        return vmt_error("%s reported no events: its engine must link libvmtap, and not be built "
                         "with VMTAP_PROBES_ONLY or VMTAP_DISABLE",
                         command);
    vmt_note("balanced: %s events (contexts %s, calls %s, switches %s, executions %s, pauses %s)",
             vmt_count(totals->events).text, vmt_count(totals->contexts).text,
             vmt_count(totals->calls).text, vmt_count(totals->switches).text,
             vmt_count(totals->executions).text, vmt_count(totals->pauses).text);
    return 0;
}

int vmt_check(char *const *command)
{
    char *folder = vmt_temporary_folder();
    if (!folder)
        return VMT_FAILURE;
    char *path = vmt_format("%s/check.rec", folder);
    struct vmtap_options options = {.size = sizeof options, .path = path, .flags = VMTAP_CHECK};
    struct vmt_check_totals totals = {0};
    struct vmt_map known = {0};
    struct vmt_recorded run = vmt_run_recorded(command, &options);
    bool whole = !run.journal.losses;
    for (size_t at = 0; at < run.files.count; at++) {
        whole &= verify(run.files.at[at], &known, &totals);
        unlink(run.files.at[at]);
    }
    unlink(path);
    rmdir(folder);
    vmt_paths_clear(&run.files);
    free(known.slots);
    free(path);
    free(folder);
    if (run.ran && ((!whole && !totals.faults) || conclude(&totals, command[0])))
        return VMT_FAILURE;
    return run.status;
}
