#include "diff/diff.h"

#include "base/message.h"
#include "view/view.h"

static bool read_in_step(struct vmt_diff *diff, struct vmt_divergence *divergence)
{
    struct vmt_reading readings[2];
    int begun = 0;
    bool read = true;
    for (int side = 0; side < 2; side++) {
        struct vmt_input *input = &diff->inputs[side];
        struct vmt_observer observer = vmt_divergence_observer(divergence, side);
        readings[side] =
            (struct vmt_reading){.file = input->files.at, .profile = vmt_profile_new()};
        vmt_profile_prepare(readings[side].profile, input->origin, &input->filter, &observer);
    }
    while (begun < 2 && vmt_reading_begin(&readings[begun]))
        begun++;
    for (int side; begun == 2 && (side = vmt_divergence_next(divergence)) >= 0;)
        divergence->sides[side].ended = !vmt_reading_step(&readings[side], 4096);
    for (int side = 0; side < 2; side++) {
        read &= side < begun && vmt_reading_end(&readings[side]);
        vmt_profile_free(readings[side].profile);
    }
    return read;
}

static int compare_events(struct vmt_diff *diff)
{
    struct vmt_divergence divergence;
    for (int side = 0; side < 2; side++) {
        const struct vmt_process *process = diff->sides[side].profile->processes.at;
        const char *path = diff->inputs[side].files.at->path;
        if (!(process->mode & VMT_MODE_TRACE))
            return vmt_error("%s is not a trace; --events needs `vmtap record --trace`", path);
        if (process->dropped_events)
            vmt_note("warning: %s: the runs may diverge only where events were dropped", path);
    }
    vmt_divergence_begin(&divergence, diff->sides[0].profile, diff->sides[1].profile);
    bool read = read_in_step(diff, &divergence);
    if (read)
        vmt_write_divergence(diff->sides, &divergence);
    vmt_divergence_clear(&divergence);
    return read ? 0 : VMT_FAILURE;
}

static int gate(const struct vmt_diff *diff, unsigned values)
{
    int status = 0;
    for (enum vmt_value value = 0; value < VMT_VALUES; value++) {
        struct vmt_change change = vmt_total_change(diff->sides, value);
        double growth = (double)change.after - (double)change.before;
        const char *noun = vmt_value_names[value].noun;
        if (!(values >> value & 1))
            continue;
        if (diff->inputs->filter.function && !change.before && !change.after && value == VMT_TIME)
            status = vmt_error("neither side has any time in %s, so nothing was compared",
                               diff->inputs->filter.function);
        if (100 * growth <= diff->allowed * (double)change.before)
            continue;
        if (vmt_change_is_noise(&change))
            vmt_note("%s: %s is within sampling noise, and passes; record more samples", noun,
                     vmt_change_percent(&change).text);
        else
            status = vmt_error("%s: %s is over the limit of %g%%", noun,
                               vmt_change_percent(&change).text, diff->allowed);
    }
    return status;
}

static int compare_values(struct vmt_diff *diff)
{
    const struct vmt_profile *before = diff->sides[0].profile;
    const struct vmt_profile *after = diff->sides[1].profile;
    unsigned usual = 1U << VMT_TIME | 1U << VMT_CALLS | 1U << VMT_BYTES;
    unsigned values = diff->inputs->value_given
                          ? 1U << diff->inputs->value
                          : usual & vmt_profile_values(before) & vmt_profile_values(after);
    if (before->unitless != after->unitless)
        vmt_note("warning: the folded counts are taken as nanoseconds; --unit says otherwise");
    if ((values & 1U << VMT_TIME) && !before->processes.at->folded &&
        !after->processes.at->folded &&
        vmt_profile_has(before, VMT_CALLS) != vmt_profile_has(after, VMT_CALLS))
        vmt_note("warning: only one side is a trace, and tracing takes time itself");
    if (!diff->output)
        vmt_write_diff(diff->sides, values);
    return diff->gated ? gate(diff, values) : 0;
}

static int compare(struct vmt_diff *diff)
{
    const int firsts[] = {0, diff->first_after, diff->path_count};
    int status = 0;
    for (int side = 0; side < 2 && status == 0; side++)
        status = vmt_input_open(&diff->inputs[side], firsts[side + 1] - firsts[side],
                                diff->paths + firsts[side]);
    if (status == 0 && diff->output)
        status = vmt_export_to(vmt_exporter_named("html"), diff->output, VMT_SHARED,
                               &diff->inputs[1], &diff->inputs[0]);
    if (status != 0 || (diff->output && !diff->gated))
        return status;
    for (int side = 0; side < 2; side++)
        if (!vmt_report_read(&diff->sides[side], NULL))
            return VMT_FAILURE;
    return diff->events ? compare_events(diff) : compare_values(diff);
}

int vmt_diff(struct vmt_diff *diff)
{
    diff->inputs[0].needs_value = true;
    diff->inputs[1] = diff->inputs[0];
    diff->sides[0].out = stdout;
    diff->sides[1] = diff->sides[0];
    for (int side = 0; side < 2; side++) {
        diff->sides[side].source = &diff->inputs[side].source;
        diff->sides[side].profile = vmt_profile_new();
    }
    int status = compare(diff);
    for (int side = 0; side < 2; side++) {
        vmt_profile_free(diff->sides[side].profile);
        vmt_input_close(&diff->inputs[side]);
    }
    return status;
}
