/*
 * Whose a row of the page is. A lane is a context, or the tracks of a process that have none and
 * share an OS thread. A strand is a thread of a lane, on one OS thread and inside one nest of
 * tasks: the least that the page's filters tell apart.
 */
#ifndef VMT_OUTPUT_PAGE_STRANDS_H
#define VMT_OUTPUT_PAGE_STRANDS_H

#include "output/page/shortlist.h"
#include "profile/profile.h"

/* The id of all the threads that are not listed. */
#define VMT_OTHER_THREADS UINT64_MAX

struct vmt_strand {
    uint32_t lane, nest;
    uint64_t os_thread, thread;
};

/* What outlasts a reading. Empty when zeroed. */
struct vmt_strand_lists {
    struct vmt_shortlist threads, tasks;
};

struct vmt_seen_nest {
    uint64_t weight;
    uint32_t listed;
};

/* Set the first two members, and zero the rest. */
struct vmt_strands {
    const struct vmt_profile *profile;
    struct vmt_strand_lists *lists;
    VMT_ARRAY(struct vmt_track) lanes;
    VMT_ARRAY(struct vmt_strand) all;
    VMT_ARRAY(struct vmt_nest) nests;     /* as the profile's, but of listed names only */
    VMT_ARRAY(struct vmt_seen_nest) seen; /* by the profile's nest */
    struct vmt_map lane_numbers, thread_numbers, nest_numbers, numbers;
};

/* Each finds or adds one. `time` is what the event weighs, for the lists. */
uint32_t vmt_lane_of(struct vmt_strands *strands, uint32_t track);
uint32_t vmt_strand_of(struct vmt_strands *strands, uint32_t track, uint64_t thread, uint32_t nest,
                       uint64_t time);

/* After the first reading. Returns whether a second would list heavier threads or tasks. */
bool vmt_strands_choose(struct vmt_strands *strands);
void vmt_strands_clear(struct vmt_strands *strands);

#endif
