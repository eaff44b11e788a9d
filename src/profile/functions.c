#include "profile/functions.h"

#include <stdlib.h>

struct walk {
    struct vmt_functions functions;
    uint16_t *on_stack;      /* for each label */
    struct vmt_values *sums; /* for each depth: of the open node, and of its closed children */
};

static void open_node(struct walk *walk, uint32_t number)
{
    struct vmt_functions *functions = &walk->functions;
    const struct vmt_node *node = &functions->tree->nodes.at[number];
    functions->uses[number] = (struct vmt_use){.older = functions->newest[node->label],
                                               .outermost = walk->on_stack[node->label]++ == 0};
    functions->newest[node->label] = number;
    walk->sums[node->depth] = node->self;
}

static void close_node(struct walk *walk, uint32_t number)
{
    struct vmt_functions *functions = &walk->functions;
    const struct vmt_node *node = &functions->tree->nodes.at[number];
    walk->on_stack[node->label]--;
    vmt_values_add(&walk->sums[node->depth - 1], &walk->sums[node->depth]);
    if (node->child && functions->uses[number].outermost) {
        *VMT_APPEND(functions->totals) = walk->sums[node->depth];
        functions->uses[number].total = (uint32_t)functions->totals.count;
    }
}

struct vmt_functions vmt_tree_functions(const struct vmt_tree *tree)
{
    const struct vmt_node *nodes = tree->nodes.at;
    struct walk walk = {{tree, vmt_allocate(tree->labels.count, sizeof(uint32_t)),
                         .uses = vmt_allocate(tree->nodes.count, sizeof(struct vmt_use))},
                        vmt_allocate(tree->labels.count, sizeof *walk.on_stack),
                        vmt_allocate(VMT_MAX_DEPTH + 1, sizeof *walk.sums)};
    for (uint32_t node = nodes[0].child; node;) {
        open_node(&walk, node);
        if (nodes[node].child) {
            node = nodes[node].child;
            continue;
        }
        for (; node && !nodes[node].sibling; node = nodes[node].parent)
            close_node(&walk, node);
        if (node)
            close_node(&walk, node);
        node = nodes[node].sibling;
    }
    free(walk.on_stack);
    free(walk.sums);
    return walk.functions;
}

struct vmt_function vmt_function_of(const struct vmt_functions *functions, uint32_t label)
{
    struct vmt_function function = {.label = label};
    for (uint32_t node = functions->newest[label]; node; node = functions->uses[node].older) {
        const struct vmt_use *use = &functions->uses[node];
        const struct vmt_values *self = &functions->tree->nodes.at[node].self;
        vmt_values_add(&function.self, self);
        if (use->outermost)
            vmt_values_add(&function.total,
                           use->total ? &functions->totals.at[use->total - 1] : self);
    }
    return function;
}

void vmt_functions_clear(struct vmt_functions *functions)
{
    free(functions->newest);
    free(functions->uses);
    free(functions->totals.at);
}
