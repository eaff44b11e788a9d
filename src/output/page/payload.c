#include "output/page/payload.h"

#include "base/text.h"
#include "format/label.h"
#include "output/page/about.h"
#include "output/page/pack.h"
#include "profile/change.h"

#include <stdlib.h>
#include <string.h>

/* The sides share one tree. It holds only the stacks that are shown, so a filter hides the rest. */
struct payload {
    struct vmt_pack *pack;
    const struct vmt_side *sides;
    size_t count;
    struct vmt_tree tree;
    uint32_t *shared_nodes[VMT_MAX_SIDES]; /* by a side's own node; 0 until it is needed */
    uint32_t *renamed; /* in a diff: for a label of before, its label in after, or 0 */
    uint32_t first_lane[VMT_MAX_SIDES], first_strand[VMT_MAX_SIDES];
    uint32_t lanes, strands;
};

enum column { STRAND, NODE, GAP, LENGTH, EXCESS, WAIT, COLUMNS };

const char *const vmt_page_values[VMT_VALUES] = {
    [VMT_TIME] = "Time",   [VMT_CPU] = "CPU",     [VMT_WAIT] = "Waiting",
    [VMT_CALLS] = "Calls", [VMT_BYTES] = "Bytes", [VMT_LIVE_BYTES] = "Live bytes",
};

static uint32_t share_node(struct payload *payload, size_t side, uint32_t node)
{
    uint32_t *shared = &payload->shared_nodes[side][node];
    if (node != 0 && *shared == 0) {
        const struct vmt_tree *own = &payload->sides[side].profile->tree;
        uint32_t number = own->nodes.at[node].label;
        uint32_t renamed = side == 0 && payload->renamed ? payload->renamed[number] : 0;
        struct vmt_text label =
            renamed ? payload->sides[1].profile->tree.labels.at[renamed] : own->labels.at[number];
        uint32_t parent = share_node(payload, side, own->nodes.at[node].parent);
        *shared =
            vmt_tree_child(&payload->tree, parent,
                           vmt_tree_label(&payload->tree, label.kind, label.key, label.key_length));
    }
    return *shared;
}

/* A function that an edit moved to another line is one function, as it is to `vmtap diff`. */
static uint32_t *find_renamed(const struct vmt_tree *before, const struct vmt_tree *after)
{
    uint32_t *pairs = vmt_pair_labels(before, after);
    uint32_t *renamed = vmt_allocate(before->labels.count, sizeof *renamed);
    for (uint32_t label = 1; label < after->labels.count; label++)
        if (pairs[label])
            renamed[pairs[label]] = label;
    free(pairs);
    return renamed;
}

/* A pause's own stack: [gc] on the one that triggered it. */
static uint32_t share_pause(struct payload *payload, size_t side, uint32_t trigger)
{
    uint32_t gc = vmt_tree_label(&payload->tree, VMT_KIND_GC, vmt_gc.text, strlen(vmt_gc.text));
    return vmt_tree_child(&payload->tree, share_node(payload, side, trigger), gc);
}

static uint32_t share_happening(struct payload *payload, size_t side, int kind,
                                const struct vmt_row *row)
{
    uint32_t node = ((const struct vmt_happening_row *)row)->node;
    return kind == VMT_HAPPENED_PAUSE ? share_pause(payload, side, node)
                                      : share_node(payload, side, node);
}

static void share_side(struct payload *payload, size_t index)
{
    const struct vmt_side *side = &payload->sides[index];
    payload->shared_nodes[index] = vmt_allocate(side->profile->tree.nodes.count, sizeof(uint32_t));
    for (int amount = 0; amount < VMT_AMOUNT_LINES; amount++)
        for (size_t at = 0; at < side->totals[amount].count; at++) {
            const struct vmt_row *row = vmt_series_at(&side->totals[amount], at);
            share_node(payload, index, ((const struct vmt_amount_row *)row)->node);
        }
    for (int kind = 0; kind < VMT_HAPPENINGS; kind++)
        for (size_t at = 0; at < side->happenings[kind].count; at++)
            share_happening(payload, index, kind, vmt_series_at(&side->happenings[kind], at));
    payload->first_lane[index] = payload->lanes;
    payload->first_strand[index] = payload->strands;
    payload->lanes += (uint32_t)side->strands.lanes.count;
    payload->strands += (uint32_t)side->strands.all.count;
}

/* A page has a timeline if each side has a recording. */
static void write_head(const struct payload *payload, enum vmt_value value)
{
    bool timed = true, unitless = true;
    uint64_t start = UINT64_MAX, end = 0;
    vmt_pack_number(payload->pack, payload->count);
    for (size_t side = 0; side < payload->count; side++) {
        const struct vmt_profile *profile = payload->sides[side].profile;
        bool recorded = false;
        vmt_pack_about(payload->pack, profile);
        vmt_pack_number(payload->pack, payload->sides[side].lists.threads.left_out);
        vmt_pack_number(payload->pack, payload->sides[side].lists.tasks.left_out);
        for (size_t at = 0; at < profile->processes.count; at++) {
            const struct vmt_process *process = &profile->processes.at[at];
            uint64_t last = process->end < profile->filter.to ? process->end : profile->filter.to;
            recorded |= !process->folded;
            end = !process->folded && last > end ? last : end;
        }
        timed &= recorded;
        unitless &= profile->unitless;
        start = profile->start < start ? profile->start : start;
    }
    vmt_pack_filter(payload->pack, &payload->sides[payload->count - 1].profile->filter);
    vmt_pack_number(payload->pack, timed);
    vmt_pack_number(payload->pack, unitless);
    vmt_pack_text(payload->pack, vmt_page_values[value]);
    vmt_pack_number(payload->pack, start);
    vmt_pack_number(payload->pack, end);
}

static void write_tree(const struct payload *payload)
{
    const struct vmt_tree *tree = &payload->tree;
    vmt_pack_number(payload->pack, tree->labels.count);
    for (size_t label = 0; label < tree->labels.count; label++) {
        vmt_pack_number(payload->pack, tree->labels.at[label].kind);
        vmt_pack_name(payload->pack, tree->labels.at[label].text);
        vmt_pack_path(payload->pack, &tree->labels.at[label]);
    }
    vmt_pack_number(payload->pack, tree->nodes.count);
    for (size_t node = 1; node < tree->nodes.count; node++) {
        vmt_pack_number(payload->pack, node - tree->nodes.at[node].parent);
        vmt_pack_number(payload->pack, tree->nodes.at[node].label);
    }
}

static void write_lanes(const struct payload *payload)
{
    vmt_pack_number(payload->pack, payload->lanes);
    for (size_t index = 0; index < payload->count; index++) {
        const struct vmt_strands *strands = &payload->sides[index].strands;
        vmt_pack_lanes(payload->pack, strands->profile, strands->lanes.at, strands->lanes.count,
                       index);
    }
}

static void write_strands(const struct payload *payload)
{
    vmt_pack_number(payload->pack, payload->strands);
    for (size_t index = 0; index < payload->count; index++) {
        const struct vmt_strands *strands = &payload->sides[index].strands;
        for (size_t at = 0; at < strands->all.count; at++) {
            struct vmt_strand strand = strands->all.at[at];
            vmt_pack_number(payload->pack, payload->first_lane[index] + strand.lane);
            vmt_pack_number(payload->pack, strand.os_thread);
            vmt_pack_text(payload->pack,
                          strand.thread == VMT_OTHER_THREADS ? "" : vmt_id(strand.thread).text);
            vmt_pack_number(payload->pack, strand.nest);
        }
    }
    for (size_t index = 0; index < payload->count; index++) {
        const struct vmt_strands *strands = &payload->sides[index].strands;
        vmt_pack_number(payload->pack, strands->nests.count);
        for (size_t at = 0; at < strands->nests.count; at++) {
            vmt_pack_number(payload->pack, strands->nests.at[at].outer);
            vmt_pack_name(payload->pack,
                          vmt_tree_text(&strands->profile->tree, strands->nests.at[at].name));
        }
    }
}

/* Those of the last side. */
static void write_lines(const struct payload *payload, bool with_text)
{
    const struct vmt_side *side = &payload->sides[payload->count - 1];
    const struct vmt_tree *own = &side->profile->tree;
    const uint32_t *shared = payload->shared_nodes[payload->count - 1];
    uint32_t *labels = vmt_allocate(own->labels.count, sizeof *labels);
    for (size_t node = 1; node < own->nodes.count; node++)
        if (shared[node])
            labels[own->nodes.at[node].label] = payload->tree.nodes.at[shared[node]].label;
    vmt_pack_line_tree(payload->pack, &side->lines, side->profile, labels, with_text);
    free(labels);
}

/* Returns whether any number of the column is above 0. It writes them only if asked to. */
static bool scan_column(const struct payload *payload, const struct vmt_series *const *of_side,
                        enum vmt_amount amount, enum column column, bool write)
{
    for (size_t side = 0; side < payload->count; side++) {
        const struct vmt_series *series = of_side[side];
        uint64_t end = 0;
        for (size_t at = 0; at < series->count; at++) {
            const struct vmt_row *row = vmt_series_at(series, at);
            const struct vmt_amount_row *amounts = (const struct vmt_amount_row *)row;
            if (at > 0 && vmt_series_at(series, at - 1)->lane != row->lane)
                end = 0;
            /* Rows that overlap are laid end to end. */
            const uint64_t numbers[COLUMNS] = {
                [STRAND] = payload->first_strand[side] + amounts->strand,
                [NODE] = amount == VMT_AMOUNT_LINES ? amounts->node
                                                    : payload->shared_nodes[side][amounts->node],
                [GAP] = row->start > end ? row->start - end : 0,
                [LENGTH] = row->length,
                [EXCESS] = amounts->value - row->length,
                [WAIT] = amounts->wait,
            };
            end += numbers[GAP];
            vmt_add(&end, row->length);
            if (write)
                vmt_pack_number(payload->pack, numbers[column]);
            else if (numbers[column] > 0)
                return true;
        }
    }
    return false;
}

static void write_rows(const struct payload *payload, const struct vmt_series *const *of_side,
                       enum vmt_amount amount)
{
    uint64_t step = 0;
    for (size_t side = 0; side < payload->count; side++)
        if (vmt_series_step(of_side[side]) > step)
            step = vmt_series_step(of_side[side]);
    vmt_pack_number(payload->pack, step);
    for (size_t side = 0; side < payload->count; side++) {
        const struct vmt_series *series = of_side[side];
        for (size_t lane = 0, at = 0; lane < payload->sides[side].strands.lanes.count; lane++) {
            size_t first = at;
            while (at < series->count && vmt_series_at(series, at)->lane == lane)
                at++;
            vmt_pack_number(payload->pack, at - first);
        }
    }
    for (int column = 0; column < COLUMNS; column++) {
        bool used = scan_column(payload, of_side, amount, column, false);
        vmt_pack_number(payload->pack, used);
        if (used)
            scan_column(payload, of_side, amount, column, true);
    }
}

static void write_happenings(struct payload *payload)
{
    size_t count = 0;
    for (size_t side = 0; side < payload->count; side++)
        for (int kind = 0; kind < VMT_HAPPENINGS; kind++)
            count += payload->sides[side].happenings[kind].count;
    vmt_pack_number(payload->pack, count);
    for (size_t index = 0; index < payload->count; index++) {
        const struct vmt_side *side = &payload->sides[index];
        for (int kind = 0; kind < VMT_HAPPENINGS; kind++)
            for (size_t at = 0; at < side->happenings[kind].count; at++) {
                const struct vmt_row *row = vmt_series_at(&side->happenings[kind], at);
                const struct vmt_happening_row *it = (const struct vmt_happening_row *)row;
                vmt_pack_number(payload->pack, (uint64_t)kind);
                vmt_pack_number(payload->pack, payload->first_strand[index] + row->lane);
                vmt_pack_number(payload->pack, row->start);
                vmt_pack_number(payload->pack, row->length);
                vmt_pack_number(payload->pack, it->count);
                vmt_pack_number(payload->pack, it->total - row->length);
                vmt_pack_number(payload->pack, share_happening(payload, index, kind, row));
                vmt_pack_name(payload->pack, vmt_tree_text(&side->profile->tree, it->name));
                vmt_pack_name(payload->pack, it->text ? it->text : "");
            }
    }
}

static void write_counters(const struct payload *payload)
{
    size_t count = 0;
    for (size_t side = 0; side < payload->count; side++)
        count += payload->sides[side].counters.count;
    vmt_pack_number(payload->pack, count);
    for (size_t index = 0; index < payload->count; index++) {
        const struct vmt_side *side = &payload->sides[index];
        for (size_t number = 0, at = 0; number < side->counters.count; number++) {
            struct vmt_side_counter counter = side->counters.at[number];
            size_t end = at;
            while (end < side->readings.count &&
                   vmt_series_at(&side->readings, end)->lane == number)
                end++;
            vmt_pack_name(payload->pack, vmt_tree_text(&side->profile->tree, counter.name));
            vmt_pack_number(payload->pack, payload->first_lane[index] + counter.lane);
            vmt_pack_number(payload->pack, end - at);
            for (; at < end; at++) {
                const struct vmt_row *row = vmt_series_at(&side->readings, at);
                const struct vmt_reading_row *reading = (const struct vmt_reading_row *)row;
                vmt_pack_number(payload->pack, row->start);
                vmt_pack_integer(payload->pack, reading->value);
                vmt_pack_integer(payload->pack, reading->low);
                vmt_pack_integer(payload->pack, reading->high);
            }
        }
    }
}

void vmt_write_payload(FILE *out, const struct vmt_side *sides, size_t count, enum vmt_value value,
                       bool with_source)
{
    struct payload payload = {.pack = vmt_pack_open(out), .sides = sides, .count = count};
    vmt_tree_init(&payload.tree);
    if (count == 2)
        payload.renamed = find_renamed(&sides[0].profile->tree, &sides[1].profile->tree);
    for (size_t side = 0; side < count; side++)
        share_side(&payload, side);

    vmt_tree_tell_apart(&payload.tree);
    write_head(&payload, value);
    write_tree(&payload);
    write_lanes(&payload);
    write_strands(&payload);
    write_lines(&payload, with_source);
    vmt_pack_number(payload.pack, VMT_AMOUNTS);
    for (int amount = 0; amount < VMT_AMOUNTS; amount++) {
        const struct vmt_side *last = &sides[count - 1];
        const struct vmt_series *totals[] = {&sides->totals[amount], &last->totals[amount]};
        const struct vmt_series *in_time[] = {&sides->amounts[amount], &last->amounts[amount]};
        write_rows(&payload, totals, amount);
        write_rows(&payload, in_time, amount);
    }
    write_happenings(&payload);
    write_counters(&payload);

    vmt_pack_close(payload.pack);
    for (size_t side = 0; side < count; side++)
        free(payload.shared_nodes[side]);
    free(payload.renamed);
    vmt_tree_clear(&payload.tree);
}
