#include "record/summary.h"

#include "base/message.h"
#include "format/label.h"
#include "input/family.h"
#include "profile/values.h"

#include <inttypes.h>
#include <string.h>

struct summary {
    uint64_t bytes, samples, sampled_time, calls, active, timer_cpu, dropped, cut_stacks;
    uint64_t not_sampled_time;
    bool traced, sampled, buffer_was_full;
    size_t unfinished, lost;
};

static bool is_not_sampled(const struct vmt_reader *reader, const struct vmt_record *stack)
{
    if (stack->count == 0)
        return false;
    struct vmt_text top = vmt_reader_label(reader, stack->labels[stack->count - 1]);
    return top.kind == VMT_KIND_GAP && !strcmp(top.text, vmt_not_sampled.text);
}

static void add_file(struct summary *summary, const char *path, FILE *file)
{
    struct vmt_reader *reader = vmt_must(vmt_reader_new(file));
    struct vmt_record record;
    union vmt_fields last = {0};
    struct vmt_map unsampled = {0}; /* the streams whose stack is [not sampled] */
    bool explained = false;
    enum vmt_read result;
    while ((result = vmt_reader_next(reader, &record)) == VMT_READ_RECORD) {
        summary->calls += record.type == VMT_CALL;
        if (record.type > VMT_TYPE_LIMIT) {
            summary->calls += vmt_reader_skip_calls(reader);
            continue;
        }
        if (record.type == VMT_SAMPLE) {
            summary->samples++;
            summary->sampled_time += record.as.sample.weight;
            if (vmt_map_get(&unsampled, record.stream, 0))
                summary->not_sampled_time += record.as.sample.weight;
        } else if (record.type == VMT_STACK) {
            vmt_map_set(&unsampled, record.stream, 0, is_not_sampled(reader, &record));
        } else if (record.type == VMT_STATUS) {
            last = record.as;
        } else if (record.type == VMT_NOTE) {
            vmt_note("%s: %.*s", path, (int)record.count, record.text);
            explained |= vmt_explains_drops(record.text, record.count);
        } else if (record.type == VMT_PROCESS) {
            summary->traced = record.as.process.mode & VMT_MODES_WITH_CALLS;
            summary->sampled = !(record.as.process.mode & VMT_MODE_TRACE);
        }
    }
    summary->unfinished += result != VMT_READ_END;
    if (result != VMT_READ_END && result != VMT_READ_CUT)
        vmt_note("%s: %s", path, vmt_reader_message(reader));
    summary->bytes += vmt_reader_position(reader);
    summary->active += last.status.active;
    summary->timer_cpu += last.status.timer_cpu;
    uint64_t dropped = last.status.dropped_events + last.status.dropped_samples;
    summary->dropped += dropped;
    summary->buffer_was_full |= dropped && !explained;
    summary->cut_stacks += last.status.cut_stacks;
    free(unsampled.slots);
    vmt_reader_free(reader);
}

static void describe(FILE *line, const struct summary *summary, size_t files, bool rotated)
{
    if (files > 1)
        fprintf(line, " and %zu more%s", files - 1, rotated ? "" : " from child processes");
    fprintf(line, " (%.1f kB): ", (double)summary->bytes / 1e3);
    if (summary->traced)
        fprintf(line, "%" PRIu64 " calls%s", summary->calls, summary->sampled ? ", timed by " : "");
    if (summary->sampled || !summary->traced)
        fprintf(line, "%" PRIu64 " samples at %.0f Hz", summary->samples,
                summary->sampled_time
                    ? 1e9 * (double)summary->samples / (double)summary->sampled_time
                    : 0);
    if (summary->active && summary->timer_cpu)
        fprintf(line, ", timer thread %.1f%% of a CPU",
                100 * (double)summary->timer_cpu / (double)summary->active);
    if (summary->dropped)
        fprintf(line, ", %" PRIu64 " records dropped%s", summary->dropped,
                summary->buffer_was_full ? " (try a larger --buffer)" : "");
    else if (!summary->unfinished && !summary->lost)
        fputs(", nothing dropped", line);
    if (summary->cut_stacks)
        fprintf(line, ", %" PRIu64 " stacks cut", summary->cut_stacks);
    if (summary->unfinished)
        fprintf(
            line,
            "; %zu unfinished (killed, still running, ended by exec or _exit, or the disk is full)",
            summary->unfinished);
    if (summary->lost)
        fprintf(line, "; %zu missing or incomplete, as said above", summary->lost);
}

void vmt_record_summary(char *const *files, size_t count, size_t lost)
{
    struct summary summary = {.lost = lost};
    char text[512] = "";
    for (size_t at = 0; at < count; at++) {
        FILE *file = fopen(files[at], "rb");
        if (file) {
            add_file(&summary, files[at], file);
            fclose(file);
        } else {
            vmt_note("cannot read %s: %s", files[at], strerror(errno));
            summary.lost++;
        }
    }
    FILE *line = vmt_must(fmemopen(text, sizeof text, "w"));
    describe(line, &summary, count, files[0][vmt_part_of(files[0])] != 0);
    fclose(line);
    char *warning = vmt_not_sampled_warning(summary.not_sampled_time, summary.sampled_time);
    if (warning)
        vmt_note("warning: %s", warning);
    free(warning);
    vmt_note("wrote %s%s", files[0], text);
}
