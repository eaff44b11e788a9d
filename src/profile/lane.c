#include "profile/lane.h"

#include <stdlib.h>

uint32_t vmt_feed_context(struct vmt_feed *feed, uint64_t stream)
{
    struct vmt_profile *profile = feed->profile;
    uint32_t found = vmt_map_get(&feed->context_numbers, stream, 0);
    if (found)
        return found - 1;
    VMT_APPEND(profile->contexts)->process = (uint32_t)profile->processes.count - 1;
    vmt_map_set(&feed->context_numbers, stream, 0, (uint32_t)profile->contexts.count);
    return (uint32_t)profile->contexts.count - 1;
}

uint32_t vmt_feed_track(struct vmt_feed *feed, uint32_t context, uint64_t os_thread)
{
    struct vmt_profile *profile = feed->profile;
    uint32_t found = vmt_map_get(&feed->track_numbers, os_thread, context);
    if (found)
        return found - 1;
    *VMT_APPEND(profile->tracks) =
        (struct vmt_track){(uint32_t)profile->processes.count - 1, context, os_thread};
    vmt_map_set(&feed->track_numbers, os_thread, context, (uint32_t)profile->tracks.count);
    return (uint32_t)profile->tracks.count - 1;
}

bool vmt_context_wanted(const struct vmt_profile *profile, uint32_t number)
{
    const char *wanted = profile->filter.context;
    if (!wanted || number == VMT_NO_CONTEXT)
        return true;
    const struct vmt_context *context = &profile->contexts.at[number];
    char *end;
    uint64_t id = strtoull(wanted, &end, 0);
    return (end != wanted && !*end && id == context->id) ||
           vmt_label_matches(vmt_tree_text(&profile->tree, context->name), wanted);
}

bool vmt_feed_side_track(struct vmt_feed *feed, const struct vmt_lane *lane, uint64_t stream,
                         uint32_t *track)
{
    uint32_t context = stream ? vmt_feed_context(feed, stream) : lane->context;
    *track = vmt_feed_track(feed, context, 0);
    return vmt_context_wanted(feed->profile, context);
}
