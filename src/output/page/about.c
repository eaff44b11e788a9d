#include "output/page/about.h"

#include "output/summary.h"
#include "profile/change.h"
#include "profile/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct draft {
    FILE *out;
    char *text;
    size_t length;
};

static void open_draft(struct draft *draft)
{
    draft->out = open_memstream(&draft->text, &draft->length);
    if (!draft->out)
        vmt_out_of_memory();
}

static void pack_draft(struct vmt_pack *pack, struct draft *draft)
{
    if (fclose(draft->out) != 0)
        vmt_out_of_memory();
    vmt_pack_text(pack, draft->text);
    free(draft->text);
}

static void write_label(FILE *out, const struct vmt_profile *profile, uint32_t label)
{
    vmt_write_text(out, VMT_AS_TERMINAL, vmt_tree_text(&profile->tree, label));
}

/* What the recorders could not do, each once, as further lines of the summary. */
static void write_notes(FILE *out, const struct vmt_profile *profile)
{
    struct vmt_map written = {0};
    for (size_t at = 0; at < profile->processes.count; at++) {
        const struct vmt_process *process = &profile->processes.at[at];
        for (size_t note = 0; note < sizeof process->notes / sizeof *process->notes; note++) {
            if (!process->notes[note] || vmt_map_get(&written, process->notes[note], 0))
                continue;
            vmt_map_set(&written, process->notes[note], 0, 1);
            fputs("warning  ", out);
            write_label(out, profile, process->notes[note]);
            putc('\n', out);
        }
    }
    free(written.slots);
}

static void pack_grain(struct vmt_pack *pack, const struct vmt_profile *profile,
                       enum vmt_value value)
{
    struct vmt_grain grain = vmt_grain_of(profile, value);
    vmt_pack_number(pack, (uint64_t)fmin(sqrt(grain.per_sample) + grain.per_unit, 0x1p62));
}

/* Which file has no such value, in the words of `vmtap diff`; or nothing. */
static void pack_lack(struct vmt_pack *pack, const struct vmt_profile *profile,
                      enum vmt_value value)
{
    const struct vmt_process *process = profile->processes.at;
    const struct vmt_process *end = process + profile->processes.count;
    struct draft draft;
    open_draft(&draft);
    while (process < end && vmt_process_has(process, value))
        process++;
    if (process < end) {
        write_label(draft.out, profile, process->path);
        fprintf(draft.out, " has no %s; %s", vmt_value_names[value].noun,
                vmt_value_names[value].advice);
    }
    pack_draft(pack, &draft);
}

void vmt_pack_about(struct vmt_pack *pack, const struct vmt_profile *profile)
{
    const struct vmt_process *processes = profile->processes.at;
    struct draft draft;
    open_draft(&draft);
    write_label(draft.out, profile, processes[0].path);
    if (profile->processes.count > 1)
        fprintf(draft.out, " and %zu more", profile->processes.count - 1);
    pack_draft(pack, &draft);
    vmt_pack_name(pack,
                  processes[0].folded ? "" : vmt_tree_text(&profile->tree, processes[0].command));

    open_draft(&draft);
    vmt_write_summary(draft.out, profile);
    write_notes(draft.out, profile);
    pack_draft(pack, &draft);

    pack_grain(pack, profile, VMT_TIME);
    pack_grain(pack, profile, VMT_BYTES);
    static const enum vmt_value values[] = {VMT_TIME,  VMT_CPU,   VMT_WAIT,
                                            VMT_CALLS, VMT_BYTES, VMT_LIVE_BYTES};
    for (size_t at = 0; at < sizeof values / sizeof *values; at++) {
        vmt_pack_number(pack, vmt_profile_has(profile, values[at]));
        pack_lack(pack, profile, values[at]);
    }
}

static void write_option(FILE *out, const char *option, const char *value)
{
    if (!value)
        return;
    fprintf(out, " --%s ", option);
    vmt_write_text(out, VMT_AS_TERMINAL, value);
}

void vmt_pack_filter(struct vmt_pack *pack, const struct vmt_filter *filter)
{
    struct draft draft;
    open_draft(&draft);
    write_option(draft.out, "context", filter->context);
    if (filter->by_thread)
        write_option(draft.out, "thread", vmt_id(filter->thread).text);
    write_option(draft.out, "task", filter->task);
    write_option(draft.out, "function", filter->function);
    if (filter->from)
        write_option(draft.out, "from", vmt_moment(filter->from).text);
    if (filter->by_end)
        write_option(draft.out, "to", vmt_moment(filter->to).text);
    pack_draft(pack, &draft);
}

void vmt_pack_path(struct vmt_pack *pack, const struct vmt_text *label)
{
    struct vmt_place whole = vmt_text_place(label), shown = vmt_label_place(label->text);
    char *path = vmt_copy_text(whole.file ? whole.file : "",
                               whole.file_length > shown.file_length ? whole.file_length : 0);
    vmt_pack_name(pack, path);
    free(path);
}

/* `namesakes` counts the contexts by name and process. */
static void write_lane_name(FILE *out, const struct vmt_profile *profile,
                            const struct vmt_track *lane, const struct vmt_map *namesakes)
{
    const struct vmt_process *process = &profile->processes.at[lane->process];
    if (lane->context != VMT_NO_CONTEXT) {
        const struct vmt_context *context = &profile->contexts.at[lane->context];
        write_label(out, profile, context->name);
        if (vmt_map_get(namesakes, context->name, context->process) > 1)
            fprintf(out, " %#" PRIx64, context->id);
    } else if (process->folded) {
        fputs("folded stacks", out);
        return;
    } else if (lane->os_thread) {
        fprintf(out, "OS thread %" PRIu64, lane->os_thread);
    } else {
        fputs("process", out);
    }
    if (profile->processes.count > 1) {
        fprintf(out, ", pid %" PRIu64, process->pid);
        if (process->host != profile->processes.at[0].host) {
            fputs(" on ", out);
            write_label(out, profile, process->host);
        }
    }
}

void vmt_pack_lanes(struct vmt_pack *pack, const struct vmt_profile *profile,
                    const struct vmt_track *lanes, size_t count, size_t side)
{
    struct vmt_map namesakes = {0};
    for (size_t at = 0; at < profile->contexts.count; at++) {
        const struct vmt_context *context = &profile->contexts.at[at];
        vmt_map_set(&namesakes, context->name, context->process,
                    vmt_map_get(&namesakes, context->name, context->process) + 1);
    }
    for (size_t at = 0; at < count; at++) {
        const struct vmt_track *lane = &lanes[at];
        const struct vmt_process *process = &profile->processes.at[lane->process];
        bool is_context = lane->context != VMT_NO_CONTEXT;
        uint64_t freed = is_context ? profile->contexts.at[lane->context].freed : 0;
        struct draft draft;
        open_draft(&draft);
        write_lane_name(draft.out, profile, lane, &namesakes);
        pack_draft(pack, &draft);
        vmt_pack_number(pack, side);
        vmt_pack_number(pack, freed ? freed : process->end);
        vmt_pack_number(pack, process->mode & VMT_MODE_TRACE ? 0 : process->interval);
        vmt_pack_number(pack, process->folded);
    }
    free(namesakes.slots);
}
