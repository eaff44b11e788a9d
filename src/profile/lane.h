/* What a profile remembers while it reads one recording. Private to this folder. */
#ifndef VMT_PROFILE_LANE_H
#define VMT_PROFILE_LANE_H

#include "profile/profile.h"

/* The node that stands for an empty stack. */
enum { VMT_ENGINE_NODE = 1 };

/* An engine that begins things and never ends them must not use up memory. */
enum { VMT_MAX_OPEN = 1024 };

struct vmt_open_whole {
    struct vmt_whole whole;
    uint64_t next; /* the id of the turn that will go on with it, or 0 */
    bool wanted;
};

struct vmt_open_task {
    struct vmt_task task;
    int64_t start;
    bool wanted;
    bool chosen; /* the filter names it, or a task that it runs inside */
};

struct vmt_open_phase {
    struct vmt_phase phase;
    int64_t start;
    bool wanted;
};

struct vmt_open_compile {
    struct vmt_compile compile;
    int64_t start;
    bool wanted;
};

/* One stream. Times here are the profile's, but negative before its origin. */
struct vmt_lane {
    uint32_t stream, context, track, node;
    int64_t time, span_end;
    uint64_t thread, os_thread;
    bool running;
    bool context_wanted, wanted; /* by the filter's context, and also by its thread and task */
    struct vmt_running task;
    VMT_ARRAY(struct vmt_open_task) tasks;
    VMT_ARRAY(struct vmt_open_whole) wholes;  /* that of each of `tasks` */
    VMT_ARRAY(struct vmt_open_whole) waiting; /* between two turns */
    struct vmt_map waiting_numbers;           /* by `next` */
    VMT_ARRAY(struct vmt_open_phase) phases;
    VMT_ARRAY(struct vmt_open_compile) compiles;
    struct vmt_pause pause;
    int64_t pause_start;
    uint32_t pause_depth;
    bool pause_wanted;
    struct vmt_map addresses;
    VMT_ARRAY(struct vmt_object) objects;
};

struct vmt_feed {
    struct vmt_profile *profile;
    const struct vmt_reader *reader;
    struct vmt_process *process;
    uint64_t first_time; /* on the file's clock */
    int64_t first_offset, from, to, last_time, last_status;
    bool tracing;
    struct vmt_lane *lane; /* of the last record */
    VMT_ARRAY(struct vmt_lane *) lanes;
    struct vmt_map lane_numbers, context_numbers, track_numbers;
    struct vmt_queue *queue;
};

/* The reader numbers labels as the tree does. */
static inline uint32_t vmt_feed_label(struct vmt_feed *feed, union vmt_name name)
{
    if (name.label >= feed->profile->tree.labels.count)
        vmt_tree_learn_labels(&feed->profile->tree);
    return name.label;
}

static inline uint32_t vmt_lane_node(const struct vmt_lane *lane)
{
    return lane->node ? lane->node : VMT_ENGINE_NODE;
}

/* After a change of the lane's thread or tasks. */
static inline void vmt_lane_filter(const struct vmt_feed *feed, struct vmt_lane *lane)
{
    const struct vmt_filter *filter = &feed->profile->filter;
    bool in_task = lane->tasks.count && lane->tasks.at[lane->tasks.count - 1].chosen;
    bool on_thread = filter->thread == lane->thread || filter->thread == lane->os_thread;
    lane->wanted =
        lane->context_wanted && (!filter->by_thread || on_thread) && (!filter->task || in_task);
}

/* Whether the filter keeps the lane's stack, whatever the time. */
static inline bool vmt_lane_wanted(const struct vmt_feed *feed, const struct vmt_lane *lane)
{
    const struct vmt_tree *tree = &feed->profile->tree;
    return lane->wanted && (!tree->focus || tree->nodes.at[vmt_lane_node(lane)].focused);
}

static inline bool vmt_feed_covers(const struct vmt_feed *feed, int64_t start, int64_t end)
{
    return start == end ? start >= feed->from && start <= feed->to
                        : end > feed->from && start < feed->to;
}

static inline uint64_t vmt_told_time(int64_t time)
{
    return time < 0 ? 0 : (uint64_t)time;
}

/* Each finds or adds one. Another stream may point to a context before its own stream is seen. */
uint32_t vmt_feed_context(struct vmt_feed *feed, uint64_t stream);
uint32_t vmt_feed_track(struct vmt_feed *feed, uint32_t context, uint64_t os_thread);
bool vmt_context_wanted(const struct vmt_profile *profile, uint32_t number);

/* The track without an OS thread for a record's `stream` field. False if the filter drops it. */
bool vmt_feed_side_track(struct vmt_feed *feed, const struct vmt_lane *lane, uint64_t stream,
                         uint32_t *track);

#endif
