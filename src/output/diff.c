#include "output/diff.h"

#include <string.h>

struct row {
    struct vmt_change change;
    const char *before, *after; /* NULL on a side that lacks the function */
};

struct functions {
    struct vmt_function *of[2];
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

struct vmt_change vmt_total_change(const struct vmt_report sides[2], enum vmt_value value)
{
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

static void rank(struct vmt_ranking *ranking, const struct vmt_report sides[2],
                 const struct functions *functions, enum vmt_value value)
{
    static const struct vmt_function absent;
    struct vmt_grain grains[] = {vmt_grain_of(sides[0].profile, value),
                                 vmt_grain_of(sides[1].profile, value)};
    for (int side = 0; side < 2; side++) {
        const struct vmt_tree *tree = &sides[side].profile->tree;
        for (uint32_t label = 0; label < tree->labels.count; label++) {
            if (side == 0 && functions->paired[label])
                continue;
            uint32_t old = side ? functions->pairs[label] : label;
            const struct vmt_function *before = old || !side ? &functions->of[0][old] : &absent;
            const struct vmt_function *after = side ? &functions->of[1][label] : &absent;
            const struct vmt_values *values[] = {
                sides->by_total ? &before->total : &before->self,
                sides->by_total ? &after->total : &after->self,
            };
            struct row row = {vmt_change_of(grains, values),
                              before == &absent ? NULL
                                                : vmt_tree_text(&sides[0].profile->tree, old),
                              after == &absent ? NULL : vmt_tree_text(tree, label)};
            if (row.change.before != row.change.after)
                vmt_ranking_offer(ranking, &row);
        }
    }
}

static void write_row_json(FILE *out, const struct row *row)
{
    const struct vmt_change *change = &row->change;
    fprintf(out, "{\"before\":%" PRIu64 ",\"after\":%" PRIu64 ",\"noise\":%.0f,\"within_noise\":%s",
            change->before, change->after, change->noise,
            vmt_change_is_noise(change) ? "true" : "false");
    if (name_of(row)) {
        fputs(",\"name\":", out);
        vmt_write_json(out, name_of(row));
    }
    if (row->before && row->after && strcmp(row->before, row->after) != 0) {
        fputs(",\"name_before\":", out);
        vmt_write_json(out, row->before);
    }
    putc('}', out);
}

static void write_row_text(const struct vmt_report sides[2], const struct row *row,
                           enum vmt_value value)
{
    const struct vmt_profile *profile = sides[sides[0].profile->unitless].profile;
    const struct vmt_change *change = &row->change;
    FILE *out = sides->out;
    char amount[sizeof(struct vmt_figure) + 1];
    snprintf(amount, sizeof amount, "%s%s",
             change->after > change->before   ? "+"
             : change->after < change->before ? "-"
                                              : "",
             vmt_amount(profile, value, vmt_change_size(change)).text);
    fprintf(out, "%12s %9s %11s %11s  ", amount, vmt_change_percent(change).text,
            vmt_amount(profile, value, change->before).text,
            vmt_amount(profile, value, change->after).text);
    vmt_write_text(out, VMT_AS_TERMINAL, name_of(row) ? name_of(row) : "(all)");
    fputs(vmt_change_is_noise(change) ? "  (within sampling noise)\n" : "\n", out);
}

static void write_value(const struct vmt_report sides[2], const struct functions *functions,
                        enum vmt_value value)
{
    struct vmt_ranking ranking = {
        .limit = vmt_report_limit(sides, 10), .size = sizeof(struct row), .order = by_change};
    struct row all = {.change = vmt_total_change(sides, value)};
    FILE *out = sides->out;
    rank(&ranking, sides, functions, value);
    const struct row *rows = vmt_ranking_finish(&ranking);
    if (sides->json) {
        fprintf(out, ",\n\"%s\":{\"total\":", vmt_value_names[value].key);
        write_row_json(out, &all);
        vmt_report_list(sides, "functions");
    } else {
        fprintf(out, "\n%12s %9s %11s %11s  %s%s by function\n", "change", "", "before", "after",
                sides->by_total     ? "total "
                : value == VMT_TIME ? "self "
                                    : "",
                vmt_value_names[value].noun);
        write_row_text(sides, &all, value);
    }
    for (size_t at = 0; at < ranking.count; at++) {
        if (sides->json) {
            vmt_report_next(sides, at);
            write_row_json(out, &rows[at]);
        } else {
            write_row_text(sides, &rows[at], value);
        }
    }
    fputs(sides->json ? "]}" : "", out);
    vmt_report_omitted(sides, ranking.count, ranking.offered);
    free(ranking.items);
}

static void write_summaries(const struct vmt_report sides[2])
{
    FILE *out = sides->out;
    for (int side = 0; side < 2; side++) {
        if (sides->json) {
            fprintf(out, "%s\"%s\":{", side ? ",\n" : "{", side_names[side]);
            vmt_write_summary_json(out, sides[side].profile);
            putc('}', out);
        } else {
            fputs(side ? "\nAfter:\n" : "Before:\n", out);
            vmt_write_summary(out, sides[side].profile);
        }
    }
}

void vmt_write_diff(const struct vmt_report sides[2], unsigned values)
{
    const struct vmt_tree *before = &sides[0].profile->tree;
    const struct vmt_tree *after = &sides[1].profile->tree;
    struct functions functions = {{vmt_tree_functions(before), vmt_tree_functions(after)},
                                  vmt_pair_labels(before, after),
                                  vmt_allocate(before->labels.count, sizeof(bool))};
    for (size_t label = 0; label < after->labels.count; label++)
        if (functions.pairs[label])
            functions.paired[functions.pairs[label]] = true;
    write_summaries(sides);
    for (enum vmt_value value = 0; value < VMT_VALUES; value++)
        if (values >> value & 1)
            write_value(sides, &functions, value);
    vmt_report_end(sides);
    free(functions.of[0]);
    free(functions.of[1]);
    free(functions.pairs);
    free(functions.paired);
}

static void write_step(const struct vmt_report *report, const char *key, struct vmt_step step)
{
    FILE *out = report->out;
    if (report->json && step.node) {
        fprintf(out, ",\"%s\":{\"time_ns\":%" PRIu64, key, step.time);
        vmt_report_stack(report, ",\"stack\":", step.node);
        putc('}', out);
    } else if (report->json) {
        fprintf(out, ",\"%s\":null", key);
    } else {
        fprintf(out, "  %-7s %12s  ", key, step.node ? vmt_moment(step.time).text : "");
        if (step.node)
            vmt_report_stack(report, "", step.node);
        fputs(step.node ? "\n" : "(no more calls)\n", out);
    }
}

static void write_course(const struct vmt_report sides[2], const struct vmt_course *course)
{
    int side = course->present[1];
    FILE *out = sides->out;
    if (sides->json) {
        vmt_report_context(&sides[side], "{\"context\":", course->track[side]);
        fprintf(out, ",\"calls_alike\":%" PRIu64 ",\"diverged\":%s", course->alike,
                course->diverged ? "true" : "false");
    } else {
        fprintf(out,
                course->diverged ? "\nThe runs diverge after %s calls that are alike"
                                 : "\nBoth runs make the same %s calls",
                vmt_count(course->alike).text);
        vmt_report_context(&sides[side], " ", course->track[side]);
        fputs(course->diverged ? ":\n" : ".\n", out);
    }
    if (course->diverged && course->alike)
        write_step(&sides[1], "both", course->last_alike);
    for (int at = 0; course->diverged && at < 2; at++)
        write_step(&sides[at], side_names[at], course->first_unlike[at]);
    fputs(sides->json ? "}" : "", out);
}

void vmt_write_divergence(const struct vmt_report sides[2], const struct vmt_divergence *found)
{
    size_t written = 0;
    write_summaries(sides);
    if (sides->json)
        vmt_report_list(sides, "contexts");
    for (size_t at = 0; at < found->courses.count; at++) {
        const struct vmt_course *course = &found->courses.at[at];
        if (!course->present[0] && !course->present[1])
            continue;
        if (sides->json)
            vmt_report_next(sides, written);
        write_course(sides, course);
        written++;
    }
    fputs(sides->json ? "]" : written ? "" : "\nNeither run makes a call.\n", sides->out);
    vmt_report_end(sides);
}
