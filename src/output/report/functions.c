/* The default view: self and total by function. */
#include "output/report/report.h"

#include "profile/functions.h"

#include <string.h>

struct row {
    uint32_t label;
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

static void put_function(const struct vmt_report *report, const struct vmt_function *function,
                         uint64_t whole)
{
    struct vmt_sheet *sheet = report->sheet;
    enum vmt_value value = report->value;
    vmt_show *unit = vmt_unit_of(report->profile, value);
    const uint64_t *self = function->self.of;
    vmt_begin_row(sheet);
    vmt_put_number(sheet, NULL, "self", 10, unit, self[value]);
    vmt_put_share(sheet, self[value], whole);
    if (report->shows_waits) {
        vmt_put_number(sheet, NULL, "on CPU", 9, vmt_duration, self[VMT_CPU]);
        vmt_put_number(sheet, NULL, "waiting", 9, vmt_duration, self[VMT_WAIT]);
    }
    if (value == VMT_TIME && report->values >> VMT_COMPILED & 1)
        vmt_put_number(sheet, NULL, "compiled", 9, vmt_duration, self[VMT_COMPILED]);
    vmt_put_number(sheet, NULL, "total", 10, unit, function->total.of[value]);
    vmt_put_share(sheet, function->total.of[value], whole);
    if (report->shows_calls)
        vmt_put_number(sheet, NULL, "calls", 11, vmt_count, self[VMT_CALLS]);
    vmt_put_label(report, "name", "function", VMT_REST, function->label);
    vmt_put_place(report, function->label);
    vmt_put_values(report, "self", &function->self);
    vmt_put_values(report, "total", &function->total);
    vmt_end(sheet);
}

bool vmt_report_functions(struct vmt_report *report)
{
    static const struct vmt_values none;
    if (!vmt_report_read(report, NULL))
        return false;
    const struct vmt_tree *tree = &report->profile->tree;
    struct vmt_functions functions = vmt_tree_functions(tree);
    struct vmt_ranking ranking = {
        .limit = vmt_report_limit(report, 30), .size = sizeof(struct row), .order = by_rank};
    uint64_t whole = 0;
    for (uint32_t label = 0; label < tree->labels.count; label++) {
        struct vmt_function function = vmt_function_of(&functions, label);
        uint64_t self = function.self.of[report->value];
        uint64_t total = function.total.of[report->value];
        bool called = report->value == VMT_TIME && function.total.of[VMT_CALLS];
        vmt_add(&whole, self);
        if (report->json ? memcmp(&function.total, &none, sizeof none) != 0 : total || called)
            vmt_ranking_offer(&ranking, &(struct row){label, vmt_tree_text(tree, label),
                                                      report->by_total ? total : self,
                                                      report->by_total ? self : total});
    }
    const struct row *rows = vmt_ranking_finish(&ranking);
    vmt_begin_table(vmt_report_begin(report), "functions");
    for (size_t at = 0; at < ranking.count; at++) {
        struct vmt_function function = vmt_function_of(&functions, rows[at].label);
        put_function(report, &function, whole);
    }
    vmt_report_end_table(report, ranking.count, ranking.offered, NULL);
    if (!ranking.count)
        vmt_put_words(report->sheet, "No function has any %s.\n",
                      vmt_value_names[report->value].noun);
    vmt_report_hint(report);
    vmt_sheet_close(report->sheet);
    free(ranking.items);
    vmt_functions_clear(&functions);
    return true;
}
