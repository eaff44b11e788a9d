#include "serve/tally.h"

#include "format/label.h"

#define NO_ROOM UINT32_MAX

void vmt_tally_init(struct vmt_tally *tally, uint64_t interval)
{
    *tally = (struct vmt_tally){.profile = vmt_profile_new()};
    VMT_APPEND(tally->profile->processes)->interval = interval;
}

void vmt_tally_clear(struct vmt_tally *tally)
{
    vmt_profile_free(tally->profile);
    vmt_pprof_sums_clear(&tally->sums);
    free(tally->labels.slots);
}

static uint32_t label_of(struct vmt_tally *tally, const struct vmt_tallied_stack *stack,
                         uint32_t theirs)
{
    struct vmt_tree *tree = &tally->profile->tree;
    uint32_t ours = vmt_map_get(&tally->labels, stack->recording, theirs);
    if (ours || !theirs)
        return ours;
    if (tree->labels.count >= VMT_TALLY_LIMIT)
        return NO_ROOM;
    /* It only saves look-ups, and processes come and go without end. */
    if (tally->labels.count >= VMT_TALLY_LIMIT) {
        free(tally->labels.slots);
        tally->labels = (struct vmt_map){0};
    }
    struct vmt_text text = vmt_reader_label(stack->reader, theirs);
    ours = vmt_tree_label(tree, text.kind, text.key, text.key_length);
    vmt_map_set(&tally->labels, stack->recording, theirs, ours);
    return ours;
}

static uint32_t node_of(struct vmt_tally *tally, const struct vmt_tallied_stack *stack)
{
    struct vmt_tree *tree = &tally->profile->tree;
    uint32_t node = stack->depth ? 0 : vmt_tree_gap(tree, "[engine]");
    for (size_t at = 0; at < stack->depth && node != NO_ROOM; at++) {
        uint32_t label = label_of(tally, stack, stack->labels[at]);
        if (label == NO_ROOM)
            return NO_ROOM;
        node = tree->nodes.count < VMT_TALLY_LIMIT ? vmt_tree_child(tree, node, label) : NO_ROOM;
    }
    return node;
}

uint32_t vmt_tally_find(struct vmt_tally *tally, const struct vmt_tallied_stack *stack)
{
    uint32_t node = node_of(tally, stack);
    uint32_t context = label_of(tally, stack, stack->context);
    uint32_t kind = label_of(tally, stack, stack->kind);
    if (node != NO_ROOM && context != NO_ROOM && kind != NO_ROOM &&
        tally->sums.samples.count < VMT_TALLY_LIMIT)
        return vmt_pprof_sample(&tally->sums, node, context, 0, kind);
    tally->profile->processes.at[0].cut_stacks++;
    return vmt_pprof_sample(&tally->sums, vmt_tree_gap(&tally->profile->tree, vmt_cut.text), 0, 0,
                            0);
}
