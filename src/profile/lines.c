/* The lines of a sample, and the sources of functions. */
#include "format/wire.h"
#include "profile/subjects.h"

static enum vmt_kind kind_of(const struct vmt_tree *tree, uint32_t node)
{
    return tree->labels.at[tree->nodes.at[node].label].kind;
}

static void tell_lines(const struct vmt_feed *feed, const struct vmt_lane *lane,
                       const struct vmt_record *record)
{
    const struct vmt_tree *tree = &feed->profile->tree;
    const uint8_t *next = (const uint8_t *)record->text, *end = next + record->count;
    uint32_t path[VMT_MAX_DEPTH];
    struct vmt_line frames[VMT_MAX_DEPTH];
    uint64_t weight = record->as.sample.weight, time = vmt_told_time(lane->time);
    struct vmt_lines lines = {
        .span = {.track = lane->track,
                 .node = vmt_lane_node(lane),
                 .start = time,
                 .end = time,
                 .weight = weight,
                 .wait = record->as.sample.wait < weight ? record->as.sample.wait : weight,
                 .thread = lane->thread,
                 .sample = true,
                 .task = lane->task},
        .at = frames};
    uint32_t depth = vmt_tree_path(tree, lines.span.node, path);
    for (uint32_t at = 0; at < depth; at++) {
        enum vmt_kind kind = kind_of(tree, path[at]);
        uint64_t number = 0;
        if (kind != VMT_KIND_NATIVE)
            lines.innermost = kind == VMT_KIND_FUNCTION;
        if (kind != VMT_KIND_FUNCTION)
            continue;
        next = next ? vmt_get_varint(next, end, &number) : NULL;
        frames[lines.count++] = (struct vmt_line){tree->nodes.at[path[at]].label,
                                                  number <= INT32_MAX ? (uint32_t)number : 0};
    }
    feed->profile->observer.lines(feed->profile->observer.data, &lines);
}

void vmt_feed_lines(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_record *record)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    if (record->type == VMT_SOURCE && observer->source) {
        struct vmt_text name = vmt_reader_label(feed->reader, record->as.source.function.label);
        uint32_t label =
            vmt_tree_label(&feed->profile->tree, VMT_KIND_FUNCTION, name.key, name.key_length);
        observer->source(observer->data, label,
                         vmt_reader_label(feed->reader, record->as.source.path.label).text);
    } else if (record->type == VMT_LINES && observer->lines && vmt_lane_wanted(feed, lane) &&
               vmt_feed_covers(feed, lane->time, lane->time)) {
        tell_lines(feed, lane, record);
    }
}
