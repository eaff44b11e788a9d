/*
 * Tasks, and what caused them.
 *
 * Streams are not in order with each other and ids are reused, so the scheduling of a task and its
 * run may be read in either order. Whichever comes first waits in the queue under its id; a run
 * belongs to the latest scheduling before it.
 */
#include "profile/subjects.h"
#include "profile/wholes.h"

#include <stdlib.h>
#include <string.h>

/* How many runs wait for their scheduling, which an engine may never report. */
enum { MAX_ORPHANS = 1 << 14 };

struct scheduling {
    struct vmt_task task; /* its causes */
    int64_t time;
    uint32_t next; /* the newer one with this id, or the next spare one; from 1 */
};

/* A run, or a cancellation, whose scheduling has not been read. */
struct orphan {
    struct vmt_open_task run;
    bool waiting;
    uint32_t newer;  /* with this id; from 1 */
    uint32_t newest; /* valid in the oldest with this id */
};

struct vmt_queue {
    VMT_ARRAY(struct scheduling) schedulings;
    VMT_ARRAY(struct orphan) orphans; /* a ring */
    struct vmt_map newest_scheduling, oldest_orphan;
    uint32_t spare;
    size_t orphans_ever;
};

static void tell(const struct vmt_feed *feed, const struct vmt_open_task *run)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    if (observer->task && run->wanted)
        observer->task(observer->data, &run->task);
}

static void copy_causes(struct vmt_task *to, const struct vmt_task *from)
{
    to->scheduling_track = from->scheduling_track;
    to->cause_count = from->cause_count;
    to->omitted = from->omitted;
    memcpy(to->causes, from->causes, from->cause_count * sizeof *to->causes);
}

/* A chain keeps its nearest links and its origin, and a repeating timer takes only one. */
static void trace_causes(struct vmt_task *task, const struct vmt_lane *lane)
{
    struct vmt_cause nearest = {lane->task.number, vmt_told_time(lane->time), 1, lane->task.name,
                                vmt_lane_node(lane)};
    struct vmt_cause *causes = task->causes;
    task->cause_count = 0;
    task->omitted = 0;
    if (lane->tasks.count)
        copy_causes(task, &lane->tasks.at[lane->tasks.count - 1].task);
    task->scheduling_track = lane->track;
    if (task->cause_count && causes[0].name == nearest.name && causes[0].node == nearest.node) {
        nearest.repeats += causes[0].repeats;
    } else if (task->cause_count == VMT_MAX_CAUSES) {
        task->omitted += causes[VMT_MAX_CAUSES - 2].repeats;
        memmove(causes + 1, causes, (VMT_MAX_CAUSES - 2) * sizeof *causes);
    } else {
        memmove(causes + 1, causes, task->cause_count++ * sizeof *causes);
    }
    causes[0] = nearest;
}

/* `orphan` is the oldest with its id. */
static void release_orphan(struct vmt_feed *feed, struct orphan *orphan)
{
    struct vmt_queue *queue = feed->queue;
    vmt_map_set(&queue->oldest_orphan, orphan->run.task.id, 0, orphan->newer);
    if (orphan->newer)
        queue->orphans.at[orphan->newer - 1].newest = orphan->newest;
    orphan->waiting = false;
    tell(feed, &orphan->run);
}

static void hold_orphan(struct vmt_feed *feed, const struct vmt_open_task *run)
{
    struct vmt_queue *queue = feed->queue;
    uint32_t number = (uint32_t)(queue->orphans_ever++ % MAX_ORPHANS) + 1;
    VMT_EXTEND(queue->orphans, number);
    struct orphan *orphans = queue->orphans.at;
    if (orphans[number - 1].waiting)
        release_orphan(feed, &orphans[number - 1]);
    orphans[number - 1] = (struct orphan){.run = *run, .waiting = true, .newest = number};
    uint32_t oldest = vmt_map_get(&queue->oldest_orphan, run->task.id, 0);
    if (oldest) {
        orphans[orphans[oldest - 1].newest - 1].newer = number;
        orphans[oldest - 1].newest = number;
    } else {
        vmt_map_set(&queue->oldest_orphan, run->task.id, 0, number);
    }
}

/* Gives a scheduling to the run that was read before it, if there is one. */
static bool adopt(struct vmt_feed *feed, const struct vmt_lane *lane, uint64_t id)
{
    struct vmt_queue *queue = feed->queue;
    for (uint32_t oldest; (oldest = vmt_map_get(&queue->oldest_orphan, id, 0));) {
        struct orphan *orphan = &queue->orphans.at[oldest - 1];
        bool later = orphan->run.start > lane->time;
        if (later)
            trace_causes(&orphan->run.task, lane);
        release_orphan(feed, orphan);
        if (later)
            return true;
    }
    return false;
}

static void schedule(struct vmt_feed *feed, const struct vmt_lane *lane, uint64_t id)
{
    struct vmt_queue *queue = feed->queue;
    if (adopt(feed, lane, id))
        return;
    uint32_t number = queue->spare;
    if (!number) {
        VMT_APPEND(queue->schedulings)->next = 0;
        number = (uint32_t)queue->schedulings.count;
    }
    struct scheduling *scheduling = &queue->schedulings.at[number - 1];
    queue->spare = scheduling->next;
    scheduling->time = lane->time;
    trace_causes(&scheduling->task, lane);
    /* The schedulings of an id form a ring, in which the newest points to the oldest. */
    uint32_t newest = vmt_map_get(&queue->newest_scheduling, id, 0);
    scheduling->next = newest ? queue->schedulings.at[newest - 1].next : number;
    if (newest)
        queue->schedulings.at[newest - 1].next = number;
    vmt_map_set(&queue->newest_scheduling, id, 0, number);
}

/* Uses up the schedulings of the run's id that precede it, and gives it the causes of the last. */
static void claim(struct vmt_queue *queue, struct vmt_open_task *run)
{
    struct scheduling *all = queue->schedulings.at;
    for (uint32_t newest; (newest = vmt_map_get(&queue->newest_scheduling, run->task.id, 0));) {
        uint32_t oldest = all[newest - 1].next;
        if (all[oldest - 1].time > run->start)
            return;
        copy_causes(&run->task, &all[oldest - 1].task);
        all[newest - 1].next = all[oldest - 1].next;
        all[oldest - 1].next = queue->spare;
        queue->spare = oldest;
        if (oldest == newest)
            vmt_map_set(&queue->newest_scheduling, run->task.id, 0, 0);
    }
}

static void settle(struct vmt_feed *feed, struct vmt_open_task *run)
{
    if (!run->task.cause_count)
        claim(feed->queue, run);
    if (run->task.cause_count)
        tell(feed, run);
    else
        hold_orphan(feed, run);
}

static void end_innermost(struct vmt_feed *feed, struct vmt_lane *lane, bool unfinished)
{
    struct vmt_open_task *run = &lane->tasks.at[--lane->tasks.count];
    run->task.end = vmt_told_time(lane->time);
    run->task.unfinished = unfinished;
    run->wanted = run->wanted && vmt_feed_covers(feed, run->start, lane->time);
    lane->task = (struct vmt_running){0};
    if (lane->tasks.count) {
        run[-1].task.nested += run->task.end - run->task.start;
        lane->task =
            (struct vmt_running){run[-1].task.number, run[-1].task.name, run[-1].task.nest};
    }
    vmt_lane_filter(feed, lane);
    vmt_whole_end(feed, lane, &run->task);
    settle(feed, run);
}

static uint32_t nest_of(struct vmt_profile *profile, uint32_t outer, uint32_t name)
{
    uint32_t number = vmt_map_number(&profile->nest_numbers, outer, name);
    if (number == profile->nests.count)
        *VMT_APPEND(profile->nests) = (struct vmt_nest){outer, name};
    return number + 1;
}

static void begin(struct vmt_feed *feed, struct vmt_lane *lane, uint64_t id, uint32_t name)
{
    if (lane->tasks.count == VMT_MAX_OPEN)
        return;
    lane->task = (struct vmt_running){++feed->profile->tasks, name,
                                      nest_of(feed->profile, lane->task.nest, name)};
    struct vmt_open_task *run = VMT_APPEND(lane->tasks);
    *run = (struct vmt_open_task){{.track = lane->track,
                                   .name = name,
                                   .start = vmt_told_time(lane->time),
                                   .number = lane->task.number,
                                   .id = id,
                                   .thread = lane->thread,
                                   .nest = lane->task.nest,
                                   .depth = (uint32_t)lane->tasks.count - 1},
                                  .start = lane->time};
    const char *chosen = feed->profile->filter.task;
    run->chosen = chosen && ((run->task.depth && run[-1].chosen) ||
                             vmt_label_matches(vmt_tree_text(&feed->profile->tree, name), chosen));
    vmt_lane_filter(feed, lane);
    run->wanted = lane->wanted;
    vmt_whole_begin(feed, lane);
    claim(feed->queue, run);
}

void vmt_feed_task(struct vmt_feed *feed, struct vmt_lane *lane, const struct vmt_record *record)
{
    uint64_t id = record->as.task.id;
    if (!feed->queue)
        feed->queue = vmt_allocate(1, sizeof *feed->queue);
    if (record->type == VMT_TASK_SCHEDULE) {
        schedule(feed, lane, id);
    } else if (record->type == VMT_TASK_JOIN) {
        vmt_whole_join(lane, record->as.join.first, record->as.join.next);
    } else if (record->type == VMT_TASK_CANCEL) {
        vmt_whole_cancel(feed, lane, id);
        settle(feed, &(struct vmt_open_task){.task.id = id, .start = lane->time});
    } else if (record->type == VMT_TASK_BEGIN) {
        begin(feed, lane, id, vmt_feed_label(feed, record->as.task.name));
    } else {
        size_t depth = lane->tasks.count;
        while (depth && lane->tasks.at[depth - 1].task.id != id)
            depth--;
        while (depth && lane->tasks.count >= depth)
            end_innermost(feed, lane, false);
    }
}

void vmt_end_tasks(struct vmt_feed *feed, struct vmt_lane *lane)
{
    while (lane->tasks.count)
        end_innermost(feed, lane, true);
    vmt_abandon_wholes(feed, lane);
    free(lane->tasks.at);
    free(lane->wholes.at);
    free(lane->waiting.at);
    free(lane->waiting_numbers.slots);
}

void vmt_end_queue(struct vmt_feed *feed)
{
    struct vmt_queue *queue = feed->queue;
    if (!queue)
        return;
    for (size_t at = queue->orphans_ever - queue->orphans.count; at < queue->orphans_ever; at++)
        if (queue->orphans.at[at % MAX_ORPHANS].waiting)
            tell(feed, &queue->orphans.at[at % MAX_ORPHANS].run);
    free(queue->schedulings.at);
    free(queue->orphans.at);
    free(queue->newest_scheduling.slots);
    free(queue->oldest_orphan.slots);
    free(queue);
}
