/* All the turns of a whole lie in one context, so they come in order. */
#include "profile/wholes.h"

static void tell(const struct vmt_feed *feed, struct vmt_open_whole *open, bool partial)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    open->whole.partial |= partial;
    if (observer->whole && open->wanted)
        observer->whole(observer->data, &open->whole);
}

static bool take_waiting(struct vmt_lane *lane, uint64_t id, struct vmt_open_whole *taken)
{
    uint32_t number = vmt_map_get(&lane->waiting_numbers, id, 0);
    if (!number)
        return false;
    struct vmt_open_whole *hole = &lane->waiting.at[number - 1];
    *taken = *hole;
    *hole = lane->waiting.at[--lane->waiting.count];
    vmt_map_set(&lane->waiting_numbers, hole->next, 0, number);
    vmt_map_set(&lane->waiting_numbers, id, 0, 0);
    taken->next = 0;
    return true;
}

void vmt_whole_begin(struct vmt_feed *feed, struct vmt_lane *lane)
{
    const struct vmt_task *turn = &lane->tasks.at[lane->tasks.count - 1].task;
    struct vmt_open_whole *open = VMT_APPEND(lane->wholes);
    if (!take_waiting(lane, turn->id, open))
        *open = (struct vmt_open_whole){
            {.track = turn->track, .name = turn->name, .start = turn->start, .end = turn->start},
            .wanted = lane->wanted && vmt_feed_covers(feed, lane->time, lane->time)};
}

void vmt_whole_join(struct vmt_lane *lane, uint64_t first, uint64_t next)
{
    if (!lane->wholes.count)
        return;
    struct vmt_open_whole *open = &lane->wholes.at[lane->wholes.count - 1];
    open->whole.partial |=
        !open->whole.turns && first != lane->tasks.at[lane->tasks.count - 1].task.id;
    open->next = next;
}

void vmt_whole_end(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_task *turn)
{
    struct vmt_open_whole *open = &lane->wholes.at[--lane->wholes.count];
    open->whole.turns++;
    open->whole.end = turn->end;
    vmt_add(&open->whole.running, turn->end - turn->start);
    if (!open->next) {
        tell(feed, open, turn->unfinished);
        return;
    }
    vmt_whole_cancel(feed, lane, open->next);
    *VMT_APPEND(lane->waiting) = *open;
    vmt_map_set(&lane->waiting_numbers, open->next, 0, (uint32_t)lane->waiting.count);
}

void vmt_whole_cancel(struct vmt_feed *feed, struct vmt_lane *lane, uint64_t id)
{
    struct vmt_open_whole open;
    if (take_waiting(lane, id, &open))
        tell(feed, &open, true);
}

void vmt_abandon_wholes(struct vmt_feed *feed, struct vmt_lane *lane)
{
    while (lane->wholes.count)
        tell(feed, &lane->wholes.at[--lane->wholes.count], true);
    while (lane->waiting.count)
        vmt_whole_cancel(feed, lane, lane->waiting.at[0].next);
}
