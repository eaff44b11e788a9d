/* The call tree, and the tree of one function's callers. */
#include "output/report/report.h"

#include <string.h>

enum { MAX_INDENT = 48, CALLER_DEPTH = 8 };

struct printer {
    const struct vmt_report *report;
    const struct vmt_tree *tree; /* its labels are the profile's */
    const struct vmt_values *totals;
    bool inverted;
    uint64_t whole;
    size_t rows, limit;
    uint64_t hidden;
};

struct branch {
    uint64_t total;
    const char *text;
    uint32_t node;
};

static int by_total(const void *left, const void *right)
{
    const struct branch *one = left;
    const struct branch *other = right;
    return one->total != other->total ? vmt_compare(other->total, one->total)
                                      : strcmp(one->text, other->text);
}

/* A flat list, because JSON readers limit nesting. */
static void put_node(const struct printer *printer, uint32_t node, size_t parent_row)
{
    const struct vmt_report *report = printer->report;
    const struct vmt_node *frame = &printer->tree->nodes.at[node];
    const uint64_t *total = printer->totals[node].of;
    struct vmt_sheet *sheet = report->sheet;
    vmt_show *unit = vmt_unit_of(report->profile, report->value);
    bool inverted = printer->inverted;
    vmt_begin_row(sheet);
    vmt_put_number(sheet, NULL, "total", 10, unit, total[report->value]);
    vmt_put_share(sheet, total[report->value], printer->whole);
    if (report->shows_waits)
        vmt_put_number(sheet, NULL, "waiting", 9, vmt_duration, total[VMT_WAIT]);
    if (!inverted)
        vmt_put_number(sheet, NULL, "self", 10, unit, frame->self.of[report->value]);
    if (report->shows_calls)
        vmt_put_number(sheet, NULL, "calls", 11, vmt_count,
                       (inverted ? total : frame->self.of)[VMT_CALLS]);
    vmt_put_text(sheet, NULL, inverted ? "function < its caller" : "function", VMT_REST, "");
    if (frame->depth <= MAX_INDENT)
        vmt_put_words(sheet, "%*s", 2 * (int)frame->depth - 2, "");
    else
        vmt_put_words(sheet, "%*" PRIu32 ": ", 2 * MAX_INDENT - 2, frame->depth - 1);
    vmt_put_label(report, "name", inverted && frame->parent ? "< " : "", VMT_PROSE, frame->label);
    if (frame->parent)
        vmt_put_member(sheet, "parent", parent_row);
    vmt_put_member(sheet, "depth", frame->depth - 1);
    if (!inverted)
        vmt_put_values(report, "self", &frame->self);
    vmt_put_values(report, "total", &printer->totals[node]);
    vmt_end(sheet);
}

static bool has_share(const struct printer *printer, uint32_t node)
{
    static const struct vmt_values none;
    const struct vmt_values *total = &printer->totals[node];
    if (printer->report->json)
        return memcmp(total, &none, sizeof none) != 0;
    return total->of[printer->report->value] ||
           (printer->report->value == VMT_TIME && total->of[VMT_CALLS]);
}

static void write_children(struct printer *printer, uint32_t parent, size_t parent_row)
{
    const struct vmt_report *report = printer->report;
    const struct vmt_node *nodes = printer->tree->nodes.at;
    VMT_ARRAY(struct branch) branches = {0};
    for (uint32_t node = nodes[parent].child; node; node = nodes[node].sibling)
        if (has_share(printer, node))
            *VMT_APPEND(branches) =
                (struct branch){printer->totals[node].of[report->value],
                                vmt_tree_text(&report->profile->tree, nodes[node].label), node};
    vmt_sort(branches.at, branches.count, sizeof *branches.at, by_total);
    for (size_t at = 0; at < branches.count; at++) {
        const struct branch *branch = &branches.at[at];
        if (100 * (double)branch->total < report->min_percent * (double)printer->whole ||
            printer->rows == printer->limit ||
            (report->depth && nodes[parent].depth >= report->depth + printer->inverted)) {
            printer->hidden++;
            continue;
        }
        put_node(printer, branch->node, parent_row);
        write_children(printer, branch->node, printer->rows++);
    }
    free(branches.at);
}

static void write_tree(struct vmt_report *report, const struct vmt_tree *tree, bool inverted)
{
    struct vmt_values *totals = vmt_tree_totals(tree);
    struct vmt_sheet *sheet = vmt_report_begin(report);
    struct printer printer = {.report = report,
                              .tree = tree,
                              .totals = totals,
                              .inverted = inverted,
                              .whole = totals[0].of[report->value],
                              .limit = vmt_report_limit(report, SIZE_MAX)};
    vmt_begin_table(sheet, inverted ? "callers" : "tree");
    write_children(&printer, 0, 0);
    vmt_end(sheet);
    vmt_put_member(sheet, "hidden_branches", printer.hidden);
    if (printer.hidden)
        vmt_put_words(sheet, "(branches left out: %s; see --min, --depth and --limit)\n",
                      vmt_count(printer.hidden).text);
    vmt_report_hint(report);
    vmt_sheet_close(sheet);
    free(totals);
}

bool vmt_report_tree(struct vmt_report *report)
{
    if (!vmt_report_read(report, NULL))
        return false;
    write_tree(report, &report->profile->tree, false);
    return true;
}

/* A function that calls itself is shown doing so once, so that its real caller stays in sight. */
static void add_callers(struct vmt_tree *callers, const struct vmt_tree *tree, uint32_t node,
                        const uint32_t *above_run, const struct vmt_values *values, uint32_t depth)
{
    const struct vmt_node *nodes = tree->nodes.at;
    uint32_t inverted = vmt_tree_child(callers, 0, nodes[node].label);
    for (node = nodes[node].parent; node && depth > 0; node = above_run[node], depth--)
        inverted = vmt_tree_child(callers, inverted, nodes[node].label);
    vmt_values_add(&callers->nodes.at[inverted].self, values);
}

/* Each stack counts once, for the innermost frame of the function. */
static void invert(struct vmt_tree *callers, const struct vmt_tree *tree, const char *function,
                   uint32_t depth)
{
    static const struct vmt_values none;
    const struct vmt_node *nodes = tree->nodes.at;
    bool *matches = vmt_allocate(tree->labels.count, sizeof *matches);
    uint32_t *above_run = vmt_allocate(tree->nodes.count, sizeof *above_run);
    struct vmt_values *beneath = vmt_allocate(tree->nodes.count, sizeof *beneath);
    for (uint32_t label = 0; label < tree->labels.count; label++)
        matches[label] = vmt_tree_matches(tree, label, function);
    for (uint32_t node = 1; node < tree->nodes.count; node++) {
        uint32_t parent = nodes[node].parent;
        above_run[node] = nodes[parent].label == nodes[node].label ? above_run[parent] : parent;
    }
    for (uint32_t node = (uint32_t)tree->nodes.count - 1; node > 0; node--) {
        vmt_values_add(&beneath[node], &nodes[node].self);
        beneath[node].of[VMT_CALLS] = nodes[node].self.of[VMT_CALLS];
        if (!matches[nodes[node].label])
            vmt_values_add(&beneath[nodes[node].parent], &beneath[node]);
        else if (memcmp(&beneath[node], &none, sizeof none) != 0)
            add_callers(callers, tree, node, above_run, &beneath[node], depth);
    }
    free(beneath);
    free(above_run);
    free(matches);
}

bool vmt_report_callers(struct vmt_report *report)
{
    struct vmt_tree callers;
    if (!vmt_report_read(report, NULL))
        return false;
    vmt_tree_init(&callers);
    report->depth = report->depth ? report->depth : CALLER_DEPTH;
    /* One level more than is shown, so that what lies beyond is counted as left out. */
    invert(&callers, &report->profile->tree, report->argument, report->depth + 1);
    bool found = callers.nodes.count > 1;
    if (found)
        write_tree(report, &callers, true);
    else
        report->problem = "no recorded function matches";
    vmt_tree_clear(&callers);
    return found;
}
