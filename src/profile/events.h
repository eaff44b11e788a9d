/*
 * What a profile tells its observer while it reads. All of it has passed the filter.
 *
 * Times are nanoseconds from the profile's origin, below 2^62, and `start <= end`. `node` and every
 * name are numbers in the profile's tree; a node is never the root. Whatever has a length is told
 * when it ends, so what is nested comes first. Files come one after another, and tracks are not in
 * order with each other. No pointer outlives the call.
 */
#ifndef VMT_PROFILE_EVENTS_H
#define VMT_PROFILE_EVENTS_H

#include "profile/tree.h"

/* The innermost task that runs. `number` is unique in the profile, or 0 outside every task. */
struct vmt_running {
    uint64_t number;
    uint32_t name;
    uint32_t nest; /* it and the tasks that it runs inside: see the profile's `nests` */
};

/*
 * A sample, or the stretch between two records of a trace. The spans of a track are in order and
 * do not overlap. Weights add up to the tree's time; a sample's may exceed `end - start`.
 * `wait` is at most `weight`.
 */
struct vmt_span {
    uint32_t track, node;
    uint64_t start, end;
    uint64_t weight, wait;
    uint64_t thread;
    bool sample;
    struct vmt_running task;
};

/* What a span adds to VMT_TIME, VMT_CPU or VMT_WAIT. */
static inline uint64_t vmt_span_value(const struct vmt_span *span, enum vmt_value value)
{
    return value == VMT_WAIT ? span->wait : span->weight - (value == VMT_CPU ? span->wait : 0);
}

/* Line 0 is one that is not known. */
struct vmt_line {
    uint32_t label, number;
};

/* Where each script function of a sample stood, outermost first. The span has no length. */
struct vmt_lines {
    struct vmt_span span;
    const struct vmt_line *at;
    size_t count;
    bool innermost; /* the last ran itself or native code, and no collection or compile */
};

/* A traced call of the top frame of `node`, told between the spans before and after it. */
struct vmt_call {
    uint32_t track, node;
    uint64_t time;
    uint64_t thread;
    struct vmt_running task;
};

/* Pauses that overlap are told as one. `node` triggered it. */
struct vmt_pause {
    uint32_t track, node, reason;
    uint64_t start, end;
    uint64_t zone, heap_before, heap_after;
    uint64_t thread;
    struct vmt_running task;
};

/* Phases may overlap without nesting. A background one has a track with no OS thread. */
struct vmt_phase {
    uint32_t track, name;
    uint64_t start, end;
    uint64_t zone;
    bool background;
};

struct vmt_compile {
    uint32_t track, source;
    uint64_t start, end;
    uint64_t nested; /* the time of the compiles inside it */
    int64_t status;
    uint64_t thread;
    struct vmt_running task;
};

enum { VMT_MAX_CAUSES = 8 };

/* A task that ran at `time` and scheduled the next from `node`. Name 0 stands for no task. */
struct vmt_cause {
    uint64_t number, time;
    uint64_t repeats; /* how many alike in a row this one stands for */
    uint32_t name, node;
};

/*
 * A task that ran. The tasks of a track nest. One whose scheduling lies in another stream may be
 * told late. `causes` runs from the nearest to the origin, so `causes[0]` is its scheduling, on
 * `scheduling_track`; `omitted` lie before the last. Without causes, its scheduling is unknown.
 */
struct vmt_task {
    uint32_t track, name;
    uint64_t start, end;
    uint64_t number, id;
    uint64_t thread; /* at its start */
    uint32_t nest;
    uint64_t nested; /* the time of the tasks that ran inside it */
    uint32_t depth;  /* how many tasks it ran inside */
    bool unfinished; /* the recording ended first */
    uint32_t scheduling_track;
    uint32_t cause_count;
    uint64_t omitted;
    struct vmt_cause causes[VMT_MAX_CAUSES];
};

/*
 * One piece of work, such as a request: the turns that were joined, or a task that had only one.
 * Its latency is `end - start`. It is told after its last turn, if its first began in the window.
 */
struct vmt_whole {
    uint32_t track, name;
    uint64_t start, end; /* of its first turn and of its last */
    uint64_t turns;
    uint64_t running; /* the time of its turns, with the tasks inside them */
    /* It was abandoned, or the recording began or ended or lost records in it: it has no latency.
     */
    bool partial;
};

/* `text` is NUL-terminated. */
struct vmt_mark {
    uint32_t track, node, name;
    uint64_t time;
    const char *text;
    uint64_t thread;
    struct vmt_running task;
};

/* Its track has no OS thread, and no context if the counter is the process's. */
struct vmt_counter {
    uint32_t track, name;
    uint64_t time;
    int64_t value;
};

/* `bytes` and `objects` are what it stands for, which is more than itself in a sample. */
struct vmt_allocation {
    uint32_t track, node, kind;
    uint64_t time;
    uint64_t bytes, objects;
    uint64_t thread;
    struct vmt_running task;
};

/* Records of the track were dropped in this stretch. */
struct vmt_loss {
    uint32_t track;
    uint64_t start, end;
};

/* Any member may be NULL. */
struct vmt_observer {
    void *data;
    void (*span)(void *data, const struct vmt_span *span);
    void (*call)(void *data, const struct vmt_call *call);
    void (*pause)(void *data, const struct vmt_pause *pause);
    void (*phase)(void *data, const struct vmt_phase *phase);
    void (*compile)(void *data, const struct vmt_compile *compile);
    void (*task)(void *data, const struct vmt_task *task);
    void (*whole)(void *data, const struct vmt_whole *whole);
    void (*mark)(void *data, const struct vmt_mark *mark);
    void (*counter)(void *data, const struct vmt_counter *counter);
    void (*allocation)(void *data, const struct vmt_allocation *allocation);
    /* Tells once more, in no order, each allocation that was not freed by the end. */
    void (*live)(void *data, const struct vmt_allocation *allocation);
    void (*loss)(void *data, const struct vmt_loss *loss);
    void (*lines)(void *data, const struct vmt_lines *lines);
    /* It may be told again, and with another path if two files have a function of that label. */
    void (*source)(void *data, uint32_t label, const char *path);
};

#endif
