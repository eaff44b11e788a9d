/* Pauses, phases, compiles, marks and counters. An end whose beginning was not seen is ignored. */
#include "profile/subjects.h"

#include <stdlib.h>
#include <string.h>

static void begin_pause(struct vmt_feed *feed, struct vmt_lane *lane,
                        const struct vmt_record *record)
{
    if (lane->pause_depth++) {
        lane->pause.zone = lane->pause.zone == record->as.gc.zone ? lane->pause.zone : 0;
        return;
    }
    lane->pause_start = lane->time;
    lane->pause_wanted = vmt_lane_wanted(feed, lane);
    lane->pause = (struct vmt_pause){.track = lane->track,
                                     .node = vmt_lane_node(lane),
                                     .reason = vmt_feed_label(feed, record->as.gc.reason),
                                     .start = vmt_told_time(lane->time),
                                     .zone = record->as.gc.zone,
                                     .heap_before = record->as.gc.heap_bytes,
                                     .heap_after = record->as.gc.heap_bytes,
                                     .thread = lane->thread,
                                     .task = lane->task};
}

static void end_pause(struct vmt_feed *feed, struct vmt_lane *lane)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    lane->pause.end = vmt_told_time(lane->time);
    if (observer->pause && lane->pause_wanted &&
        vmt_feed_covers(feed, lane->pause_start, lane->time))
        observer->pause(observer->data, &lane->pause);
}

static void end_phase(struct vmt_feed *feed, struct vmt_lane *lane, size_t at)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    struct vmt_open_phase *open = &lane->phases.at[at];
    int64_t end = lane->time > open->start ? lane->time : open->start;
    open->phase.end = vmt_told_time(end);
    if (observer->phase && open->wanted && vmt_feed_covers(feed, open->start, end))
        observer->phase(observer->data, &open->phase);
    memmove(open, open + 1, (--lane->phases.count - at) * sizeof *open);
}

static void take_phase(struct vmt_feed *feed, struct vmt_lane *lane,
                       const struct vmt_record *record)
{
    const struct vmt_profile *profile = feed->profile;
    struct vmt_phase phase = {.track = lane->track,
                              .name = vmt_feed_label(feed, record->as.phase.name),
                              .start = vmt_told_time(lane->time),
                              .zone = record->as.phase.zone,
                              .background =
                                  record->as.phase.background || lane->context == VMT_NO_CONTEXT};
    bool wanted = phase.background
                      ? vmt_feed_side_track(feed, lane, record->as.phase.stream, &phase.track) &&
                            !profile->filter.by_thread && !profile->filter.function &&
                            !profile->filter.task
                      : vmt_lane_wanted(feed, lane);
    if (record->type == VMT_PHASE_BEGIN) {
        if (lane->phases.count < VMT_MAX_OPEN)
            *VMT_APPEND(lane->phases) = (struct vmt_open_phase){phase, lane->time, wanted};
        return;
    }
    for (size_t at = lane->phases.count; at-- > 0;) {
        const struct vmt_phase *open = &lane->phases.at[at].phase;
        if (open->name == phase.name && open->zone == phase.zone &&
            open->background == phase.background &&
            (!phase.background || open->track == phase.track)) {
            end_phase(feed, lane, at);
            return;
        }
    }
}

static void end_compile(struct vmt_feed *feed, struct vmt_lane *lane, int64_t status)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    struct vmt_open_compile *open = &lane->compiles.at[--lane->compiles.count];
    open->compile.end = vmt_told_time(lane->time);
    open->compile.status = status;
    if (lane->compiles.count)
        open[-1].compile.nested += open->compile.end - open->compile.start;
    if (observer->compile && open->wanted && vmt_feed_covers(feed, open->start, lane->time))
        observer->compile(observer->data, &open->compile);
}

static void take_mark(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_record *record)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    uint32_t name = vmt_feed_label(feed, record->as.mark.name);
    char text[VMT_MAX_TEXT + 1];
    if (!observer->mark || !vmt_lane_wanted(feed, lane) ||
        !vmt_feed_covers(feed, lane->time, lane->time))
        return;
    memcpy(text, record->text, record->count);
    text[record->count] = '\0';
    observer->mark(observer->data,
                   &(struct vmt_mark){lane->track, vmt_lane_node(lane), name,
                                      vmt_told_time(lane->time), text, lane->thread, lane->task});
}

static void take_counter(struct vmt_feed *feed, struct vmt_lane *lane,
                         const struct vmt_record *record)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    struct vmt_counter counter = {.name = vmt_feed_label(feed, record->as.counter.name),
                                  .time = vmt_told_time(lane->time),
                                  .value = record->as.counter.value};
    if (vmt_feed_side_track(feed, lane, record->as.counter.stream, &counter.track) &&
        observer->counter && vmt_feed_covers(feed, lane->time, lane->time))
        observer->counter(observer->data, &counter);
}

void vmt_feed_activity(struct vmt_feed *feed, struct vmt_lane *lane,
                       const struct vmt_record *record)
{
    switch (record->type) {
    case VMT_GC_BEGIN:
        begin_pause(feed, lane, record);
        break;
    case VMT_GC_END:
        lane->pause.heap_after = record->as.gc.heap_bytes;
        if (lane->pause_depth && --lane->pause_depth == 0)
            end_pause(feed, lane);
        break;
    case VMT_PHASE_BEGIN:
    case VMT_PHASE_END:
        take_phase(feed, lane, record);
        break;
    case VMT_COMPILE_BEGIN:
        if (lane->compiles.count < VMT_MAX_OPEN)
            *VMT_APPEND(lane->compiles) = (struct vmt_open_compile){
                {.track = lane->track,
                 .source = vmt_feed_label(feed, record->as.compile.source),
                 .start = vmt_told_time(lane->time),
                 .thread = lane->thread,
                 .task = lane->task},
                lane->time,
                vmt_lane_wanted(feed, lane)};
        break;
    case VMT_COMPILE_END:
        if (lane->compiles.count)
            end_compile(feed, lane, record->as.compile.status);
        break;
    case VMT_MARK:
        take_mark(feed, lane, record);
        break;
    case VMT_COUNTER:
        take_counter(feed, lane, record);
        break;
    default:
        break;
    }
}

void vmt_end_activities(struct vmt_feed *feed, struct vmt_lane *lane)
{
    /* After a loss, the end of what is open may be among the dropped records. */
    if (!feed->process->dropped_events) {
        while (lane->phases.count)
            end_phase(feed, lane, lane->phases.count - 1);
        if (lane->pause_depth)
            end_pause(feed, lane);
        while (lane->compiles.count)
            end_compile(feed, lane, 0);
    }
    free(lane->phases.at);
    free(lane->compiles.at);
}
