/* The stacks of a `--lines` recording as a tree of places, and the source around those places. */
#ifndef VMT_OUTPUT_PAGE_LINES_H
#define VMT_OUTPUT_PAGE_LINES_H

#include "output/page/pack.h"
#include "output/source.h"

struct vmt_line_node {
    uint32_t parent, place;
};

/* Empty when zeroed. Node N is `nodes.at[N - 1]`, and 0 is the root. */
struct vmt_line_tree {
    /* Label 0 stands for a collection or a compile, whose time is no line's own. */
    VMT_ARRAY(struct vmt_line) places;
    VMT_ARRAY(struct vmt_line_node) nodes;
    VMT_ARRAY(struct vmt_source_place) sources; /* by label */
    struct vmt_map place_numbers, node_numbers;
};

uint32_t vmt_line_tree_node(struct vmt_line_tree *tree, const struct vmt_lines *lines);
void vmt_line_tree_source(struct vmt_line_tree *tree, uint32_t label, const char *path);
void vmt_line_tree_clear(struct vmt_line_tree *tree);

/* `labels` turns the profile's labels into the page's. Source files are read only `with_text`. */
void vmt_pack_line_tree(struct vmt_pack *pack, const struct vmt_line_tree *tree,
                        const struct vmt_profile *profile, const uint32_t *labels, bool with_text);

#endif
