#include "output/report.h"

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

void vmt_report_begin(const struct vmt_report *report)
{
    if (report->json) {
        putc('{', report->out);
        vmt_write_summary_json(report->out, report->profile);
    } else {
        vmt_write_summary(report->out, report->profile);
        putc('\n', report->out);
    }
}

void vmt_report_end(const struct vmt_report *report)
{
    if (report->json)
        fputs("}\n", report->out);
}

size_t vmt_report_limit(const struct vmt_report *report, size_t rows)
{
    return report->limit ? report->limit : report->json ? SIZE_MAX : rows;
}

void vmt_report_omitted(const struct vmt_report *report, uint64_t shown, uint64_t all)
{
    if (!report->json && shown < all)
        fprintf(report->out, "(%s more; --limit 0 shows all)\n", vmt_count(all - shown).text);
}

void vmt_report_list(const struct vmt_report *report, const char *key)
{
    fprintf(report->out, ",\n\"%s\":[", key);
}

void vmt_report_next(const struct vmt_report *report, size_t index)
{
    fputs(index ? ",\n" : "\n", report->out);
}

void vmt_report_label(const struct vmt_report *report, const char *before, uint32_t label)
{
    const char *text = vmt_tree_text(&report->profile->tree, label);
    fputs(before, report->out);
    if (report->json)
        vmt_write_json(report->out, text);
    else
        vmt_write_text(report->out, VMT_AS_TERMINAL, *text ? text : "(unnamed)");
}

void vmt_report_stack(const struct vmt_report *report, const char *before, uint32_t node)
{
    enum { SHOWN = 4 };
    const struct vmt_tree *tree = &report->profile->tree;
    uint32_t path[VMT_MAX_DEPTH];
    uint32_t depth = vmt_tree_path(tree, node, path);
    fputs(before, report->out);
    if (report->json) {
        putc('[', report->out);
        for (uint32_t at = 0; at < depth; at++)
            vmt_report_label(report, at ? "," : "", tree->nodes.at[path[at]].label);
        putc(']', report->out);
        return;
    }
    uint32_t shown = report->depth ? report->depth : SHOWN;
    for (uint32_t at = 0; at < depth && at < shown; at++)
        vmt_report_label(report, at ? " < " : "", tree->nodes.at[path[depth - 1 - at]].label);
    if (depth > shown)
        fprintf(report->out, " < %" PRIu32 " more", depth - shown);
}

struct vmt_figure vmt_id(uint64_t id)
{
    struct vmt_figure figure;
    snprintf(figure.text, sizeof figure.text, id >> 24 ? "%#" PRIx64 : "%" PRIu64, id);
    return figure;
}

void vmt_report_context(const struct vmt_report *report, const char *before, uint32_t track)
{
    const struct vmt_profile *profile = report->profile;
    const struct vmt_track *place = &profile->tracks.at[track];
    const struct vmt_context *context =
        place->context == VMT_NO_CONTEXT ? NULL : &profile->contexts.at[place->context];
    uint64_t pid = profile->processes.at[place->process].pid;
    if (report->json) {
        fprintf(report->out, "%s{\"file\":%" PRIu32 ",\"pid\":%" PRIu64, before, place->process,
                pid);
        if (context) {
            vmt_report_label(report, ",\"name\":", context->name);
            fprintf(report->out, ",\"id\":\"%s\"", vmt_id(context->id).text);
        }
        putc('}', report->out);
    } else if (profile->contexts.count > 1 || profile->processes.count > 1) {
        fprintf(report->out, "%s[", before);
        if (context) {
            vmt_report_label(report, "", context->name);
            fprintf(report->out, " %s, ", vmt_id(context->id).text);
        }
        fprintf(report->out, "pid %" PRIu64 "]", pid);
    }
}

void vmt_report_spread_json(const struct vmt_report *report, struct vmt_spread *spread)
{
    fprintf(report->out,
            "\"count\":%" PRIu64 ",\"total_ns\":%" PRIu64 ",\"p50_ns\":%" PRIu64
            ",\"p99_ns\":%" PRIu64 ",\"max_ns\":%" PRIu64,
            spread->count, spread->total, vmt_spread_percentile(spread, 50),
            vmt_spread_percentile(spread, 99), spread->max);
}
