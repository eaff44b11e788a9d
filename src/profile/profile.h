/*
 * Turns the records of any number of files into one call tree, and tells an observer what happens
 * on the way. Memory follows the tree and the live objects, never the number of records.
 */
#ifndef VMT_PROFILE_PROFILE_H
#define VMT_PROFILE_PROFILE_H

#include "profile/events.h"

#define VMT_NO_CONTEXT UINT32_MAX
#define VMT_END_OF_TIME ((UINT64_C(1) << 62) - 1)

/* One file. Names are labels. The counts are those of the whole file, whatever the filter. */
struct vmt_process {
    uint32_t path, command, host, clock;
    uint64_t pid, parent_pid;
    uint64_t mode; /* bits of enum vmt_mode */
    uint64_t interval, alloc_bytes;
    uint64_t start, end;
    uint64_t events, samples, sampled_time, allocations;
    uint64_t not_sampled_time; /* the part of `sampled_time` whose stack is [not sampled] */
    uint64_t compiled_time;    /* and the part that is marked VMTAP_COMPILED */
    uint64_t ticks, timer_cpu, active, elapsed; /* `active` is `elapsed` less the pauses */
    uint64_t dropped_events, dropped_samples, cut_stacks, discarded_bytes;
    uint32_t notes[4]; /* the first few things that the recorder could not do; then 0 */
    bool cut;
    bool folded; /* its lines are told as spans laid end to end, whose times mean nothing */
    enum vmt_value folded_value;
};

struct vmt_context {
    uint32_t process, name;
    uint64_t id;
    uint64_t freed; /* when; 0 if it outlived the recording */
};

/* A context on one OS thread. `os_thread` is 0 where there is none. */
struct vmt_track {
    uint32_t process, context;
    uint64_t os_thread;
};

/* Tasks of these names run one inside another. Nest N is `nests.at[N - 1]`, and 0 has no task. */
struct vmt_nest {
    uint32_t outer, name;
};

/* A zeroed filter keeps everything. Its strings must outlive the profile. */
struct vmt_filter {
    const char *context;  /* a name, a shell pattern, or an id */
    const char *function; /* keeps the stacks that hold it; see vmt_text_matches() */
    const char *task;     /* a name or a pattern: keeps what happens while such a task runs */
    bool by_thread, by_end;
    uint64_t thread; /* an engine's thread, or an OS thread */
    uint64_t from, to;
};

/* The arrays grow, and move, while files are read; the events index them. */
struct vmt_profile {
    struct vmt_tree tree;
    VMT_ARRAY(struct vmt_process) processes;
    VMT_ARRAY(struct vmt_context) contexts;
    VMT_ARRAY(struct vmt_track) tracks;
    VMT_ARRAY(struct vmt_nest) nests;
    struct vmt_map nest_numbers;
    uint64_t origin;     /* Unix time of time 0, in nanoseconds */
    uint64_t start, end; /* what the files cover of the filter's window */
    uint64_t tasks;      /* how many have begun */
    bool unitless;       /* all input is folded, and its numbers have no known unit */
    struct vmt_filter filter;
    struct vmt_observer observer;
    struct vmt_feed *feed;
};

struct vmt_profile *vmt_profile_new(void);
void vmt_profile_free(struct vmt_profile *profile);

/* Whether any file can have such values: calls need a trace, CPU and waiting need samples. */
bool vmt_profile_has(const struct vmt_profile *profile, enum vmt_value value);
bool vmt_process_has(const struct vmt_process *process, enum vmt_value value);

/*
 * Fills a new profile from the user's files, with the user's filter. It can be read any number of
 * times, and numbers nodes, labels, tracks and tasks alike each time. `observer` may be NULL.
 * After a failure, which it has reported, `read` returns false.
 */
struct vmt_source {
    bool (*read)(struct vmt_source *source, struct vmt_profile *profile,
                 const struct vmt_observer *observer);
};

/* The rest is for whoever feeds a profile. */

/* The Unix time at which the data of a VMT_PROCESS record's file begins. */
uint64_t vmt_process_origin(const struct vmt_record *process);

/* Once, before any file. `origin` is the least of the files'. The others may be NULL. */
void vmt_profile_prepare(struct vmt_profile *profile, uint64_t origin,
                         const struct vmt_filter *filter, const struct vmt_observer *observer);

/* For each recording: begin before `reader` has read anything, add each record, and end. */
void vmt_profile_begin(struct vmt_profile *profile, struct vmt_reader *reader, const char *path);
/* The records that follow are from `reader`, whose file continues the last. */
void vmt_profile_go_on(struct vmt_profile *profile, struct vmt_reader *reader);
void vmt_profile_add(struct vmt_profile *profile, const struct vmt_record *record);
void vmt_profile_end(struct vmt_profile *profile, bool cut);

#endif
