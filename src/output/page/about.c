#include "output/page/about.h"

#include "output/summary.h"
#include "profile/change.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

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
}

void vmt_pack_lane_name(struct vmt_pack *pack, const struct vmt_profile *profile,
                        const struct vmt_track *lane)
{
    const struct vmt_process *process = &profile->processes.at[lane->process];
    struct draft draft;
    open_draft(&draft);
    if (lane->context != VMT_NO_CONTEXT) {
        const struct vmt_context *context = &profile->contexts.at[lane->context];
        write_label(draft.out, profile, context->name);
        for (size_t at = 0; at < profile->contexts.count; at++) {
            const struct vmt_context *other = &profile->contexts.at[at];
            if (other != context && other->process == context->process &&
                other->name == context->name) {
                fprintf(draft.out, " %#" PRIx64, context->id);
                break;
            }
        }
    } else if (lane->os_thread) {
        fprintf(draft.out, "OS thread %" PRIu64, lane->os_thread);
    } else {
        fputs("process", draft.out);
    }
    if (profile->processes.count > 1) {
        fprintf(draft.out, ", pid %" PRIu64, process->pid);
        if (process->host != profile->processes.at[0].host) {
            fputs(" on ", draft.out);
            write_label(draft.out, profile, process->host);
        }
    }
    pack_draft(pack, &draft);
}
