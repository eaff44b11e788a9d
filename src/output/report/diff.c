#include "output/report/diff.h"

#include "profile/functions.h"

#include <math.h>
#include <string.h>

struct row {
    struct vmt_change change;
    const char *before, *after; /* NULL on a side that lacks the function */
};

struct functions {
    struct vmt_functions of[2];
    uint32_t *pairs;
    bool *paired; /* for each of before's labels */
};

static const char *const side_names[] = {"before", "after"};

static const char *name_of(const struct row *row)
{
    return row->after ? row->after : row->before;
}

/* Changes that are real come before those within the noise. */
static int by_change(const void *left, const void *right)
{
    const struct row *one = left;
    const struct row *other = right;
    int order = vmt_change_is_noise(&one->change) - vmt_change_is_noise(&other->change);
    order =
        order ? order : vmt_compare(vmt_change_size(&other->change), vmt_change_size(&one->change));
    return order ? order : strcmp(name_of(one), name_of(other));
}

static struct vmt_change change_of_runs(const struct vmt_report sides[2], enum vmt_value value,
                                        uint32_t before, uint32_t after)
{
    return vmt_runs_change((const struct vmt_runs *[]){sides[0].runs, sides[1].runs}, value,
                           (uint32_t[]){before, after});
}

struct vmt_change vmt_total_change(const struct vmt_report sides[2], enum vmt_value value)
{
    if (sides->runs)
        return change_of_runs(sides, value, 0, 0);
    struct vmt_values before = vmt_tree_sum(&sides[0].profile->tree);
    struct vmt_values after = vmt_tree_sum(&sides[1].profile->tree);
    struct vmt_grain grains[] = {vmt_grain_of(sides[0].profile, value),
                                 vmt_grain_of(sides[1].profile, value)};
    return vmt_change_of(grains, (const struct vmt_values *[]){&before, &after});
}

struct vmt_figure vmt_change_percent(const struct vmt_change *change)
{
    struct vmt_figure figure = {"new"};
    double before = (double)change->before;
    if (change->before || !change->after)
        snprintf(figure.text, sizeof figure.text, "%+.1f%%",
                 change->before ? 100 * ((double)change->after - before) / before : 0);
    return figure;
}

/*
 * A few samples weigh whatever fell into them, such as a wait for a CPU. They are evidence of a
 * change only if it is a large part of the whole, as one long call is.
 */
static void doubt_a_handful(struct vmt_change *change, const struct vmt_values *const values[2],
                            const struct vmt_change *all)
{
    enum { HANDFUL = 10 };
    uint64_t whole = all->before > all->after ? all->before : all->after;
    change->thin = values[0]->of[VMT_SAMPLES] <= HANDFUL && values[1]->of[VMT_SAMPLES] <= HANDFUL &&
                   vmt_change_size(change) <= whole / 20;
}

static void rank(struct vmt_ranking *ranking, const struct vmt_report sides[2],
                 const struct functions *functions, enum vmt_value value)
{
    static const struct vmt_function absent;
    struct vmt_grain grains[] = {vmt_grain_of(sides[0].profile, value),
                                 vmt_grain_of(sides[1].profile, value)};
    struct vmt_change all = vmt_total_change(sides, value);
    bool sampled = grains[0].per_sample > 0 && grains[1].per_sample > 0;
    for (int side = 0; side < 2; side++) {
        const struct vmt_tree *tree = &sides[side].profile->tree;
        for (uint32_t label = 1; label < tree->labels.count; label++) {
            if (side == 0 && functions->paired[label])
                continue;
            uint32_t old = side ? functions->pairs[label] : label;
            const struct vmt_function before =
                old || !side ? vmt_function_of(&functions->of[0], old) : absent;
            const struct vmt_function after =
                side ? vmt_function_of(&functions->of[1], label) : absent;
            const struct vmt_values *values[] = {
                sides->by_total ? &before.total : &before.self,
                sides->by_total ? &after.total : &after.self,
            };
            struct row row = {vmt_change_of(grains, values),
                              side && !old ? NULL : vmt_tree_text(&sides[0].profile->tree, old),
                              !side ? NULL : vmt_tree_text(tree, label)};
            if (sides->runs)
                row.change = change_of_runs(sides, value, row.before ? old : VMT_NO_LABEL,
                                            row.after ? label : VMT_NO_LABEL);
            if (sampled)
                doubt_a_handful(&row.change, values, &all);
            if (row.change.before != row.change.after)
                vmt_ranking_offer(ranking, &row);
        }
    }
}

/* Half of a confidence interval, as a percentage of `mean`. */
static void put_interval(struct vmt_sheet *sheet, const char *key, const char *heading, double half,
                         uint64_t mean)
{
    char text[sizeof(struct vmt_figure) + 3] = "";
    if (mean)
        snprintf(text, sizeof text, "+/-%s", vmt_percent(half, (double)mean).text);
    vmt_put_text(sheet, NULL, heading, 10, text);
    if (key)
        vmt_put_member(sheet, key, (uint64_t)fmin(round(half), 0x1p62));
}

static void put_change(const struct vmt_report sides[2], const struct row *row,
                       enum vmt_value value)
{
    const struct vmt_change *change = &row->change;
    struct vmt_sheet *sheet = sides->sheet;
    vmt_show *unit = vmt_unit_of(sides[sides[0].profile->unitless].profile, value);
    bool noise = vmt_change_is_noise(change);
    char amount[sizeof(struct vmt_figure) + 1], heading[64];
    const char *sign = change->after > change->before ? "+" : "-";
    snprintf(amount, sizeof amount, "%s%s", change->after == change->before ? "" : sign,
             unit(vmt_change_size(change)).text);
    const char *part = sides->by_total ? "total " : value <= VMT_WAIT ? "self " : "";
    snprintf(heading, sizeof heading, "%s%s by function", part, vmt_value_names[value].noun);
    vmt_put_text(sheet, NULL, "change", 12, amount);
    /* A percentage of next to nothing would look like a finding. */
    vmt_put_text(sheet, NULL, "", 9, noise && name_of(row) ? "~" : vmt_change_percent(change).text);
    if (sides->runs)
        put_interval(sheet, NULL, "95% CI", change->noise, change->before);
    vmt_put_number(sheet, "before", "before", 11, unit, change->before);
    if (sides->runs)
        put_interval(sheet, "before_interval", "", change->intervals[0], change->before);
    vmt_put_number(sheet, "after", "after", 11, unit, change->after);
    if (sides->runs)
        put_interval(sheet, "after_interval", "", change->intervals[1], change->after);
    vmt_put_text(sheet, name_of(row) ? "name" : NULL, heading, VMT_REST,
                 name_of(row) ? name_of(row) : "(all)");
    if (row->before && row->after && strcmp(row->before, row->after) != 0)
        vmt_put_text(sheet, "name_before", NULL, 0, row->before);
    vmt_put_member(sheet, "noise", (uint64_t)fmin(round(change->noise), 0x1p62));
    vmt_put_flag(sheet, "within_noise",
                 sides->runs ? "  (not significant)" : "  (within sampling noise)", noise);
}

static void put_value(struct vmt_report sides[2], const struct functions *functions,
                      enum vmt_value value)
{
    struct vmt_ranking ranking = {
        .limit = vmt_report_limit(sides, 10), .size = sizeof(struct row), .order = by_change};
    struct row all = {.change = vmt_total_change(sides, value)};
    struct vmt_sheet *sheet = sides->sheet;
    rank(&ranking, sides, functions, value);
    const struct row *rows = vmt_ranking_finish(&ranking);
    vmt_put_words(sheet, "\n");
    vmt_begin_group(sheet, vmt_value_names[value].key);
    vmt_begin_totals(sheet, "total");
    put_change(sides, &all, value);
    vmt_end(sheet);
    vmt_begin_table(sheet, "functions");
    for (size_t at = 0; at < ranking.count; at++) {
        vmt_begin_row(sheet);
        put_change(sides, &rows[at], value);
        vmt_end(sheet);
    }
    vmt_report_end_table(sides, ranking.count, ranking.offered, NULL);
    vmt_end(sheet);
    free(ranking.items);
}

static struct vmt_sheet *begin(struct vmt_report sides[2])
{
    struct vmt_sheet *sheet = vmt_sheet_open(sides->out, sides->json);
    for (int side = 0; side < 2; side++) {
        sides[side].sheet = sheet;
        vmt_put_words(sheet, side ? "\nAfter:\n" : "Before:\n");
        vmt_begin_group(sheet, side_names[side]);
        vmt_report_summary(&sides[side]);
        if (sides->runs) {
            vmt_put_number(sheet, "runs", "runs     ", VMT_PROSE, vmt_count,
                           sides[side].runs->count);
            vmt_put_words(sheet, "; the total is their sum, and the tables have their means\n");
        }
        vmt_end(sheet);
    }
    return sheet;
}

void vmt_write_diff(struct vmt_report sides[2], unsigned values)
{
    const struct vmt_tree *before = &sides[0].profile->tree;
    const struct vmt_tree *after = &sides[1].profile->tree;
    struct functions functions = {{vmt_tree_functions(before), vmt_tree_functions(after)},
                                  vmt_pair_labels(before, after),
                                  vmt_allocate(before->labels.count, sizeof(bool))};
    for (size_t label = 0; label < after->labels.count; label++)
        if (functions.pairs[label])
            functions.paired[functions.pairs[label]] = true;
    begin(sides);
    for (enum vmt_value value = 0; value < VMT_VALUES; value++)
        if (values >> value & 1)
            put_value(sides, &functions, value);
    vmt_sheet_close(sides->sheet);
    vmt_functions_clear(&functions.of[0]);
    vmt_functions_clear(&functions.of[1]);
    free(functions.pairs);
    free(functions.paired);
}

static void put_step(const struct vmt_report *report, const char *key, struct vmt_step step)
{
    struct vmt_sheet *sheet = report->sheet;
    vmt_put_words(sheet, "\n  %-7s", key);
    if (!step.node) {
        vmt_put_null(sheet, key);
        vmt_put_words(sheet, "%15s(no more calls)", "");
        return;
    }
    vmt_begin_group(sheet, key);
    vmt_put_number(sheet, "time_ns", "", 12, vmt_moment, step.time);
    vmt_put_stack(report, "stack", "  ", step.node);
    vmt_end(sheet);
}

static void put_course(const struct vmt_report sides[2], const struct vmt_course *course)
{
    struct vmt_sheet *sheet = sides->sheet;
    bool diverged = course->diverged;
    int side = course->present[1];
    vmt_begin_row(sheet);
    vmt_put_number(sheet, "calls_alike",
                   diverged ? "\nThe runs diverge after " : "\nBoth runs make the same ", VMT_PROSE,
                   vmt_count, course->alike);
    vmt_put_words(sheet, " calls");
    vmt_put_flag(sheet, "diverged", " that are alike", diverged);
    vmt_put_context(&sides[side], course->track[side], true);
    vmt_put_words(sheet, diverged ? ":" : ".");
    if (diverged && course->alike)
        put_step(&sides[1], "both", course->last_alike);
    for (int at = 0; diverged && at < 2; at++)
        put_step(&sides[at], side_names[at], course->first_unlike[at]);
    vmt_end(sheet);
}

void vmt_write_divergence(struct vmt_report sides[2], const struct vmt_divergence *found)
{
    size_t count = 0;
    vmt_begin_table(begin(sides), "contexts");
    for (size_t at = 0; at < found->courses.count; at++) {
        const struct vmt_course *course = &found->courses.at[at];
        if (course->present[0] || course->present[1]) {
            put_course(sides, course);
            count++;
        }
    }
    vmt_report_end_table(sides, count, count, "\nNeither run makes a call.");
    vmt_sheet_close(sides->sheet);
}
