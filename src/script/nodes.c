/* Joins the nodes that a script printed into paths. vmtap-scripts(7) describes the table. */
#include "script/script.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

enum { UNKNOWN = 0, EMPTY = 1 };

/* A table that has a cycle would take more. */
enum { MOST_STEPS = 1 << 20 };

static const char unknown[] = "[unknown]";
static const char cut[] = "[cut]";

struct node {
    int64_t key[2]; /* the tree and the number */
    int64_t parent;
    const struct node *above; /* the parent, if that is in the table */
    int64_t joined;
    bool is_joined;
    const char *label;
    UT_hash_handle hh;
};

struct vmt_script_nodes {
    struct node *all;
    struct node *table;
    bool has_trees; /* otherwise numbers are unique across them */
};

static struct node *find(const struct vmt_script_nodes *nodes, int64_t tree, int64_t number)
{
    int64_t key[2];
    struct node *node;
    memset(key, 0, sizeof key);
    key[0] = nodes->has_trees ? tree : 0;
    key[1] = number;
    HASH_FIND(hh, nodes->table, key, sizeof key, node);
    return node;
}

struct vmt_script_nodes *vmt_script_nodes_new(const struct vmt_script_results *results)
{
    struct vmt_script_nodes *nodes = vmt_allocate(1, sizeof *nodes);
    struct node *spare = nodes->all = vmt_allocate(results->entries.count + 1, sizeof *spare);
    for (size_t at = 0; at < results->entries.count; at++) {
        const struct vmt_script_entry *entry = &results->entries.at[at];
        bool is_label = !strcmp(entry->map, "label");
        bool is_parent = !strcmp(entry->map, "parent");
        if (!is_label && !is_parent && strcmp(entry->map, "joined") != 0)
            continue;
        const char *key = entry->key;
        const char *value = entry->value;
        nodes->has_trees = strchr(key, ',');
        int64_t tree = nodes->has_trees ? vmt_script_key_number(&key) : 0;
        int64_t number = vmt_script_key_number(&key);
        struct node *node = find(nodes, tree, number);
        if (!node) {
            node = spare++;
            *node = (struct node){.key = {tree, number}, .parent = EMPTY};
            HASH_ADD(hh, nodes->table, key, sizeof node->key, node);
        }
        if (is_label) {
            node->label = value;
        } else if (is_parent) {
            node->parent = vmt_script_key_number(&value);
        } else {
            node->joined = vmt_script_key_number(&value);
            node->is_joined = true;
        }
    }
    for (struct node *node = nodes->all; node < spare; node++)
        node->above = node->parent > EMPTY ? find(nodes, node->key[0], node->parent) : NULL;
    return nodes;
}

static const char *label_of(const struct node *node)
{
    return node->label && *node->label ? node->label : unknown;
}

void vmt_script_nodes_path(const struct vmt_script_nodes *nodes, int64_t tree, int64_t resumer,
                           int64_t node, struct vmt_script_path *path)
{
    VMT_ARRAY(int64_t) pending = {0};
    VMT_ARRAY(const char *) inward = {0};
    *VMT_APPEND(pending) = resumer;
    *VMT_APPEND(pending) = node;
    for (int steps = 0; pending.count > 0 && steps < MOST_STEPS; steps++) {
        int64_t number = pending.at[--pending.count];
        const struct node *found = number > EMPTY ? find(nodes, tree, number) : NULL;
        for (; found && !found->is_joined && found->above && steps < MOST_STEPS; steps++) {
            *VMT_APPEND(inward) = label_of(found);
            found = found->above;
        }
        if (found) {
            *VMT_APPEND(pending) = found->parent;
            if (found->is_joined)
                *VMT_APPEND(pending) = found->joined;
            else
                *VMT_APPEND(inward) = label_of(found);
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
            last = path->depth == VMT_SCRIPT_DEEPEST ? cut : label;
            path->frames[path->depth++] = last;
        }
    }
    free(pending.at);
    free(inward.at);
}

void vmt_script_nodes_free(struct vmt_script_nodes *nodes)
{
    HASH_CLEAR(hh, nodes->table);
    free(nodes->all);
    free(nodes);
}
