#include "check/check.h"

#include "base/file.h"
#include "base/message.h"
#include "base/text.h"
#include "check/recorded.h"
#include "record/record.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* A doubt is of an exit inside an execution. It is a fault only in a process that succeeded. */
static void take_entry(struct vmt_verdict *verdict, char *entry, int status)
{
    char *words = entry + strcspn(entry, " ");
    if (!strncmp(entry, "checked ", strlen("checked "))) {
        for (size_t at = 0; at < TOTALS; at++)
            verdict->totals[at] += strtoull(words, &words, 10);
    } else if (!strncmp(entry, "fault ", strlen("fault "))) {
        vmt_verdict_fault(verdict, words);
    } else if (!strncmp(entry, "doubt ", strlen("doubt "))) {
        if (strtol(words, &words, 10) == getpid() && status == 0)
            vmt_verdict_fault(verdict, words);
        else
            verdict->doubts++;
    }
}

static void print_caveats(const struct vmt_verdict *verdict)
{
    const uint64_t *totals = verdict->totals;
    if (verdict->doubts)
        vmt_note("%s executions were open at an exit with no script running: if those exits were "
                 "not errors, they lack their ends",
                 vmt_count(verdict->doubts).text);
    if (!totals[CALLS])
        vmt_note("no calls were reported, so there was nothing to hold a stack against");
    if (totals[DECLINED])
        vmt_note("the walker could not tell the stack at %s events, where a recording would show "
                 "[unknown]",
                 vmt_count(totals[DECLINED]).text);
    if (totals[ABANDONED])
        vmt_note("%s contexts were checked only until an OS thread ended inside them",
                 vmt_count(totals[ABANDONED]).text);
}

static int conclude(const struct vmt_verdict *verdict, const struct vmt_recorded *run,
                    const char *command)
{
    const uint64_t *totals = verdict->totals;
    if (verdict->faults)
        return vmt_error("%" PRIu64 " of %" PRIu64 " contexts did not balance", verdict->faults,
                         totals[CONTEXTS] > verdict->faults ? totals[CONTEXTS] : verdict->faults);
    if (!totals[CONTEXTS] && run->journal.engines)
        return vmt_error("nothing of %s was checked: its contexts forbid profiling", command);
    if (totals[EVENTS] <= totals[CONTEXTS])
        return vmt_error("%s reported no events: its engine must link libvmtap, and not be built "
                         "with VMTAP_PROBES_ONLY or VMTAP_DISABLE",
                         command);
    print_caveats(verdict);
    vmt_note("balanced: %s events (contexts %s, calls %s, switches %s, executions %s, pauses %s, "
             "walks %s)",
             vmt_count(totals[EVENTS]).text, vmt_count(totals[CONTEXTS]).text,
             vmt_count(totals[CALLS]).text, vmt_count(totals[SWITCHES]).text,
             vmt_count(totals[EXECUTIONS]).text, vmt_count(totals[PAUSES]).text,
             vmt_count(totals[WALKS]).text);
    return run->status;
}

/* Some engines poll only at ticks, so the command is recorded. The files are thrown away. */
int vmt_check(char *const *command)
{
    char *folder = vmt_temporary_folder();
    if (!folder)
        return VMT_FAILURE;
    char *path = vmt_format("%s/check.rec", folder);
    struct vmtap_options options = {.size = sizeof options, .path = path, .flags = VMTAP_CHECK};
    struct vmt_recorded run = vmt_run_recorded(command, &options);
    struct vmt_verdict verdict = {0};
    for (size_t at = 0; at < run.journal.others.count; at++)
        take_entry(&verdict, run.journal.others.at[at], run.status);
    bool whole = vmt_check_recorded(&run.files, &verdict);
    int status = run.status;
    if (run.ran)
        status = whole || verdict.faults ? conclude(&verdict, &run, command[0]) : VMT_FAILURE;
    for (size_t at = 0; at < run.files.count; at++)
        unlink(run.files.at[at]);
    unlink(path);
    rmdir(folder);
    vmt_paths_clear(&run.files);
    vmt_paths_clear(&run.journal.others);
    free(path);
    free(folder);
    return status;
}
