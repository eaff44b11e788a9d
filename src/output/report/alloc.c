/* Bytes allocated and bytes still live, by function and kind. */
#include "output/report/report.h"

/* `caller` is the script's function that used a built-in one such as string.rep, or 0. */
struct site {
    uint32_t function, caller, kind;
    uint64_t rank;
    struct vmt_values values;
};

struct collector {
    struct vmt_report *report;
    VMT_ARRAY(struct site) sites;
    struct vmt_map site_numbers, site_of_node;
};

static uint32_t script_caller(const struct vmt_tree *tree, uint32_t node)
{
    for (uint32_t above = node; above; above = tree->nodes.at[above].parent) {
        uint32_t label = tree->nodes.at[above].label;
        if (vmt_label_place(vmt_tree_text(tree, label)).file)
            return above == node ? 0 : label;
    }
    return 0;
}

static struct vmt_values *values_of(struct collector *collector,
                                    const struct vmt_allocation *allocation)
{
    uint32_t found = vmt_map_get(&collector->site_of_node, allocation->node, allocation->kind);
    if (!found) {
        const struct vmt_tree *tree = &collector->report->profile->tree;
        struct site site = {.function = tree->nodes.at[allocation->node].label,
                            .caller = script_caller(tree, allocation->node),
                            .kind = allocation->kind};
        found = 1 + vmt_map_number(&collector->site_numbers,
                                   (uint64_t)site.function << 32 | site.caller, site.kind);
        if (found > collector->sites.count)
            *VMT_APPEND(collector->sites) = site;
        vmt_map_set(&collector->site_of_node, allocation->node, allocation->kind, found);
    }
    return &collector->sites.at[found - 1].values;
}

static void see_allocation(void *data, const struct vmt_allocation *allocation)
{
    struct vmt_values *values = values_of(data, allocation);
    vmt_add(&values->of[VMT_BYTES], allocation->bytes);
    vmt_add(&values->of[VMT_OBJECTS], allocation->objects);
}

static void see_live(void *data, const struct vmt_allocation *allocation)
{
    struct vmt_values *values = values_of(data, allocation);
    vmt_add(&values->of[VMT_LIVE_BYTES], allocation->bytes);
    vmt_add(&values->of[VMT_LIVE_OBJECTS], allocation->objects);
}

static int by_rank(const void *left, const void *right)
{
    const struct site *one = left;
    const struct site *other = right;
    int order = vmt_compare(other->rank, one->rank);
    order = order ? order : vmt_compare(one->function, other->function);
    order = order ? order : vmt_compare(one->caller, other->caller);
    return order ? order : vmt_compare(one->kind, other->kind);
}

/* Returns how many sites have any of `value`. */
static size_t rank(struct collector *collector, enum vmt_value value)
{
    size_t count = 0;
    for (size_t at = 0; at < collector->sites.count; at++) {
        struct site *site = &collector->sites.at[at];
        site->rank = site->values.of[value];
        count += site->rank != 0;
    }
    vmt_sort(collector->sites.at, collector->sites.count, sizeof(struct site), by_rank);
    return count;
}

static void write_table(struct collector *collector, enum vmt_value value)
{
    static const char *const headings[] = {"allocated", "still live"};
    struct vmt_report *report = collector->report;
    struct vmt_sheet *sheet = report->sheet;
    bool live = value >= VMT_LIVE_BYTES;
    enum vmt_value bytes = live ? VMT_LIVE_BYTES : VMT_BYTES;
    enum vmt_value other = live ? VMT_BYTES : VMT_LIVE_BYTES;
    uint64_t whole = vmt_tree_sum(&report->profile->tree).of[bytes];
    size_t ranked = rank(collector, value);
    size_t count = report->json ? collector->sites.count : ranked;
    size_t limit = vmt_report_limit(report, 10);
    vmt_begin_table(sheet, "sites");
    for (size_t at = 0; at < count && at < limit; at++) {
        const struct site *site = &collector->sites.at[at];
        const uint64_t *of = site->values.of;
        const struct vmt_value_name *names = vmt_value_names;
        vmt_begin_row(sheet);
        vmt_put_number(sheet, names[bytes].key, headings[live], 10, vmt_size, of[bytes]);
        vmt_put_share(sheet, of[bytes], whole);
        vmt_put_number(sheet, names[bytes + 1].key, "objects", 11, vmt_count, of[bytes + 1]);
        vmt_put_number(sheet, names[other].key, headings[!live], 10, vmt_size, of[other]);
        vmt_put_member(sheet, names[other + 1].key, of[other + 1]);
        vmt_put_label(report, "kind", "kind: function", VMT_REST, site->kind);
        vmt_put_label(report, "function", ": ", VMT_PROSE, site->function);
        if (site->caller)
            vmt_put_label(report, "caller", " < ", VMT_PROSE, site->caller);
        vmt_end(sheet);
    }
    vmt_report_end_table(report, limit, count,
                         live ? "Nothing is still live." : "Nothing was allocated.");
}

static void write_tables(struct collector *collector)
{
    struct vmt_report *report = collector->report;
    struct vmt_sheet *sheet = vmt_report_begin(report);
    bool dropped = false;
    write_table(collector, report->value);
    if (!report->json && !report->value_given && vmt_profile_has(report->profile, VMT_LIVE_BYTES)) {
        vmt_put_words(sheet, "\n");
        write_table(collector, VMT_LIVE_BYTES);
    }
    for (size_t at = 0; at < report->profile->processes.count; at++)
        dropped |= report->profile->processes.at[at].dropped_events != 0;
    if (report->profile->filter.by_end)
        vmt_put_words(
            sheet,
            "\nStill live: allocated in this range, and not freed when the recording ends.\n");
    if (dropped)
        vmt_put_words(
            sheet, "\nFrees may be among the dropped events, so less may be live than is shown.\n");
    vmt_sheet_close(sheet);
}

bool vmt_report_alloc(struct vmt_report *report)
{
    struct collector collector = {.report = report};
    bool read = vmt_report_read(
        report,
        &(struct vmt_observer){.data = &collector, .allocation = see_allocation, .live = see_live});
    if (read)
        write_tables(&collector);
    free(collector.sites.at);
    free(collector.site_numbers.slots);
    free(collector.site_of_node.slots);
    return read;
}
