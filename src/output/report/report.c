#include "output/report/report.h"

bool vmt_report_read(struct vmt_report *report, const struct vmt_observer *observer)
{
    return report->source->read(report->source, report->profile, observer);
}

bool vmt_report_reread(struct vmt_report *report, const struct vmt_observer *observer)
{
    struct vmt_profile *again = vmt_profile_new();
    bool read = report->source->read(report->source, again, observer);
    vmt_profile_free(again);
    return read;
}

static void put_file(const struct vmt_report *report, const struct vmt_process *process)
{
    struct vmt_sheet *sheet = report->sheet;
    vmt_begin_row(sheet);
    vmt_put_label(report, "path", NULL, 0, process->path);
    vmt_put_label(report, "command", NULL, 0, process->command);
    vmt_put_label(report, "host", NULL, 0, process->host);
    vmt_put_label(report, "clock", NULL, 0, process->clock);
    vmt_put_member(sheet, "pid", process->pid);
    vmt_put_member(sheet, "parent_pid", process->parent_pid);
    vmt_put_member(sheet, "start_ns", process->start);
    vmt_put_member(sheet, "end_ns", process->end);
    vmt_put_member(sheet, "active_ns", process->active);
    vmt_put_member(sheet, "interval_ns", process->interval);
    vmt_put_member(sheet, "alloc_bytes", process->alloc_bytes);
    vmt_put_member(sheet, "events", process->events);
    vmt_put_member(sheet, "samples", process->samples);
    vmt_put_member(sheet, "not_sampled_ns", process->not_sampled_time);
    vmt_put_member(sheet, "timer_cpu_ns", process->timer_cpu);
    vmt_put_member(sheet, "dropped_events", process->dropped_events);
    vmt_put_member(sheet, "dropped_samples", process->dropped_samples);
    vmt_put_member(sheet, "cut_stacks", process->cut_stacks);
    vmt_put_member(sheet, "discarded_bytes", process->discarded_bytes);
    vmt_put_text(sheet, "method", NULL, 0, vmt_process_method(process));
    vmt_put_real(sheet, "rate_hz", vmt_process_rate(process), 1);
    vmt_put_flag(sheet, "cut", NULL, process->cut);
    vmt_end(sheet);
}

/* The text sums up the files that JSON lists. */
void vmt_report_summary(struct vmt_report *report)
{
    const struct vmt_profile *profile = report->profile;
    struct vmt_sheet *sheet = report->sheet;
    report->values = vmt_profile_values(profile);
    report->shows_waits = report->value == VMT_TIME && vmt_profile_tells_waits(profile);
    report->shows_calls = report->value != VMT_CALLS && vmt_profile_has(profile, VMT_CALLS);
    if (!report->json) {
        vmt_write_summary(report->out, profile);
        return;
    }
    struct vmt_values total = vmt_tree_sum(&profile->tree);
    vmt_begin_table(sheet, "files");
    for (size_t at = 0; at < profile->processes.count; at++)
        put_file(report, &profile->processes.at[at]);
    vmt_end(sheet);
    vmt_put_member(sheet, "start_ns", profile->start);
    vmt_put_member(sheet, "end_ns", profile->end);
    vmt_put_flag(sheet, "unitless", NULL, profile->unitless);
    vmt_put_values(report, "total", &total);
}

struct vmt_sheet *vmt_report_begin(struct vmt_report *report)
{
    report->sheet = vmt_sheet_open(report->out, report->json);
    vmt_report_summary(report);
    vmt_put_words(report->sheet, "\n");
    return report->sheet;
}

void vmt_report_hint(const struct vmt_report *report)
{
    struct vmt_values sum = vmt_tree_sum(&report->profile->tree);
    if (report->shows_waits && !report->value_given && sum.of[VMT_WAIT] > sum.of[VMT_CPU])
        vmt_put_words(report->sheet,
                      "\n%s of this time is waiting; --value cpu ranks by time on the CPU.\n",
                      vmt_percent((double)sum.of[VMT_WAIT], (double)sum.of[VMT_TIME]).text);
}

size_t vmt_report_limit(const struct vmt_report *report, size_t rows)
{
    return report->limit ? report->limit : report->json ? SIZE_MAX : rows;
}

void vmt_report_end_table(struct vmt_report *report, uint64_t limit, uint64_t all, const char *none)
{
    vmt_end(report->sheet);
    report->rows += all;
    if (limit < all)
        vmt_put_words(report->sheet, "(%s more; --limit 0 shows all)\n",
                      vmt_count(all - limit).text);
    if (!all && none)
        vmt_put_words(report->sheet, "%s\n", none);
}

void vmt_put_label(const struct vmt_report *report, const char *key, const char *heading, int width,
                   uint32_t label)
{
    const char *text = vmt_tree_text(&report->profile->tree, label);
    vmt_put_text(report->sheet, key, heading, width, *text || report->json ? text : "(unnamed)");
}

void vmt_put_stack(const struct vmt_report *report, const char *key, const char *before,
                   uint32_t node)
{
    enum { SHOWN = 4 };
    const struct vmt_tree *tree = &report->profile->tree;
    uint32_t path[VMT_MAX_DEPTH];
    uint32_t depth = vmt_tree_path(tree, node, path);
    uint32_t shown = report->json ? depth : report->depth ? report->depth : SHOWN;
    vmt_begin_table(report->sheet, key);
    for (uint32_t at = 0; at < depth && at < shown; at++)
        vmt_put_label(report, key, at ? " < " : before, VMT_PROSE,
                      tree->nodes.at[path[report->json ? at : depth - 1 - at]].label);
    vmt_end(report->sheet);
    if (depth > shown)
        vmt_put_words(report->sheet, " < %" PRIu32 " more", depth - shown);
}

void vmt_put_place(const struct vmt_report *report, uint32_t label)
{
    struct vmt_place place = vmt_tree_place(&report->profile->tree, label);
    if (!report->json || !place.file)
        return;
    char *path = vmt_copy_text(place.file, place.file_length);
    vmt_put_text(report->sheet, "path", NULL, 0, path);
    free(path);
    if (place.line)
        vmt_put_member(report->sheet, "line", place.line);
    if (place.column)
        vmt_put_member(report->sheet, "column", place.column);
}

void vmt_put_context(const struct vmt_report *report, uint32_t track, bool shown)
{
    const struct vmt_profile *profile = report->profile;
    const struct vmt_track *place = &profile->tracks.at[track];
    struct vmt_sheet *sheet = report->sheet;
    bool several = profile->contexts.count > 1 || profile->processes.count > 1;
    if (!report->json && !(shown && several))
        return;
    vmt_begin_group(sheet, "context");
    vmt_put_member(sheet, "file", place->process);
    vmt_put_words(sheet, " [");
    if (place->context != VMT_NO_CONTEXT) {
        const struct vmt_context *context = &profile->contexts.at[place->context];
        vmt_put_label(report, "name", "", VMT_PROSE, context->name);
        vmt_put_text(sheet, "id", " ", VMT_PROSE, vmt_id(context->id).text);
        vmt_put_words(sheet, ", ");
    }
    vmt_put_number(sheet, "pid", "pid ", VMT_PROSE, vmt_id,
                   profile->processes.at[place->process].pid);
    vmt_put_words(sheet, "]");
    vmt_end(sheet);
}

void vmt_put_values(const struct vmt_report *report, const char *key,
                    const struct vmt_values *values)
{
    vmt_begin_group(report->sheet, key);
    for (int value = 0; value < VMT_VALUES; value++)
        if (report->values >> value & 1)
            vmt_put_member(report->sheet, vmt_value_names[value].key, values->of[value]);
    vmt_end(report->sheet);
}
