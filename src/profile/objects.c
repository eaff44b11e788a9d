/*
 * Allocations, and which of them are still live. An address means something only in its lane.
 *
 * The filter chooses allocations, never frees: an object of the window is followed to the end of
 * the recording, so that what later collections free does not look like a leak.
 */
#include "profile/subjects.h"

#include <stdlib.h>

struct vmt_object {
    uint64_t address;
    struct vmt_allocation allocation;
};

static void drop(struct vmt_lane *lane, uint64_t address)
{
    uint32_t number = vmt_map_get(&lane->addresses, address, 0);
    if (!number)
        return;
    struct vmt_object *hole = &lane->objects.at[number - 1];
    *hole = lane->objects.at[--lane->objects.count];
    vmt_map_set(&lane->addresses, hole->address, 0, number);
    vmt_map_set(&lane->addresses, address, 0, 0);
}

static void keep(struct vmt_lane *lane, uint64_t address, struct vmt_allocation allocation)
{
    *VMT_APPEND(lane->objects) = (struct vmt_object){address, allocation};
    vmt_map_set(&lane->addresses, address, 0, (uint32_t)lane->objects.count);
}

static void allocate(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_record *record)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    uint64_t bytes = record->as.object.bytes;
    uint64_t weight = record->as.object.weight > bytes ? record->as.object.weight : bytes;
    struct vmt_allocation allocation = {
        .track = lane->track,
        .node = vmt_lane_node(lane),
        .kind = vmt_feed_label(feed, record->as.object.kind),
        .time = vmt_told_time(lane->time),
        .bytes = weight,
        .objects = weight > bytes && bytes ? weight / bytes + (weight % bytes > bytes / 2) : 1,
        .thread = lane->thread,
        .task = lane->task};
    drop(lane, record->as.object.address);
    if (!vmt_feed_covers(feed, lane->time, lane->time) || !vmt_lane_wanted(feed, lane))
        return;
    struct vmt_values *self = &feed->profile->tree.nodes.at[allocation.node].self;
    vmt_add(&self->of[VMT_BYTES], allocation.bytes);
    vmt_add(&self->of[VMT_OBJECTS], allocation.objects);
    keep(lane, record->as.object.address, allocation);
    if (observer->allocation)
        observer->allocation(observer->data, &allocation);
}

static void move(struct vmt_lane *lane, uint64_t from, uint64_t to)
{
    uint32_t number = vmt_map_get(&lane->addresses, from, 0);
    if (!number)
        return;
    struct vmt_allocation allocation = lane->objects.at[number - 1].allocation;
    drop(lane, from);
    drop(lane, to);
    keep(lane, to, allocation);
}

void vmt_feed_object(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_record *record)
{
    feed->process->allocations += record->type == VMT_ALLOC;
    if (record->type == VMT_ALLOC)
        allocate(feed, lane, record);
    else if (record->type == VMT_FREE)
        drop(lane, record->as.object.address);
    else
        move(lane, record->as.move.from, record->as.move.to);
}

void vmt_end_objects(struct vmt_feed *feed, struct vmt_lane *lane)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    for (size_t at = 0; at < lane->objects.count; at++) {
        const struct vmt_allocation *allocation = &lane->objects.at[at].allocation;
        struct vmt_values *self = &feed->profile->tree.nodes.at[allocation->node].self;
        vmt_add(&self->of[VMT_LIVE_BYTES], allocation->bytes);
        vmt_add(&self->of[VMT_LIVE_OBJECTS], allocation->objects);
        if (observer->live)
            observer->live(observer->data, allocation);
    }
    free(lane->objects.at);
    free(lane->addresses.slots);
}
