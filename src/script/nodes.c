#include "script/nodes.h"

#include "base/text.h"
#include "profile/tree.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { UNKNOWN = 0, EMPTY = 1 };

/* A table that has a cycle would take more. */
enum { MOST_STEPS = 1 << 20 };

static const char unknown[] = "[unknown]";
static const char cut[] = "[cut]";

struct node {
    int64_t parent, joined;
    bool has_parent, is_joined;
    const char *text, *path, *column;
    uint32_t label;
};

struct vmt_script_nodes {
    VMT_ARRAY(struct node) all;
    struct vmt_map trees;   /* by tree and tracer, from 1 */
    struct vmt_map numbers; /* by node and tree, from 1 */
    bool has_trees;         /* otherwise numbers are unique across a tracer's trees */
    struct vmt_tree names;
};

static const struct node *find(const struct vmt_script_nodes *nodes, uint32_t tree, int64_t number)
{
    uint32_t found = vmt_map_get(&nodes->numbers, (uint64_t)number, tree);
    return found ? &nodes->all.at[found - 1] : NULL;
}

static struct node *add(struct vmt_script_nodes *nodes, uint32_t tracer, const char *key)
{
    nodes->has_trees = strchr(key, ',');
    uint64_t id = nodes->has_trees ? (uint64_t)vmt_script_key_number(&key) : 0;
    uint32_t tree = vmt_map_number(&nodes->trees, id, tracer) + 1;
    uint32_t at = vmt_map_number(&nodes->numbers, (uint64_t)vmt_script_key_number(&key), tree);
    if (at == nodes->all.count)
        *VMT_APPEND(nodes->all) = (struct node){.parent = EMPTY};
    return &nodes->all.at[at];
}

static void read_entry(struct vmt_script_nodes *nodes, const struct vmt_script_results *results,
                       uint32_t tracer, const struct vmt_script_entry *entry)
{
    const char *value = entry->value;
    size_t length = strlen(entry->map);
    if (vmt_script_results_is(results, entry->map, length, "label")) {
        add(nodes, tracer, entry->key)->text = value;
    } else if (vmt_script_results_is(results, entry->map, length, "path")) {
        add(nodes, tracer, entry->key)->path = value;
    } else if (vmt_script_results_is(results, entry->map, length, "column")) {
        add(nodes, tracer, entry->key)->column = value;
    } else if (vmt_script_results_is(results, entry->map, length, "parent")) {
        struct node *node = add(nodes, tracer, entry->key);
        node->parent = vmt_script_key_number(&value);
        node->has_parent = true;
    } else if (vmt_script_results_is(results, entry->map, length, "joined")) {
        struct node *node = add(nodes, tracer, entry->key);
        node->joined = vmt_script_key_number(&value);
        node->is_joined = true;
    }
}

/* As a recording has it; see <vmtap/label.h>. */
static uint32_t make_label(struct vmt_tree *names, const struct node *node)
{
    const char *text = node->text ? node->text : "";
    if (!node->path)
        return vmt_tree_label(names, VMT_KIND_FUNCTION, text, strlen(text));
    char *key = vmt_format("%s %s:%s", text, node->column ? node->column : "0", node->path);
    size_t size = strlen(key) + 1;
    key[strlen(text)] = '\0';
    uint32_t label = vmt_tree_label(names, VMT_KIND_FUNCTION, key, size);
    free(key);
    return label;
}

struct vmt_script_nodes *vmt_script_nodes_new(const struct vmt_script_results *results,
                                              size_t count)
{
    struct vmt_script_nodes *nodes = vmt_allocate(1, sizeof *nodes);
    for (uint32_t tracer = 0; tracer < count; tracer++)
        for (size_t at = 0; at < results[tracer].entries.count; at++)
            if (results[tracer].entries.at[at].key)
                read_entry(nodes, &results[tracer], tracer, &results[tracer].entries.at[at]);
    vmt_tree_init(&nodes->names);
    for (size_t at = 0; at < nodes->all.count; at++)
        nodes->all.at[at].label = make_label(&nodes->names, &nodes->all.at[at]);
    vmt_tree_tell_apart(&nodes->names);
    return nodes;
}

void vmt_script_nodes_free(struct vmt_script_nodes *nodes)
{
    vmt_tree_clear(&nodes->names);
    free(nodes->trees.slots);
    free(nodes->numbers.slots);
    free(nodes->all.at);
    free(nodes);
}

static uint32_t find_tree(const struct vmt_script_nodes *nodes, size_t tracer, int64_t tree)
{
    return vmt_map_get(&nodes->trees, nodes->has_trees ? (uint64_t)tree : 0, (uint32_t)tracer);
}

bool vmt_script_nodes_have(const struct vmt_script_nodes *nodes, size_t tracer, int64_t node)
{
    int64_t uncut = node < UNKNOWN && node != INT64_MIN ? -node : node;
    return uncut == UNKNOWN || uncut == EMPTY || find(nodes, find_tree(nodes, tracer, 0), uncut);
}

void vmt_script_nodes_path(const struct vmt_script_nodes *nodes, struct vmt_script_stack stack,
                           struct vmt_script_path *path)
{
    uint32_t tree = find_tree(nodes, stack.tracer, stack.tree);
    VMT_ARRAY(int64_t) pending = {0};
    VMT_ARRAY(const char *) inward = {0};
    *VMT_APPEND(pending) = stack.resumer;
    *VMT_APPEND(pending) = stack.node;
    for (int steps = 0; pending.count > 0 && steps < MOST_STEPS; steps++) {
        int64_t number = pending.at[--pending.count];
        const struct node *found = number > EMPTY ? find(nodes, tree, number) : NULL;
        if (found) {
            const char *text = vmt_tree_text(&nodes->names, found->label);
            *VMT_APPEND(pending) =
                found->has_parent || !stack.has_callers ? found->parent : UNKNOWN;
            if (found->is_joined)
                *VMT_APPEND(pending) = found->joined;
            else
                *VMT_APPEND(inward) = *text ? text : unknown;
        } else if (number < UNKNOWN && number != INT64_MIN) {
            *VMT_APPEND(inward) = cut;
            *VMT_APPEND(pending) = -number;
        } else if (number != EMPTY) {
            *VMT_APPEND(inward) = unknown;
        }
    }
    const char *last = NULL;
    for (path->depth = 0; inward.count > 0 && last != cut;) {
        const char *label = inward.at[--inward.count];
        if (label != unknown || last != unknown) {
            last = path->depth == VMTAP_STACK_CAPACITY ? cut : label;
            path->frames[path->depth++] = last;
        }
    }
    free(pending.at);
    free(inward.at);
}

void vmt_script_write_folded(FILE *out, const struct vmt_script_path *path, const int64_t *context)
{
    if (context)
        fprintf(out, "[context 0x%" PRIx64 "];", (uint64_t)*context);
    if (path->depth == 0)
        fputs("[no function]", out);
    for (size_t at = 0; at < path->depth; at++) {
        if (at > 0)
            fputc(';', out);
        vmt_write_text(out, VMT_AS_FOLDED, path->frames[at]);
    }
}
