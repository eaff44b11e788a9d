/* Follows each stream's clock and stack, and hands the other records to their subjects. */
#include "format/label.h"
#include "profile/subjects.h"
#include "profile/wholes.h"

#include <stdlib.h>
#include <string.h>

#define FARTHEST ((int64_t)VMT_END_OF_TIME)

void vmt_profile_go_on(struct vmt_profile *profile, struct vmt_reader *reader)
{
    profile->feed->reader = reader;
    vmt_reader_share_labels(reader, &profile->tree.keys);
}

void vmt_profile_begin(struct vmt_profile *profile, struct vmt_reader *reader, const char *path)
{
    struct vmt_feed *feed = profile->feed = vmt_allocate(1, sizeof *feed);
    feed->profile = profile;
    vmt_profile_go_on(profile, reader);
    feed->process = VMT_APPEND(profile->processes);
    feed->process->path = vmt_tree_label(&profile->tree, VMT_KIND_TEXT, path, strlen(path));
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

static int64_t difference(uint64_t later, uint64_t earlier)
{
    return clamp((int64_t)(later - earlier), -FARTHEST, FARTHEST);
}

static int64_t profile_time(const struct vmt_feed *feed, uint64_t time)
{
    return clamp(difference(time, feed->first_time) + feed->first_offset, -FARTHEST, FARTHEST);
}

static void describe(struct vmt_feed *feed, const struct vmt_record *record)
{
    const struct vmt_profile *profile = feed->profile;
    struct vmt_process *process = feed->process;
    process->command = vmt_feed_label(feed, record->as.process.command);
    process->host = vmt_feed_label(feed, record->as.process.host);
    process->clock = vmt_feed_label(feed, record->as.process.clock);
    if (record->as.process.mode & VMT_MODE_COARSE)
        process->clock =
            vmt_tree_label(&feed->profile->tree, VMT_KIND_TEXT, "tick", strlen("tick"));
    process->pid = record->as.process.pid;
    process->parent_pid = record->as.process.parent_pid;
    process->mode = record->as.process.mode;
    process->interval = record->as.process.interval;
    process->alloc_bytes = record->as.process.alloc_bytes;
    process->start = vmt_told_time(difference(vmt_process_origin(record), profile->origin));
    feed->tracing = process->mode & VMT_MODE_TRACE;
    feed->first_time = record->time;
    feed->first_offset = difference(record->as.process.unix_time, profile->origin);
    feed->last_time = feed->last_status = (int64_t)process->start;
    feed->to = (int64_t)profile->filter.to;
    feed->from = profile->filter.from ? (int64_t)profile->filter.from : -FARTHEST;
    if (record->as.process.from > record->time && feed->from < (int64_t)process->start)
        feed->from = (int64_t)process->start;
}

static void take_status(struct vmt_feed *feed, const struct vmt_record *record, int64_t time)
{
    struct vmt_process *process = feed->process;
    feed->last_status = time;
    process->ticks = record->as.status.ticks;
    process->timer_cpu = record->as.status.timer_cpu;
    process->active = record->as.status.active;
    process->elapsed = vmt_told_time(difference(record->time, feed->first_time));
    process->dropped_events = record->as.status.dropped_events;
    process->dropped_samples = record->as.status.dropped_samples;
    process->cut_stacks = record->as.status.cut_stacks;
    process->discarded_bytes = record->as.status.discarded_bytes;
}

static void take_note(struct vmt_feed *feed, const struct vmt_record *record)
{
    uint32_t *notes = feed->process->notes;
    uint32_t note = vmt_tree_label(&feed->profile->tree, VMT_KIND_TEXT, record->text,
                                   strnlen(record->text, record->count));
    size_t at = 0;
    while (at + 1 < sizeof feed->process->notes / sizeof *notes && notes[at] && notes[at] != note)
        at++;
    notes[at] = notes[at] ? notes[at] : note;
}

static struct vmt_lane *lane_of(struct vmt_feed *feed, uint32_t stream)
{
    uint32_t found = vmt_map_get(&feed->lane_numbers, stream, 0);
    if (found)
        return feed->lanes.at[found - 1];
    struct vmt_lane *lane = vmt_allocate(1, sizeof *lane);
    lane->stream = stream;
    lane->context = VMT_NO_CONTEXT;
    lane->time = lane->span_end = -FARTHEST;
    *VMT_APPEND(feed->lanes) = lane;
    vmt_map_set(&feed->lane_numbers, stream, 0, (uint32_t)feed->lanes.count);
    return lane;
}

static void end_lane(struct vmt_feed *feed, struct vmt_lane *lane)
{
    vmt_end_activities(feed, lane);
    vmt_end_tasks(feed, lane);
    vmt_end_objects(feed, lane);
    uint32_t number = vmt_map_get(&feed->lane_numbers, lane->stream, 0);
    struct vmt_lane *last = feed->lanes.at[--feed->lanes.count];
    feed->lanes.at[number - 1] = last;
    vmt_map_set(&feed->lane_numbers, last->stream, 0, number);
    vmt_map_set(&feed->lane_numbers, lane->stream, 0, 0);
    feed->lane = NULL;
    free(lane);
}

static void tell_span(struct vmt_feed *feed, struct vmt_lane *lane, int64_t start, int64_t end,
                      uint64_t weight, uint64_t wait)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    start = start > lane->span_end ? start : lane->span_end;
    lane->span_end = end = end > start ? end : start;
    observer->span(observer->data, &(struct vmt_span){.track = lane->track,
                                                      .node = vmt_lane_node(lane),
                                                      .start = vmt_told_time(start),
                                                      .end = vmt_told_time(end),
                                                      .weight = weight,
                                                      .wait = wait,
                                                      .thread = lane->thread,
                                                      .sample = !feed->tracing,
                                                      .task = lane->task});
}

/* Moves a lane's clock, which never goes back. In a trace, its stack gains the time. */
static inline void advance(struct vmt_feed *feed, struct vmt_lane *lane, int64_t time)
{
    if (time <= lane->time)
        return;
    int64_t start = lane->time > feed->from ? lane->time : feed->from;
    int64_t end = time < feed->to ? time : feed->to;
    lane->time = time;
    if (!feed->tracing || !lane->running || end <= start || !vmt_lane_wanted(feed, lane))
        return;
    vmt_add(&feed->profile->tree.nodes.at[vmt_lane_node(lane)].self.of[VMT_TIME],
            (uint64_t)(end - start));
    if (feed->profile->observer.span)
        tell_span(feed, lane, start, end, (uint64_t)(end - start), 0);
}

static inline void take_call(struct vmt_feed *feed, struct vmt_lane *lane, union vmt_name function)
{
    struct vmt_profile *profile = feed->profile;
    lane->node = vmt_tree_child(&profile->tree, lane->node, vmt_feed_label(feed, function));
    if (!vmt_lane_wanted(feed, lane) || !vmt_feed_covers(feed, lane->time, lane->time))
        return;
    profile->tree.nodes.at[lane->node].self.of[VMT_CALLS]++;
    if (profile->observer.call)
        profile->observer.call(profile->observer.data,
                               &(struct vmt_call){lane->track, lane->node,
                                                  vmt_told_time(lane->time), lane->thread,
                                                  lane->task});
}

static void take_stack(struct vmt_feed *feed, struct vmt_lane *lane,
                       const struct vmt_record *record)
{
    struct vmt_tree *tree = &feed->profile->tree;
    uint32_t node = lane->node;
    while (tree->nodes.at[node].depth > record->as.stack.keep)
        node = tree->nodes.at[node].parent;
    for (size_t at = 0; at < record->count; at++)
        node = vmt_tree_child(tree, node,
                              vmt_feed_label(feed, (union vmt_name){.label = record->labels[at]}));
    lane->node = node;
}

/* A sample across an edge of the window counts by the part inside. */
static void take_sample(struct vmt_feed *feed, struct vmt_lane *lane,
                        const struct vmt_record *record, int64_t end)
{
    uint64_t weight =
        record->as.sample.weight < VMT_END_OF_TIME ? record->as.sample.weight : VMT_END_OF_TIME;
    uint64_t wait = record->as.sample.wait < weight ? record->as.sample.wait : weight;
    int64_t start = clamp(end - (int64_t)weight, -FARTHEST, end);
    feed->process->samples++;
    vmt_add(&feed->process->sampled_time, weight);
    const struct vmt_tree *tree = &feed->profile->tree;
    const struct vmt_text *top = &tree->labels.at[tree->nodes.at[lane->node].label];
    if (top->kind == VMT_KIND_GAP && !strcmp(top->text, vmt_not_sampled.text))
        vmt_add(&feed->process->not_sampled_time, weight);
    if (feed->tracing || !vmt_lane_wanted(feed, lane) || !vmt_feed_covers(feed, start, end))
        return;
    if (start < feed->from || end > feed->to) {
        start = start > feed->from ? start : feed->from;
        end = end < feed->to ? end : feed->to;
        uint64_t inside = end > start ? (uint64_t)(end - start) : 0;
        wait = inside ? (uint64_t)((double)wait / (double)weight * (double)inside) : 0;
        weight = inside;
        wait = wait < weight ? wait : weight;
    }
    struct vmt_values *self = &feed->profile->tree.nodes.at[vmt_lane_node(lane)].self;
    vmt_add(&self->of[VMT_TIME], weight);
    vmt_add(&self->of[VMT_CPU], weight - wait);
    vmt_add(&self->of[VMT_WAIT], wait);
    self->of[VMT_SAMPLES]++;
    if (feed->profile->observer.span)
        tell_span(feed, lane, start, end, weight, wait);
}

/* The mark of compiled code is no function, so its sample counts for the frame beneath. */
static void take_marked_sample(struct vmt_feed *feed, struct vmt_lane *lane,
                               const struct vmt_record *record, int64_t end)
{
    struct vmt_tree *tree = &feed->profile->tree;
    uint32_t marked = lane->node;
    if (strcmp(vmt_tree_text(tree, tree->nodes.at[marked].label), VMTAP_COMPILED) != 0) {
        take_sample(feed, lane, record, end);
        return;
    }
    lane->node = tree->nodes.at[marked].parent;
    uint32_t node = vmt_lane_node(lane);
    uint64_t before = tree->nodes.at[node].self.of[VMT_TIME];
    take_sample(feed, lane, record, end);
    struct vmt_values *self = &tree->nodes.at[node].self;
    vmt_add(&self->of[VMT_COMPILED], self->of[VMT_TIME] - before);
    vmt_add(&feed->process->compiled_time, record->as.sample.weight);
    lane->node = marked;
}

static void place(struct vmt_feed *feed, struct vmt_lane *lane, uint64_t os_thread, uint64_t thread)
{
    lane->os_thread = os_thread ? os_thread : lane->os_thread;
    lane->thread = thread;
    lane->track = vmt_feed_track(feed, lane->context, lane->os_thread);
    vmt_lane_filter(feed, lane);
}

static void forget(struct vmt_feed *feed, struct vmt_lane *lane, int64_t time)
{
    const struct vmt_observer *observer = &feed->profile->observer;
    if (observer->loss && lane->context_wanted && time >= lane->time &&
        vmt_feed_covers(feed, lane->time, time))
        observer->loss(observer->data, &(struct vmt_loss){lane->track, vmt_told_time(lane->time),
                                                          vmt_told_time(time)});
    vmt_abandon_wholes(feed, lane);
    lane->running = false;
    lane->node = lane->pause_depth = 0;
    lane->tasks.count = lane->phases.count = lane->compiles.count = 0;
    lane->task = (struct vmt_running){0};
}

static void take_context(struct vmt_feed *feed, struct vmt_lane *lane,
                         const struct vmt_record *record, int64_t time)
{
    if (lane->context == VMT_NO_CONTEXT) {
        lane->context = vmt_feed_context(feed, lane->stream);
        struct vmt_context *context = &feed->profile->contexts.at[lane->context];
        context->id = record->as.context.id;
        context->name = vmt_feed_label(feed, record->as.context.name);
        lane->context_wanted = vmt_context_wanted(feed->profile, lane->context);
        place(feed, lane, record->as.context.os_thread, record->as.context.thread);
    }
    if (record->as.context.gap)
        forget(feed, lane, time);
    advance(feed, lane, time);
    lane->running = record->as.context.running;
    place(feed, lane, record->as.context.os_thread, record->as.context.thread);
}

/* Out of line, so that calls and returns do not pay for its registers. */
__attribute__((noinline)) static void take_general(struct vmt_feed *feed, struct vmt_lane *lane,
                                                   const struct vmt_record *record, int64_t time)
{
    feed->last_time = time > feed->last_time ? time : feed->last_time;
    if (record->type == VMT_NOTE)
        take_note(feed, record);
    if (record->type == VMT_CONTEXT)
        take_context(feed, lane, record, time);
    advance(feed, lane, time);
    if (lane->context == VMT_NO_CONTEXT) {
        /* Several OS threads write such a stream, so its clock may go back. */
        lane->time = time;
        if (record->type == VMT_STATUS)
            take_status(feed, record, time);
        else if (record->type == VMT_COUNTER || record->type == VMT_PHASE_BEGIN ||
                 record->type == VMT_PHASE_END)
            vmt_feed_activity(feed, lane, record);
        return;
    }
    switch (record->type) {
    case VMT_RUN:
        lane->running = record->as.run.running;
        place(feed, lane, record->as.run.os_thread, lane->thread);
        break;
    case VMT_THREAD:
        place(feed, lane, 0, record->as.thread.id);
        break;
    case VMT_STACK:
        take_stack(feed, lane, record);
        break;
    case VMT_SAMPLE:
        take_marked_sample(feed, lane, record, time);
        break;
    case VMT_LINES:
    case VMT_SOURCE:
        vmt_feed_lines(feed, lane, record);
        break;
    case VMT_ALLOC:
    case VMT_FREE:
    case VMT_MOVE:
        vmt_feed_object(feed, lane, record);
        break;
    case VMT_TASK_SCHEDULE:
    case VMT_TASK_CANCEL:
    case VMT_TASK_BEGIN:
    case VMT_TASK_END:
    case VMT_TASK_JOIN:
        vmt_feed_task(feed, lane, record);
        break;
    default:
        vmt_feed_activity(feed, lane, record);
    }
    if (record->type == VMT_CONTEXT_FREE) {
        feed->profile->contexts.at[lane->context].freed = vmt_told_time(lane->time);
        end_lane(feed, lane);
    }
}

void vmt_profile_add(struct vmt_profile *profile, const struct vmt_record *record)
{
    struct vmt_feed *feed = profile->feed;
    if (record->type == VMT_PROCESS) {
        describe(feed, record);
        return;
    }
    if (!feed->lane || feed->lane->stream != record->stream)
        feed->lane = lane_of(feed, record->stream);
    struct vmt_lane *lane = feed->lane;
    int64_t time = profile_time(feed, record->time);
    feed->process->events++;
    if (record->type < VMT_TYPE_LIMIT) {
        take_general(feed, lane, record, time);
        return;
    }
    advance(feed, lane, time);
    if (record->type == VMT_CALL)
        take_call(feed, lane, record->as.call.function);
    else
        lane->node = profile->tree.nodes.at[lane->node].parent;
}

/* Only a context itself answers a coarse trace's ticks. One that did not has reached no site. */
static void answer_last_ticks(struct vmt_feed *feed, struct vmt_lane *lane)
{
    int64_t weight = feed->last_status - lane->time;
    if (lane->running && weight > 0 && (uint64_t)weight / 2 > feed->process->interval)
        take_sample(feed, lane, &(struct vmt_record){.as.sample.weight = (uint64_t)weight},
                    feed->last_status);
}

void vmt_profile_end(struct vmt_profile *profile, bool cut)
{
    struct vmt_feed *feed = profile->feed;
    struct vmt_process *process = feed->process;
    while (feed->lanes.count) {
        struct vmt_lane *lane = feed->lanes.at[feed->lanes.count - 1];
        /* No later block says whether the last records of a lane were among the dropped. */
        if (process->dropped_events && (process->mode & VMT_MODES_WITH_CALLS))
            lane->node = vmt_tree_gap(&profile->tree, "[unknown]");
        if (process->mode & VMT_MODE_COARSE)
            answer_last_ticks(feed, lane);
        advance(feed, lane, feed->last_status);
        feed->last_time = lane->time > feed->last_time ? lane->time : feed->last_time;
        end_lane(feed, lane);
    }
    vmt_end_queue(feed);
    vmt_tree_tell_apart(&profile->tree);
    process->cut = cut;
    process->end = vmt_told_time(feed->last_time);
    uint64_t end = process->end < profile->filter.to ? process->end : profile->filter.to;
    profile->end = end > profile->end ? end : profile->end;
    free(feed->lanes.at);
    free(feed->lane_numbers.slots);
    free(feed->context_numbers.slots);
    free(feed->track_numbers.slots);
    free(feed);
    profile->feed = NULL;
}
