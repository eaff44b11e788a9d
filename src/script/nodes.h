/* Joins the nodes that tracers printed into paths. vmtap-scripts(7) describes their table. */
#ifndef VMT_SCRIPT_NODES_H
#define VMT_SCRIPT_NODES_H

#include "script/results.h"

#include <vmtap/stack.h>

/* Labels, outermost first. They last as long as the nodes. */
struct vmt_script_path {
    const char *frames[VMTAP_STACK_CAPACITY + 1];
    size_t depth;
};

/* A stack, in the numbers of one of the tracers. */
struct vmt_script_stack {
    size_t tracer;
    int64_t tree, resumer, node;
    bool has_callers; /* so a node whose parent was not printed stands on [unknown] */
};

/* Labels that two functions share, in any of the results, are told apart. */
struct vmt_script_nodes *vmt_script_nodes_new(const struct vmt_script_results *results,
                                              size_t count);
void vmt_script_nodes_free(struct vmt_script_nodes *nodes);

bool vmt_script_nodes_have(const struct vmt_script_nodes *nodes, size_t tracer, int64_t node);
void vmt_script_nodes_path(const struct vmt_script_nodes *nodes, struct vmt_script_stack stack,
                           struct vmt_script_path *path);

/* `outer;inner`, escaped. With `context`, the tree is the first frame. */
void vmt_script_write_folded(FILE *out, const struct vmt_script_path *path, const int64_t *context);

#endif
