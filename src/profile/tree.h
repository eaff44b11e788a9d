/*
 * A call tree and its labels. A node is a whole stack.
 *
 * Nodes and labels are numbered densely in the order of their first use, so a parent's number is
 * below its children's. Node 0 is the root: no frame, with no values of its own. Label 0 is "".
 * A tree also has nodes whose totals are 0, which an output should leave out.
 */
#ifndef VMT_PROFILE_TREE_H
#define VMT_PROFILE_TREE_H

#include "profile/names.h"

enum vmt_value {
    VMT_TIME,     /* wall time, in nanoseconds */
    VMT_CPU,      /* the part of it that was spent on the CPU */
    VMT_WAIT,     /* and the rest */
    VMT_COMPILED, /* the part of the time that a JIT's code ran, where the engine tells */
    VMT_SAMPLES,
    VMT_CALLS,
    VMT_BYTES, /* allocated */
    VMT_OBJECTS,
    VMT_LIVE_BYTES, /* allocated in the filter's window, and not freed when the recording ends */
    VMT_LIVE_OBJECTS,
    VMT_VALUES,
};

struct vmt_values {
    uint64_t of[VMT_VALUES];
};

/* What each traced call touches lies together, from `parent` on. */
struct vmt_node {
    uint32_t label;
    uint32_t child, sibling; /* the newest child and the next older sibling, or 0 */
    uint32_t depth;          /* at most VMT_MAX_DEPTH */
    bool focused;            /* the stack holds the tree's `focus` */
    uint32_t parent;
    struct vmt_recent {
        uint32_t label, node;
    } recent[2]; /* the children that were last looked up */
    struct vmt_values self;
};

/* `nodes.at` moves as the tree grows. A label's text stays valid, but may be replaced. */
struct vmt_tree {
    VMT_ARRAY(struct vmt_node) nodes;
    VMT_ARRAY(struct vmt_text) labels;
    const char *focus;               /* a function, as for vmt_text_matches(); NULL for all */
    VMT_ARRAY(uint32_t) first_nodes; /* of each label, or 0 */
    struct vmt_map children;         /* the other nodes, by parent and label */
    struct vmt_interner keys;        /* of the labels, each after a byte for its kind */
    struct vmt_namesakes namesakes;
};

void vmt_tree_init(struct vmt_tree *tree);
void vmt_tree_clear(struct vmt_tree *tree);

/* Each finds or adds one. `text` may be a key. A node at the greatest depth is its own child. */
uint32_t vmt_tree_label(struct vmt_tree *tree, enum vmt_kind kind, const char *text, size_t length);
uint32_t vmt_tree_child(struct vmt_tree *tree, uint32_t parent, uint32_t label);
/* After a reader has added to `keys`. */
void vmt_tree_learn_labels(struct vmt_tree *tree);
/* The stack of one frame such as [unknown]. */
uint32_t vmt_tree_gap(struct vmt_tree *tree, const char *text);

static inline const char *vmt_tree_text(const struct vmt_tree *tree, uint32_t label)
{
    return tree->labels.at[label].text;
}

static inline struct vmt_place vmt_tree_place(const struct vmt_tree *tree, uint32_t label)
{
    return vmt_text_place(&tree->labels.at[label]);
}

static inline bool vmt_tree_matches(const struct vmt_tree *tree, uint32_t label,
                                    const char *pattern)
{
    return vmt_text_matches(&tree->labels.at[label], pattern);
}

/* Replaces the texts that two functions share. A profile does this at the end of each file. */
void vmt_tree_tell_apart(struct vmt_tree *tree);

/* Fills `path` with the nodes from the outermost frame to `node`, and returns how many. */
uint32_t vmt_tree_path(const struct vmt_tree *tree, uint32_t node, uint32_t path[VMT_MAX_DEPTH]);

struct vmt_values vmt_tree_sum(const struct vmt_tree *tree);

/* For each node, its own values and all those beneath it. Free the array. */
struct vmt_values *vmt_tree_totals(const struct vmt_tree *tree);

static inline int vmt_compare(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

/* Sums stop at the largest number, so that a file's numbers cannot wrap them round. */
static inline void vmt_add(uint64_t *sum, uint64_t more)
{
    *sum = *sum + more < more ? UINT64_MAX : *sum + more;
}

static inline void vmt_values_add(struct vmt_values *sum, const struct vmt_values *more)
{
    for (int value = 0; value < VMT_VALUES; value++)
        vmt_add(&sum->of[value], more->of[value]);
}

#endif
