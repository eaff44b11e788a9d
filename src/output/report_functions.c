/* The default view: self and total by function. */
#include "output/report.h"

#include <string.h>

struct row {
    const struct vmt_function *function;
    const char *text;
    uint64_t first, second;
};

static int by_rank(const void *left, const void *right)
{
    const struct row *one = left;
    const struct row *other = right;
    if (one->first != other->first)
        return vmt_compare(other->first, one->first);
    if (one->second != other->second)
        return vmt_compare(other->second, one->second);
    return strcmp(one->text, other->text);
}

static void write_json(const struct vmt_report *report, const struct row *rows, size_t count)
{
    unsigned values = vmt_profile_values(report->profile);
    vmt_report_list(report, "functions");
    for (size_t at = 0; at < count; at++) {
        vmt_report_next(report, at);
        vmt_report_label(report, "{\"name\":", rows[at].function->label);
        fputs(",\"self\":", report->out);
        vmt_write_values_json(report->out, values, &rows[at].function->self);
        fputs(",\"total\":", report->out);
        vmt_write_values_json(report->out, values, &rows[at].function->total);
        putc('}', report->out);
    }
    putc(']', report->out);
}

static void write_text(const struct vmt_report *report, const struct row *rows, size_t count,
                       uint64_t whole)
{
    const struct vmt_profile *profile = report->profile;
    enum vmt_value value = report->value;
    bool waits = value == VMT_TIME && vmt_profile_tells_waits(profile);
    bool calls = value != VMT_CALLS && vmt_profile_has(profile, VMT_CALLS);
    FILE *out = report->out;
    fprintf(out, "%10s %6s", "self", "");
    if (waits)
        fprintf(out, " %9s %9s", "on CPU", "waiting");
    fprintf(out, " %10s %6s%s  function\n", "total", "", calls ? "       calls" : "");
    for (size_t at = 0; at < count; at++) {
        const uint64_t *self = rows[at].function->self.of;
        uint64_t total = rows[at].function->total.of[value];
        fprintf(out, "%10s %6s", vmt_amount(profile, value, self[value]).text,
                vmt_percent((double)self[value], (double)whole).text);
        if (waits)
            fprintf(out, " %9s %9s", vmt_duration(self[VMT_TIME] - self[VMT_WAIT]).text,
                    vmt_duration(self[VMT_WAIT]).text);
        fprintf(out, " %10s %6s", vmt_amount(profile, value, total).text,
                vmt_percent((double)total, (double)whole).text);
        if (calls)
            fprintf(out, " %11s", vmt_count(self[VMT_CALLS]).text);
        vmt_report_label(report, "  ", rows[at].function->label);
        putc('\n', out);
    }
}

bool vmt_report_functions(struct vmt_report *report)
{
    static const struct vmt_values none;
    if (!vmt_report_read(report, NULL))
        return false;
    const struct vmt_tree *tree = &report->profile->tree;
    struct vmt_function *functions = vmt_tree_functions(tree);
    struct vmt_ranking ranking = {
        .limit = vmt_report_limit(report, 30), .size = sizeof(struct row), .order = by_rank};
    uint64_t whole = 0;
    for (uint32_t label = 0; label < tree->labels.count; label++) {
        const struct vmt_function *function = &functions[label];
        uint64_t self = function->self.of[report->value];
        uint64_t total = function->total.of[report->value];
        bool called = report->value == VMT_TIME && function->total.of[VMT_CALLS];
        vmt_add(&whole, self);
        if (report->json ? memcmp(&function->total, &none, sizeof none) != 0 : total || called)
            vmt_ranking_offer(&ranking, &(struct row){function, vmt_tree_text(tree, label),
                                                      report->by_total ? total : self,
                                                      report->by_total ? self : total});
    }
    const struct row *rows = vmt_ranking_finish(&ranking);
    vmt_report_begin(report);
    if (report->json)
        write_json(report, rows, ranking.count);
    else if (ranking.count)
        write_text(report, rows, ranking.count, whole);
    else
        fprintf(report->out, "No function has any %s.\n", vmt_value_names[report->value].noun);
    vmt_report_omitted(report, ranking.count, ranking.offered);
    vmt_report_end(report);
    free(ranking.items);
    free(functions);
    return true;
}
