#include "output/export/common.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Above every process id that Linux gives out. */
enum { FIRST_SPARE_PID = 5000000 };

struct vmt_figure vmt_export_decimal(uint64_t nanoseconds, unsigned places)
{
    struct vmt_figure figure;
    char reversed[sizeof figure.text];
    size_t length = 0;
    for (unsigned place = 0; place < places; place++, nanoseconds /= 10)
        if (length > 0 || nanoseconds % 10 != 0)
            reversed[length++] = (char)('0' + nanoseconds % 10);
    if (length > 0)
        reversed[length++] = '.';
    do
        reversed[length++] = (char)('0' + nanoseconds % 10);
    while ((nanoseconds /= 10) != 0);
    for (size_t at = 0; at < length; at++)
        figure.text[at] = reversed[length - 1 - at];
    figure.text[length] = '\0';
    return figure;
}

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
    char text[256];
    snprintf(text, sizeof text,
             "Dropped events: %s. Dropped samples: %s. Cut stacks: %s. Cut files: %s.",
             vmt_count(events).text, vmt_count(samples).text, vmt_count(stacks).text,
             vmt_count(files).text);
    return vmt_copy_text(text, strlen(text));
}

void vmt_export_track_name(FILE *out, const struct vmt_profile *profile, uint32_t track)
{
    const struct vmt_track *shown = &profile->tracks.at[track];
    if (shown->context == VMT_NO_CONTEXT) {
        fputs("process", out);
    } else {
        uint32_t name = profile->contexts.at[shown->context].name;
        vmt_write_text(out, VMT_AS_JSON, vmt_tree_text(&profile->tree, name));
        fprintf(out, " #%" PRIu32, shown->context + 1);
    }
    if (shown->os_thread)
        fprintf(out, " on thread %" PRIu64, shown->os_thread);
}

uint32_t vmt_export_pid(struct vmt_export_pids *pids, const struct vmt_profile *profile,
                        uint32_t process)
{
    VMT_EXTEND(pids->of, process + 1);
    if (!pids->of.at[process]) {
        uint64_t pid = profile->processes.at[process].pid;
        if (pid == 0 || pid >= FIRST_SPARE_PID || vmt_map_get(&pids->taken, pid, 0))
            pid = FIRST_SPARE_PID + process;
        vmt_map_set(&pids->taken, pid, 0, 1);
        pids->of.at[process] = (uint32_t)pid;
    }
    return pids->of.at[process];
}

void vmt_export_pids_clear(struct vmt_export_pids *pids)
{
    free(pids->of.at);
    free(pids->taken.slots);
}

char *vmt_export_quoted(const char *text)
{
    char *inside = vmt_escaped(VMT_AS_JSON, text, strlen(text));
    size_t size = strlen(inside) + sizeof "\"\"";
    char *quoted = vmt_allocate(size, 1);
    snprintf(quoted, size, "\"%s\"", inside);
    free(inside);
    return quoted;
}

const char *vmt_export_name(struct vmt_export_names *names, const struct vmt_tree *tree,
                            uint32_t label)
{
    if (label >= names->of.count)
        VMT_EXTEND(names->of, label + 1);
    if (!names->of.at[label])
        names->of.at[label] = vmt_export_quoted(vmt_tree_text(tree, label));
    return names->of.at[label];
}

void vmt_export_names_clear(struct vmt_export_names *names)
{
    for (size_t at = 0; at < names->of.count; at++)
        free(names->of.at[at]);
    free(names->of.at);
}
