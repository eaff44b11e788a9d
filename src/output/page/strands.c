#include "output/page/strands.h"

uint32_t vmt_lane_of(struct vmt_strands *strands, uint32_t track_number)
{
    struct vmt_track track = strands->profile->tracks.at[track_number];
    uint32_t lane = track.context == VMT_NO_CONTEXT
                        ? vmt_map_number(&strands->lane_numbers, track.os_thread, track.process + 1)
                        : vmt_map_number(&strands->lane_numbers, track.context, 0);
    if (lane == strands->lanes.count)
        *VMT_APPEND(strands->lanes) = track;
    return lane;
}

/* Nests are numbered after those that they lie in, so these are known by then. */
static void list_nests(struct vmt_strands *strands, uint32_t last)
{
    VMT_EXTEND(strands->seen, 1);
    while (strands->seen.count <= last) {
        struct vmt_nest nest = strands->profile->nests.at[strands->seen.count - 1];
        uint32_t listed = nest.outer = strands->seen.at[nest.outer].listed;
        if (vmt_shortlist_weigh(&strands->lists->tasks, nest.name, 0, 0)) {
            listed = vmt_map_number(&strands->nest_numbers, nest.outer, nest.name) + 1;
            if (listed > strands->nests.count)
                *VMT_APPEND(strands->nests) = nest;
        }
        VMT_APPEND(strands->seen)->listed = listed;
    }
}

uint32_t vmt_strand_of(struct vmt_strands *strands, uint32_t track, uint64_t thread, uint32_t nest,
                       uint64_t time)
{
    /* Each generator is a thread, so there may be millions. */
    if (!vmt_shortlist_weigh(&strands->lists->threads, thread, track, time))
        thread = VMT_OTHER_THREADS;
    if (nest >= strands->seen.count)
        list_nests(strands, nest);
    vmt_add(&strands->seen.at[nest].weight, time);
    nest = strands->seen.at[nest].listed;
    uint32_t number = vmt_map_number(&strands->numbers,
                                     vmt_map_number(&strands->thread_numbers, thread, track), nest);
    if (number == strands->all.count) {
        uint32_t lane = vmt_lane_of(strands, track);
        *VMT_APPEND(strands->all) =
            (struct vmt_strand){lane, nest, strands->profile->tracks.at[track].os_thread, thread};
    }
    return number;
}

bool vmt_strands_choose(struct vmt_strands *strands)
{
    for (size_t at = strands->seen.count; at-- > 1;) {
        struct vmt_nest nest = strands->profile->nests.at[at - 1];
        vmt_shortlist_weigh(&strands->lists->tasks, nest.name, 0, strands->seen.at[at].weight);
        vmt_add(&strands->seen.at[nest.outer].weight, strands->seen.at[at].weight);
    }
    bool threads = vmt_shortlist_close(&strands->lists->threads);
    return vmt_shortlist_close(&strands->lists->tasks) || threads;
}

void vmt_strands_clear(struct vmt_strands *strands)
{
    free(strands->lanes.at);
    free(strands->all.at);
    free(strands->nests.at);
    free(strands->seen.at);
    free(strands->lane_numbers.slots);
    free(strands->thread_numbers.slots);
    free(strands->nest_numbers.slots);
    free(strands->numbers.slots);
}
