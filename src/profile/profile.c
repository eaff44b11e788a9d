#include "profile/profile.h"

#include <stdlib.h>

struct vmt_profile *vmt_profile_new(void)
{
    struct vmt_profile *profile = vmt_allocate(1, sizeof *profile);
    vmt_tree_init(&profile->tree);
    return profile;
}

void vmt_profile_free(struct vmt_profile *profile)
{
    if (!profile)
        return;
    vmt_tree_clear(&profile->tree);
    free(profile->processes.at);
    free(profile->contexts.at);
    free(profile->tracks.at);
    free(profile->nests.at);
    free(profile->nest_numbers.slots);
    free(profile);
}

bool vmt_process_has(const struct vmt_process *process, enum vmt_value value)
{
    bool traced = process->mode & VMT_MODES_WITH_CALLS;
    if (process->folded)
        return value == process->folded_value;
    if (value == VMT_SAMPLES)
        return !(process->mode & VMT_MODE_TRACE);
    if (value == VMT_CPU || value == VMT_WAIT)
        return !traced;
    if (value == VMT_COMPILED)
        return process->compiled_time;
    if (value == VMT_CALLS)
        return traced;
    return value == VMT_TIME || process->alloc_bytes || process->allocations;
}

bool vmt_profile_has(const struct vmt_profile *profile, enum vmt_value value)
{
    for (size_t at = 0; at < profile->processes.count; at++)
        if (vmt_process_has(&profile->processes.at[at], value))
            return true;
    return false;
}

uint64_t vmt_process_origin(const struct vmt_record *process)
{
    uint64_t origin = process->as.process.unix_time;
    if (process->as.process.from > process->time)
        vmt_add(&origin, process->as.process.from - process->time);
    return origin;
}

void vmt_profile_prepare(struct vmt_profile *profile, uint64_t origin,
                         const struct vmt_filter *filter, const struct vmt_observer *observer)
{
    profile->origin = origin;
    if (filter)
        profile->filter = *filter;
    if (observer)
        profile->observer = *observer;
    if (!profile->filter.by_end || profile->filter.to > VMT_END_OF_TIME)
        profile->filter.to = VMT_END_OF_TIME;
    if (profile->filter.from > profile->filter.to)
        profile->filter.from = profile->filter.to;
    profile->start = profile->end = profile->filter.from;
    profile->tree.focus = profile->filter.function;
    vmt_tree_gap(&profile->tree, "[engine]");
}
