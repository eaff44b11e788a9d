#include "output/page/lines.h"

/* So many lines on either side of a sampled one go into the page. */
enum { NEARBY = 3 };

static uint32_t child(struct vmt_line_tree *tree, uint32_t parent, struct vmt_line line)
{
    uint32_t place = vmt_map_number(&tree->place_numbers, line.number, line.label);
    if (place == tree->places.count)
        *VMT_APPEND(tree->places) = line;
    uint32_t node = vmt_map_number(&tree->node_numbers, parent, place);
    if (node == tree->nodes.count)
        *VMT_APPEND(tree->nodes) = (struct vmt_line_node){parent, place};
    return node + 1;
}

uint32_t vmt_line_tree_node(struct vmt_line_tree *tree, const struct vmt_lines *lines)
{
    uint32_t node = 0;
    for (size_t at = 0; at < lines->count; at++)
        node = child(tree, node, lines->at[at]);
    return lines->innermost ? node : child(tree, node, (struct vmt_line){0});
}

void vmt_line_tree_source(struct vmt_line_tree *tree, uint32_t label, const char *path)
{
    VMT_EXTEND(tree->sources, label + 1);
    vmt_source_place_add(&tree->sources.at[label], path);
}

void vmt_line_tree_clear(struct vmt_line_tree *tree)
{
    for (size_t label = 0; label < tree->sources.count; label++)
        free(tree->sources.at[label].path);
    free(tree->sources.at);
    free(tree->places.at);
    free(tree->nodes.at);
    free(tree->place_numbers.slots);
    free(tree->node_numbers.slots);
}

static int by_label_and_number(const void *left, const void *right)
{
    const struct vmt_line *one = left, *other = right;
    int order = vmt_compare(one->label, other->label);
    return order ? order : vmt_compare(one->number, other->number);
}

/* Each line of text comes after its number, and 0 ends them. */
static void pack_text(struct vmt_pack *pack, struct vmt_source_text *source, uint32_t first,
                      uint32_t last)
{
    first = first > source->number ? first : source->number + 1;
    for (uint32_t number = first; source->file && number && number <= last; number++) {
        const char *text = vmt_source_line(source, number);
        if (source->number != number)
            return;
        vmt_pack_number(pack, number);
        vmt_pack_name(pack, text);
    }
}

static void pack_source(struct vmt_pack *pack, const struct vmt_line_tree *tree,
                        const struct vmt_profile *profile, const struct vmt_line *line,
                        const struct vmt_line *end, bool with_text)
{
    struct vmt_source_place place = {0};
    struct vmt_source_text source = {0};
    if (line->label < tree->sources.count)
        place = tree->sources.at[line->label];
    const char *remark = with_text ? vmt_source_open(&source, &place, profile) : NULL;
    uint32_t head = vmt_tree_place(&profile->tree, line->label).line;
    vmt_pack_name(pack, place.path ? place.path : "");
    vmt_pack_name(pack, remark ? remark : "");
    pack_text(pack, &source, head, head);
    for (; line < end; line++)
        if (line->number)
            pack_text(pack, &source, line->number > NEARBY ? line->number - NEARBY : 1,
                      line->number + NEARBY);
    vmt_pack_number(pack, 0);
    if (source.file)
        fclose(source.file);
}

void vmt_pack_line_tree(struct vmt_pack *pack, const struct vmt_line_tree *tree,
                        const struct vmt_profile *profile, const uint32_t *labels, bool with_text)
{
    size_t count = tree->places.count;
    struct vmt_line *sorted = vmt_allocate(count + 1, sizeof *sorted);
    vmt_pack_number(pack, count);
    for (size_t at = 0; at < count; at++) {
        sorted[at] = tree->places.at[at];
        vmt_pack_number(pack, labels[sorted[at].label]);
        vmt_pack_number(pack, sorted[at].number);
    }
    vmt_pack_number(pack, tree->nodes.count + 1);
    for (size_t at = 0; at < tree->nodes.count; at++) {
        vmt_pack_number(pack, at + 1 - tree->nodes.at[at].parent);
        vmt_pack_number(pack, tree->nodes.at[at].place);
    }
    qsort(sorted, count, sizeof *sorted, by_label_and_number);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].label == sorted[first].label)
            end++;
        if (labels[sorted[first].label]) {
            vmt_pack_number(pack, labels[sorted[first].label]);
            pack_source(pack, tree, profile, sorted + first, sorted + end, with_text);
        }
    }
    vmt_pack_number(pack, 0);
    free(sorted);
}
