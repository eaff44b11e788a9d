/* A tree's values by function. Each is added up when it is asked for, as there may be millions. */
#ifndef VMT_PROFILE_FUNCTIONS_H
#define VMT_PROFILE_FUNCTIONS_H

#include "profile/tree.h"

/* `total` counts a stack once, however often the label is on it. */
struct vmt_function {
    uint32_t label;
    struct vmt_values self, total;
};

struct vmt_functions {
    const struct vmt_tree *tree;
    uint32_t *newest; /* for each label: a node, or 0 */
    struct vmt_use {
        uint32_t older; /* the next node with its label */
        uint32_t total; /* in `totals`, from 1, if it has children and is outermost */
        bool outermost; /* no node beneath it has its label */
    } * uses;
    VMT_ARRAY(struct vmt_values) totals;
};

/* The tree must not change until they are cleared. */
struct vmt_functions vmt_tree_functions(const struct vmt_tree *tree);
struct vmt_function vmt_function_of(const struct vmt_functions *functions, uint32_t label);
void vmt_functions_clear(struct vmt_functions *functions);

#endif
