/* vmtap check: runs a command with every event recorded, then verifies the recordings. */
#include "cli/check.h"

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/record.h"
#include "output/text.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uthash.h>

static const char help[] =
    "Usage: vmtap check -- COMMAND [ARGUMENT...]\n"
    "\n"
    "Runs COMMAND and verifies that its engine's entries, returns, parents, thread\n"
    "switches, executions, compiles, tasks, GC pauses and phases balance. For each\n"
    "context, it names the first frame that does not. The engine must link libvmtap.\n"
    "\n"
    "The status is 1 after a fault or if nothing could be verified, and otherwise\n"
    "COMMAND's own.\n"
    "\n"
    "Examples:\n"
    "  vmtap check -- vmtap-lua -e '_U=true' all.lua\n"
    "  vmtap check -- make test\n";

struct stream {
    UT_hash_handle hh;
    uint32_t number;
    struct cli_balance *balance;
};

/* A context of an earlier file. A forked child has its parent's, with their stacks. */
struct known {
    UT_hash_handle hh;
    uint64_t pid_and_id[2];
};

struct file {
    struct known **known;
    struct vmt_reader *reader;
    struct stream *streams, *current;
    struct cli_check_totals *totals;
    uint64_t pid, parent_pid, dropped;
};

static void close_stream(struct file *file, struct stream *stream)
{
    HASH_DEL(file->streams, stream); /* NOLINT(clang-analyzer-*): uthash */
    cli_balance_free(stream->balance);
    free(stream);
    file->current = NULL;
}

static bool is_inherited(struct file *file, uint64_t context)
{
    const uint64_t in_parent[2] = {file->parent_pid, context};
    struct known *known = calloc(1, sizeof *known);
    if (known) {
        known->pid_and_id[0] = file->pid;
        known->pid_and_id[1] = context;
        HASH_ADD(hh, *file->known, pid_and_id, sizeof in_parent, known);
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): uthash */
    HASH_FIND(hh, *file->known, in_parent, sizeof in_parent, known);
    return known != NULL;
}

static void free_known(struct known *all)
{
    struct known *known = all;
    HASH_CLEAR(hh, all);
    for (struct known *next; known; known = next) {
        next = known->hh.next;
        free(known);
    }
}

static struct stream *stream_of(struct file *file, const struct vmt_record *record)
{
    struct stream *stream = file->current;
    if (!stream || stream->number != record->stream)
        HASH_FIND(hh, file->streams, &record->stream, sizeof record->stream, stream);
    if (!stream) {
        stream = calloc(1, sizeof *stream);
        if (stream)
            stream->balance = cli_balance_new(file->reader, file->pid, record, file->totals);
        if (!stream || !stream->balance) {
            free(stream);
            return NULL;
        }
        if (record->type == VMT_CONTEXT && is_inherited(file, record->as.context.id))
            cli_balance_join_late(stream->balance);
        stream->number = record->stream;
        HASH_ADD(hh, file->streams, number, sizeof stream->number, stream);
    }
    return file->current = stream;
}

static bool take(struct file *file, const struct vmt_record *record)
{
    if (record->type == VMT_PROCESS) {
        file->pid = record->as.process.pid;
        file->parent_pid = record->as.process.parent_pid;
    }
    if (record->type == VMT_STATUS)
        file->dropped = record->as.status.dropped_events;
    if (record->stream == 0)
        return true;
    struct stream *stream = stream_of(file, record);
    if (!stream)
        return false;
    if (record->type == VMT_CONTEXT && record->as.context.gap)
        cli_balance_join_late(stream->balance);
    cli_balance_event(stream->balance, record);
    if (record->type == VMT_CONTEXT_FREE)
        close_stream(file, stream);
    return true;
}

/* Returns whether all that the file holds was verified. */
static bool verify(const char *path, struct known **known, struct cli_check_totals *totals)
{
    FILE *input = fopen(path, "rb");
    if (!input)
        return !cli_error("cannot read %s: %s", path, strerror(errno));
    struct file file = {.known = known, .reader = vmt_reader_new(input), .totals = totals};
    struct vmt_record record;
    enum vmt_read result = VMT_READ_RECORD;
    while (file.reader && (result = vmt_reader_next(file.reader, &record)) == VMT_READ_RECORD &&
           take(&file, &record))
        continue;
    if (result == VMT_READ_RECORD)
        cli_note("cannot verify process %" PRIu64 ": %s", file.pid, strerror(ENOMEM));
    else if (result == VMT_READ_CUT)
        cli_note("process %" PRIu64 " still runs, was killed, or called exec or _exit: its last "
                 "events were not verified",
                 file.pid);
    else if (result != VMT_READ_END)
        cli_note("%s: %s", path, vmt_reader_message(file.reader));
    if (file.dropped)
        cli_note("process %" PRIu64 " dropped %s events, which could not be verified", file.pid,
                 vmt_count(file.dropped).text);
    while (file.streams)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): uthash */
        close_stream(&file, file.streams);
    vmt_reader_free(file.reader);
    fclose(input);
    return (result == VMT_READ_END || result == VMT_READ_CUT) && !file.dropped;
}

static int conclude(const struct cli_check_totals *totals, const char *command)
{
    if (totals->faults)
        return cli_error("%" PRIu64 " of %" PRIu64 " contexts did not balance", totals->faults,
                         totals->contexts > totals->faults ? totals->contexts : totals->faults);
    if (!totals->events)
        return cli_error("%s reported no events: its engine must link libvmtap, and not be built "
                         "with VMTAP_PROBES_ONLY or VMTAP_DISABLE",
                         command);
    cli_note("balanced: %s events (contexts %s, calls %s, switches %s, executions %s, pauses %s)",
             vmt_count(totals->events).text, vmt_count(totals->contexts).text,
             vmt_count(totals->calls).text, vmt_count(totals->switches).text,
             vmt_count(totals->executions).text, vmt_count(totals->pauses).text);
    return 0;
}

static int run(char *const *command)
{
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_MAX];
    char path[PATH_MAX + sizeof "/check.rec"];
    snprintf(folder, sizeof folder, "%s/vmtap-check.XXXXXX",
             temporary && *temporary ? temporary : "/tmp");
    if (!mkdtemp(folder))
        return cli_error("cannot make %s: %s; set TMPDIR", folder, strerror(errno));
    snprintf(path, sizeof path, "%s/check.rec", folder);

    struct vmtap_options options = {.size = sizeof options, .path = path, .flags = VMTAP_CHECK};
    struct cli_check_totals totals = {0};
    struct known *known = NULL;
    char **files = NULL;
    bool whole = true;
    int status = cli_record_command(command, &options, &files);
    for (char **file = files; file && *file; file++) {
        whole = verify(*file, &known, &totals) && whole;
        unlink(*file);
    }
    free_known(known);
    unlink(path);
    rmdir(folder);
    if (!files)
        return status;
    cli_free_files(files);
    if (!whole && !totals.faults)
        return CLI_FAILURE;
    return conclude(&totals, command[0]) ? CLI_FAILURE : status;
}

int cli_check(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int option = getopt_long(argc, argv, "+:h", options, NULL);
    if (option == 'h')
        return fputs(help, stdout) < 0;
    if (option != -1)
        return cli_bad_option("check", option, argv);
    if (optind == argc)
        return cli_usage_error("check", "name a command to run");
    return run(argv + optind);
}
