#include "output/export/common.h"

#include <inttypes.h>
#include <stdlib.h>

/* Above every process id that Linux gives out. */
enum { FIRST_SPARE_PID = 5000000 };

char *vmt_export_losses(const struct vmt_profile *profile)
{
    uint64_t events = 0, samples = 0, stacks = 0, files = 0;
    for (size_t at = 0; at < profile->processes.count; at++) {
        const struct vmt_process *process = &profile->processes.at[at];
        vmt_add(&events, process->dropped_events);
        vmt_add(&samples, process->dropped_samples);
        vmt_add(&stacks, process->cut_stacks);
        files += process->cut;
    }
    if (!events && !samples && !stacks && !files)
        return NULL;
    return vmt_format("Dropped events: %s. Dropped samples: %s. Cut stacks: %s. Cut files: %s.",
                      vmt_count(events).text, vmt_count(samples).text, vmt_count(stacks).text,
                      vmt_count(files).text);
}

char *vmt_export_track_name(const struct vmt_profile *profile, uint32_t track)
{
    const struct vmt_track *shown = &profile->tracks.at[track];
    char thread[40] = "";
    if (shown->os_thread)
        snprintf(thread, sizeof thread, " on thread %" PRIu64, shown->os_thread);
    if (shown->context == VMT_NO_CONTEXT)
        return vmt_format("process%s", thread);
    const char *name = vmt_tree_text(&profile->tree, profile->contexts.at[shown->context].name);
    return vmt_format("%s #%" PRIu32 "%s", name, shown->context + 1, thread);
}

const char *vmt_export_process_name(const struct vmt_profile *profile, uint32_t process)
{
    const struct vmt_process *file = &profile->processes.at[process];
    return vmt_tree_text(&profile->tree, file->command ? file->command : file->path);
}

uint32_t *vmt_export_pids(const struct vmt_profile *profile)
{
    uint32_t *pids = vmt_allocate(profile->processes.count, sizeof *pids);
    struct vmt_map taken = {0};
    for (uint32_t process = 0; process < profile->processes.count; process++) {
        uint64_t pid = profile->processes.at[process].pid;
        bool usable = pid > 0 && pid < FIRST_SPARE_PID && !vmt_map_get(&taken, pid, 0);
        pids[process] = usable ? (uint32_t)pid : FIRST_SPARE_PID + process;
        vmt_map_set(&taken, pids[process], 0, 1);
    }
    free(taken.slots);
    return pids;
}
