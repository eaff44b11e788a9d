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
        if (!(process->mode & VMT_MODES_WITH_CALLS))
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

/* Returns an exit status. */
static int judge(const struct vmt_diff *diff, enum vmt_value value, unsigned values)
{
    struct vmt_change change = vmt_total_change(diff->sides, value);
    const char *noun = vmt_value_names[value].noun;
    struct vmt_figure percent = vmt_change_percent(&change);
    double excess = (double)change.after - (double)change.before * (1 + diff->allowed / 100);
    if (100 * ((double)change.after - (double)change.before) <=
        diff->allowed * (double)change.before)
        return 0;
    if (vmt_change_is_noise(&change))
        vmt_note(diff->repeated
                     ? "%s: %s is not significant, and passes; more runs would tell"
                     : "%s: %s is within sampling noise, and passes; record more samples",
                 noun, percent.text);
    /* The machine's load moves waiting, and drifts. Where the CPU time is judged too, ask more. */
    else if (value == VMT_TIME && values >> VMT_CPU & 1 && excess <= change.noise)
        vmt_note("%s: %s is not surely over the limit, and passes", noun, percent.text);
    else
        return vmt_error("%s: %s is over the limit of %g%%", noun, percent.text, diff->allowed);
    return 0;
}

static int gate(const struct vmt_diff *diff, unsigned values)
{
    int status = 0;
    bool any[2] = {false, false};
    for (enum vmt_value value = 0; value < VMT_VALUES; value++) {
        if (values >> value & 1) {
            struct vmt_change change = vmt_total_change(diff->sides, value);
            any[0] |= change.before != 0;
            any[1] |= change.after != 0;
            status |= judge(diff, value, values);
        }
    }
    /* A value that was asked for may truly fall to 0. A whole run does not. */
    if (!any[1] && (!any[0] || !diff->inputs->value_given))
        return vmt_error("%s any %s, so nothing was compared",
                         any[0] ? "only the first side has" : "neither side has",
                         vmt_value_names[diff->inputs->value].noun);
    return status;
}

static void warn_of_waiting(const struct vmt_report sides[2])
{
    struct vmt_change time = vmt_total_change(sides, VMT_TIME);
    struct vmt_change wait = vmt_total_change(sides, VMT_WAIT);
    struct vmt_change cpu = vmt_total_change(sides, VMT_CPU);
    uint64_t size = vmt_change_size(&wait);
    if (size > vmt_change_size(&time) / 2 && size > time.before / 50 && !vmt_change_is_noise(&wait))
        vmt_note("warning: the change lies in waiting (%s to %s), which the machine's load moves "
                 "too; CPU time changed by %s. Try --value cpu, or several --runs a side",
                 vmt_duration(wait.before).text, vmt_duration(wait.after).text,
                 vmt_change_percent(&cpu).text);
}

/* Those that every file of both sides has. */
static unsigned common_values(const struct vmt_report sides[2])
{
    unsigned values = ~0U;
    for (int side = 0; side < 2; side++)
        for (size_t at = 0; at < sides[side].profile->processes.count; at++)
            for (enum vmt_value value = 0; value < VMT_VALUES; value++)
                if (!vmt_process_has(&sides[side].profile->processes.at[at], value))
                    values &= ~(1U << value);
    return values;
}

static unsigned wanted_values(const struct vmt_diff *diff)
{
    if (diff->inputs->value_given)
        return 1U << diff->inputs->value;
    return 1U << VMT_TIME | (unsigned)diff->repeated << VMT_CPU | 1U << VMT_CALLS | 1U << VMT_BYTES;
}

static int compare_values(struct vmt_diff *diff)
{
    const struct vmt_profile *before = diff->sides[0].profile;
    const struct vmt_profile *after = diff->sides[1].profile;
    unsigned common = common_values(diff->sides);
    unsigned values = wanted_values(diff) & common;
    if (before->unitless != after->unitless)
        vmt_note("warning: the folded counts are taken as nanoseconds; --unit says otherwise");
    if ((values & 1U << VMT_TIME) && !before->processes.at->folded &&
        !after->processes.at->folded &&
        vmt_profile_has(before, VMT_CALLS) != vmt_profile_has(after, VMT_CALLS))
        vmt_note("warning: only one side is a trace, and tracing takes time itself");
    else if ((values & 1U << VMT_TIME) && (common & 1U << VMT_CALLS) &&
             vmt_profile_has(before, VMT_SAMPLES) != vmt_profile_has(after, VMT_SAMPLES))
        vmt_note("warning: only one side is a coarse trace, whose calls take less time");
    if (!diff->output)
        vmt_write_diff(diff->sides, values);
    if (!diff->repeated && values >> VMT_TIME & 1 && common >> VMT_WAIT & 1)
        warn_of_waiting(diff->sides);
    return diff->gated ? gate(diff, values) : 0;
}

static int check_runs(const struct vmt_diff *diff)
{
    size_t before = diff->inputs[0].runs, after = diff->inputs[1].runs;
    if (before < 2 || after < 2)
        return vmt_usage_error("diff", "--runs needs two runs or more on each side; five are good");
    if (diff->output && before != after)
        return vmt_usage_error("diff",
                               "a page adds up each side, so -o needs as many runs on both");
    return 0;
}

static int compare(struct vmt_diff *diff, struct vmt_runs runs[2])
{
    const int firsts[] = {0, diff->first_after, diff->path_count};
    int status = 0;
    for (int side = 0; side < 2 && status == 0; side++)
        status = vmt_input_open(&diff->inputs[side], firsts[side + 1] - firsts[side],
                                diff->paths + firsts[side]);
    if (status == 0 && diff->repeated)
        status = check_runs(diff);
    if (status == 0 && diff->output)
        status = vmt_export_to(vmt_exporter_named("html"), diff->output, VMT_SHARED,
                               &diff->inputs[1], &diff->inputs[0]);
    if (status != 0 || (diff->output && !diff->gated))
        return status;
    for (int side = 0; side < 2; side++) {
        runs[side] = (struct vmt_runs){wanted_values(diff), .by_total = diff->sides->by_total};
        diff->sides[side].runs = diff->repeated ? &runs[side] : NULL;
        diff->inputs[side].after_run = diff->repeated ? vmt_runs_add : NULL;
        diff->inputs[side].data = &runs[side];
        if (!vmt_report_read(&diff->sides[side], NULL))
            return VMT_FAILURE;
    }
    return diff->events ? compare_events(diff) : compare_values(diff);
}

int vmt_diff(struct vmt_diff *diff)
{
    struct vmt_runs runs[2] = {0};
    diff->inputs[0].needs_value = diff->inputs[0].in_each_file = true;
    diff->inputs[1] = diff->inputs[0];
    diff->sides[0].out = stdout;
    diff->sides[1] = diff->sides[0];
    for (int side = 0; side < 2; side++) {
        diff->sides[side].source = &diff->inputs[side].source;
        diff->sides[side].profile = vmt_profile_new();
    }
    int status = compare(diff, runs);
    for (int side = 0; side < 2; side++) {
        vmt_profile_free(diff->sides[side].profile);
        vmt_runs_clear(&runs[side]);
        vmt_input_close(&diff->inputs[side]);
    }
    return status;
}
