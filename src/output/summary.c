#include "output/summary.h"

#include <inttypes.h>
#include <string.h>

#define SAMPLED_CALLS ", so the time of calls is sampled"

const char *vmt_process_method(const struct vmt_process *process)
{
    if (process->folded)
        return "folded";
    if (process->mode & VMT_MODE_TRACE)
        return "trace";
    if (process->mode & VMT_MODE_COARSE)
        return "coarse";
    if (process->mode & VMT_MODE_KERNEL)
        return "kernel";
    return process->mode & VMT_MODE_SIGNAL ? "signal" : "tick";
}

double vmt_process_rate(const struct vmt_process *process)
{
    return process->sampled_time ? 1e9 * (double)process->samples / (double)process->sampled_time
                                 : 0;
}

char *vmt_describe_clocks(const struct vmt_profile *profile)
{
    struct vmt_map named = {0};
    char *text = NULL;
    for (size_t at = 0; at < profile->processes.count; at++) {
        const struct vmt_process *process = &profile->processes.at[at];
        if (!process->clock || vmt_map_get(&named, process->clock, 0))
            continue;
        vmt_map_set(&named, process->clock, 0, 1);
        char *longer = vmt_format("%s%s%s%s", text ? text : "", text ? "; " : "",
                                  vmt_tree_text(&profile->tree, process->clock),
                                  process->mode & VMT_MODE_COARSE ? SAMPLED_CALLS : "");
        free(text);
        text = longer;
    }
    free(named.slots);
    return text;
}

static bool recorded_alike(const struct vmt_process *one, const struct vmt_process *other)
{
    return one->folded == other->folded && one->mode == other->mode && one->clock == other->clock &&
           one->interval == other->interval && one->alloc_bytes == other->alloc_bytes;
}

static void add_counts(struct vmt_process *sum, const struct vmt_process *more)
{
    vmt_add(&sum->events, more->events);
    vmt_add(&sum->samples, more->samples);
    vmt_add(&sum->sampled_time, more->sampled_time);
    vmt_add(&sum->not_sampled_time, more->not_sampled_time);
    vmt_add(&sum->timer_cpu, more->timer_cpu);
    vmt_add(&sum->active, more->active);
    vmt_add(&sum->elapsed, more->elapsed);
    vmt_add(&sum->dropped_events, more->dropped_events);
    vmt_add(&sum->dropped_samples, more->dropped_samples);
    vmt_add(&sum->cut_stacks, more->cut_stacks);
    vmt_add(&sum->discarded_bytes, more->discarded_bytes);
}

static void write_label(FILE *out, const struct vmt_profile *profile, const char *before,
                        uint32_t label)
{
    if (!*vmt_tree_text(&profile->tree, label))
        return;
    fputs(before, out);
    vmt_write_text(out, VMT_AS_TERMINAL, vmt_tree_text(&profile->tree, label));
}

static void write_command(FILE *out, const char *command)
{
    size_t length = strnlen(command, 80);
    while (length && (command[length] & 0xc0) == 0x80)
        length--;
    fputs(*command ? ": " : "", out);
    vmt_write_bytes(out, VMT_AS_TERMINAL, command, length);
    fputs(command[length] ? "..." : "", out);
}

static void write_files(FILE *out, const struct vmt_profile *profile)
{
    enum { LISTED = 3 };
    size_t count = profile->processes.count;
    size_t listed = count > LISTED + 1 ? LISTED : count;
    for (size_t at = 0; at < listed; at++) {
        const struct vmt_process *process = &profile->processes.at[at];
        write_label(out, profile, "file     ", process->path);
        if (!process->folded) {
            write_command(out, vmt_tree_text(&profile->tree, process->command));
            fprintf(out, " (pid %" PRIu64, process->pid);
            write_label(out, profile, " on ", process->host);
            fprintf(out, ", %s)", vmt_duration(process->end - process->start).text);
        }
        putc('\n', out);
    }
    if (listed < count)
        fprintf(out, "         and %zu more\n", count - listed);
}

static void write_method(FILE *out, const struct vmt_profile *profile,
                         const struct vmt_process *sum)
{
    if (sum->folded) {
        fprintf(out, "method   %s folded stacks\n", vmt_count(sum->events).text);
        return;
    }
    if (sum->mode & VMT_MODE_TRACE) {
        fprintf(out, "method   trace%s: %s events",
                sum->mode & VMT_MODE_KERNEL ? " from the kernel" : "", vmt_count(sum->events).text);
    } else {
        if (sum->mode & VMT_MODE_COARSE)
            fprintf(out, "method   coarse trace: %s events, timed by", vmt_count(sum->events).text);
        else
            fprintf(out, "method   %s sampler:", vmt_process_method(sum));
        fprintf(out, " %s samples at %s", vmt_count(sum->samples).text,
                vmt_rate(vmt_process_rate(sum)).text);
        if (sum->interval)
            fprintf(out, " (asked for %s)", vmt_rate(1e9 / (double)sum->interval).text);
    }
    if (sum->alloc_bytes > 1)
        fprintf(out, "; allocations sampled every %s", vmt_size(sum->alloc_bytes).text);
    else if (sum->alloc_bytes)
        fputs("; every allocation", out);
    fputs("\nclock    wall time", out);
    write_label(out, profile, ", ", sum->clock);
    fputs(sum->mode & VMT_MODE_COARSE ? SAMPLED_CALLS : "", out);
    if (sum->timer_cpu)
        fprintf(out, "; the timer thread used %s of CPU (%s)", vmt_duration(sum->timer_cpu).text,
                vmt_percent((double)sum->timer_cpu, (double)sum->elapsed).text);
    if (sum->active && sum->active < sum->elapsed - sum->elapsed / 50)
        fprintf(out, "; paused for %s", vmt_duration(sum->elapsed - sum->active).text);
    putc('\n', out);
}

static void write_methods(FILE *out, const struct vmt_profile *profile)
{
    const struct vmt_process *all = profile->processes.at;
    for (size_t at = 0; at < profile->processes.count; at++) {
        size_t first = 0;
        while (!recorded_alike(&all[first], &all[at]))
            first++;
        if (first < at)
            continue;
        struct vmt_process sum = all[at];
        for (size_t other = at + 1; other < profile->processes.count; other++)
            if (recorded_alike(&sum, &all[other]))
                add_counts(&sum, &all[other]);
        write_method(out, profile, &sum);
    }
}

static void write_losses(FILE *out, const struct vmt_profile *profile)
{
    struct vmt_process sum = {.folded = true};
    uint64_t cut_files = 0;
    for (size_t at = 0; at < profile->processes.count; at++) {
        add_counts(&sum, &profile->processes.at[at]);
        sum.folded &= profile->processes.at[at].folded;
        cut_files += profile->processes.at[at].cut;
    }
    if (sum.folded)
        return;
    const struct {
        uint64_t count;
        const char *what;
    } losses[] = {{sum.dropped_events, "events dropped"},
                  {sum.dropped_samples, "samples dropped"},
                  {sum.cut_stacks, "stacks cut"},
                  {cut_files, cut_files == 1 ? "file lacks its end" : "files lack their ends"}};
    const char *separator = "losses   ";
    for (size_t at = 0; at < sizeof losses / sizeof *losses; at++) {
        if (losses[at].count) {
            fprintf(out, "%s%s %s", separator, vmt_count(losses[at].count).text, losses[at].what);
            separator = ", ";
        }
    }
    fputs(*separator == ',' ? "" : "losses   none", out);
    if (sum.discarded_bytes)
        fprintf(out, "; the flight recorder discarded %s of older data",
                vmt_size(sum.discarded_bytes).text);
    putc('\n', out);
    char *warning = vmt_not_sampled_warning(sum.not_sampled_time, sum.sampled_time);
    if (warning)
        fprintf(out, "warning  %s\n", warning);
    free(warning);
}

static void write_filter(FILE *out, const struct vmt_profile *profile)
{
    const struct vmt_filter *filter = &profile->filter;
    const char *const texts[] = {filter->context, filter->task, filter->function};
    static const char *const words[] = {"context", "task", "function"};
    const char *separator = "filter   ";
    for (int at = 0; at < 3; at++) {
        if (texts[at]) {
            fprintf(out, "%s%s ", separator, words[at]);
            vmt_write_text(out, VMT_AS_TERMINAL, texts[at]);
            separator = ", ";
        }
    }
    if (filter->by_thread) {
        fprintf(out, "%sthread %s", separator, vmt_id(filter->thread).text);
        separator = ", ";
    }
    if (filter->from || filter->by_end) {
        fprintf(out, "%sfrom %s to %s", separator, vmt_moment(profile->start).text,
                vmt_moment(profile->end).text);
        separator = ", ";
    }
    if (*separator == ',')
        putc('\n', out);
}

static void write_total(FILE *out, const struct vmt_profile *profile)
{
    struct vmt_values values = vmt_tree_sum(&profile->tree);
    const uint64_t *total = values.of;
    const char *separator = "total    ";
    if (vmt_profile_has(profile, VMT_TIME)) {
        fprintf(out, "%s%s", separator, vmt_amount(profile, VMT_TIME, total[VMT_TIME]).text);
        if (vmt_profile_tells_waits(profile))
            fprintf(out, ": %s on the CPU, %s waiting",
                    vmt_duration(total[VMT_TIME] - total[VMT_WAIT]).text,
                    vmt_duration(total[VMT_WAIT]).text);
        separator = "; ";
    }
    for (enum vmt_value value = VMT_CPU; value < VMT_VALUES; value++) {
        bool usual = value == VMT_COMPILED || value == VMT_CALLS || value == VMT_BYTES ||
                     value == VMT_LIVE_BYTES;
        if (!vmt_profile_has(profile, value) || (!usual && *separator == ';'))
            continue;
        fprintf(out, "%s%s %s", separator, vmt_amount(profile, value, total[value]).text,
                value == VMT_BYTES        ? "allocated"
                : value == VMT_COMPILED   ? "in compiled code"
                : value == VMT_LIVE_BYTES ? "still live"
                                          : vmt_value_names[value].noun);
        separator = "; ";
    }
    putc('\n', out);
}

void vmt_write_summary(FILE *out, const struct vmt_profile *profile)
{
    write_files(out, profile);
    write_methods(out, profile);
    write_losses(out, profile);
    write_filter(out, profile);
    write_total(out, profile);
}
