#include "profile/tree.h"

#include <stdlib.h>
#include <string.h>

void vmt_tree_init(struct vmt_tree *tree)
{
    *tree = (struct vmt_tree){0};
    VMT_APPEND(tree->nodes)->focused = true;
    vmt_tree_label(tree, VMT_KIND_TEXT, "", 0);
}

void vmt_tree_clear(struct vmt_tree *tree)
{
    free(tree->labels.at);
    free(tree->nodes.at);
    free(tree->first_nodes.at);
    free(tree->children.slots);
    vmt_interner_clear(&tree->keys);
    vmt_namesakes_clear(&tree->namesakes);
    *tree = (struct vmt_tree){0};
}

uint32_t vmt_tree_label(struct vmt_tree *tree, enum vmt_kind kind, const char *text, size_t length)
{
    char *key = vmt_allocate(length + 1, 1);
    key[0] = (char)kind;
    memcpy(key + 1, text, length);
    uint32_t label = vmt_intern(&tree->keys, key, length + 1);
    free(key);
    vmt_tree_learn_labels(tree);
    return label;
}

void vmt_tree_learn_labels(struct vmt_tree *tree)
{
    for (uint32_t label = (uint32_t)tree->labels.count; label < tree->keys.texts.count; label++)
        *VMT_APPEND(tree->labels) = vmt_interned_label(&tree->keys, label);
}

void vmt_tree_tell_apart(struct vmt_tree *tree)
{
    vmt_tell_apart(&tree->namesakes, tree->labels.at, tree->labels.count);
}

static uint32_t add_child(struct vmt_tree *tree, uint32_t parent, uint32_t label)
{
    if (tree->nodes.count == UINT32_MAX)
        vmt_out_of_memory();
    uint32_t number = (uint32_t)tree->nodes.count;
    struct vmt_node *node = VMT_APPEND(tree->nodes);
    struct vmt_node *above = &tree->nodes.at[parent];
    node->parent = parent;
    node->label = label;
    node->sibling = above->child;
    node->depth = above->depth + 1;
    node->focused =
        !tree->focus || (parent && above->focused) || vmt_tree_matches(tree, label, tree->focus);
    above->child = number;
    if (tree->first_nodes.at[label])
        vmt_map_set(&tree->children, parent, label, number);
    else
        tree->first_nodes.at[label] = number;
    return number;
}

__attribute__((noinline)) static uint32_t look_up(struct vmt_tree *tree, uint32_t parent,
                                                  uint32_t label)
{
    if (tree->nodes.at[parent].depth == VMT_MAX_DEPTH)
        return parent;
    if (label >= tree->first_nodes.count)
        VMT_EXTEND(tree->first_nodes, label + 1);
    uint32_t child = tree->first_nodes.at[label];
    if (child && tree->nodes.at[child].parent != parent)
        child = vmt_map_get(&tree->children, parent, label);
    if (!child)
        child = add_child(tree, parent, label);
    struct vmt_recent *recent = tree->nodes.at[parent].recent;
    recent[1] = recent[0];
    recent[0] = (struct vmt_recent){label, child};
    return child;
}

uint32_t vmt_tree_child(struct vmt_tree *tree, uint32_t parent, uint32_t label)
{
    const struct vmt_recent *recent = tree->nodes.at[parent].recent;
    recent += recent->label != label;
    return recent->label == label && recent->node ? recent->node : look_up(tree, parent, label);
}

uint32_t vmt_tree_gap(struct vmt_tree *tree, const char *text)
{
    return vmt_tree_child(tree, 0, vmt_tree_label(tree, VMT_KIND_GAP, text, strlen(text)));
}

uint32_t vmt_tree_path(const struct vmt_tree *tree, uint32_t node, uint32_t path[VMT_MAX_DEPTH])
{
    uint32_t depth = tree->nodes.at[node].depth;
    for (uint32_t at = depth; at > 0; node = tree->nodes.at[node].parent)
        path[--at] = node;
    return depth;
}

struct vmt_values vmt_tree_sum(const struct vmt_tree *tree)
{
    struct vmt_values sum = {0};
    for (size_t node = 0; node < tree->nodes.count; node++)
        vmt_values_add(&sum, &tree->nodes.at[node].self);
    return sum;
}

struct vmt_values *vmt_tree_totals(const struct vmt_tree *tree)
{
    struct vmt_values *totals = vmt_allocate(tree->nodes.count, sizeof *totals);
    for (size_t node = tree->nodes.count - 1; node > 0; node--) {
        vmt_values_add(&totals[node], &tree->nodes.at[node].self);
        vmt_values_add(&totals[tree->nodes.at[node].parent], &totals[node]);
    }
    return totals;
}
