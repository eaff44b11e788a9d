#include "output/summary.h"

#include <inttypes.h>
#include <string.h>

#define SAMPLE "record without --trace"
#define ALLOC "record with --alloc"

const struct vmt_value_name vmt_value_names[VMT_VALUES] = {
    [VMT_TIME] = {"time", "time_ns", "time", "leave out --value"},
    [VMT_CPU] = {"cpu", "cpu_ns", "CPU time", SAMPLE},
    [VMT_WAIT] = {"wait", "wait_ns", "waiting time", SAMPLE},
    [VMT_SAMPLES] = {"samples", "samples", "samples", SAMPLE},
    [VMT_CALLS] = {"calls", "calls", "calls", "record with --trace"},
    [VMT_BYTES] = {"bytes", "bytes", "allocated bytes", ALLOC},
    [VMT_OBJECTS] = {"objects", "objects", "allocated objects", ALLOC},
    [VMT_LIVE_BYTES] = {"live", "live_bytes", "live bytes", ALLOC},
    [VMT_LIVE_OBJECTS] = {"live-objects", "live_objects", "live objects", ALLOC},
};

struct vmt_figure vmt_amount(const struct vmt_profile *profile, enum vmt_value value,
                             uint64_t amount)
{
    if (value <= VMT_WAIT && !profile->unitless)
        return vmt_duration(amount);
    return value == VMT_BYTES || value == VMT_LIVE_BYTES ? vmt_size(amount) : vmt_count(amount);
}

bool vmt_profile_tells_waits(const struct vmt_profile *profile)
{
    for (size_t at = 0; at < profile->processes.count; at++)
        if (!vmt_process_has(&profile->processes.at[at], VMT_WAIT))
            return false;
    return true;
}

unsigned vmt_profile_values(const struct vmt_profile *profile)
{
    unsigned chosen = 0;
    for (int value = 0; value < VMT_VALUES; value++)
        chosen |= (unsigned)vmt_profile_has(profile, (enum vmt_value)value) << value;
    return chosen;
}

static const char *method_of(const struct vmt_process *process)
{
    if (process->folded)
        return "folded";
    if (process->mode & VMT_MODE_TRACE)
        return "trace";
    if (process->mode & VMT_MODE_KERNEL)
        return "kernel";
    return process->mode & VMT_MODE_SIGNAL ? "signal" : "tick";
}

static double rate_of(const struct vmt_process *process)
{
    return process->sampled_time ? 1e9 * (double)process->samples / (double)process->sampled_time
                                 : 0;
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
        fprintf(out, "method   %s sampler: %s samples at %s", method_of(sum),
                vmt_count(sum->samples).text, vmt_rate(rate_of(sum)).text);
        if (sum->interval)
            fprintf(out, " (asked for %s)", vmt_rate(1e9 / (double)sum->interval).text);
    }
    if (sum->alloc_bytes > 1)
        fprintf(out, "; allocations sampled every %s", vmt_size(sum->alloc_bytes).text);
    else if (sum->alloc_bytes)
        fputs("; every allocation", out);
    fputs("\nclock    wall time", out);
    write_label(out, profile, ", ", sum->clock);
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
}

static void write_filter(FILE *out, const struct vmt_profile *profile)
{
    const struct vmt_filter *filter = &profile->filter;
    const char *const texts[] = {filter->context, filter->function};
    const char *separator = "filter   ";
    for (int at = 0; at < 2; at++) {
        if (texts[at]) {
            fprintf(out, "%s%s ", separator, at ? "function" : "context");
            vmt_write_text(out, VMT_AS_TERMINAL, texts[at]);
            separator = ", ";
        }
    }
    if (filter->by_thread) {
        fprintf(out, filter->thread >> 24 ? "%sthread %#" PRIx64 : "%sthread %" PRIu64, separator,
                filter->thread);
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
    for (enum vmt_value value = VMT_WAIT; value < VMT_VALUES; value++) {
        bool usual = value == VMT_CALLS || value == VMT_BYTES || value == VMT_LIVE_BYTES;
        if (!vmt_profile_has(profile, value) || (!usual && *separator == ';'))
            continue;
        fprintf(out, "%s%s %s", separator, vmt_amount(profile, value, total[value]).text,
                value == VMT_BYTES        ? "allocated"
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

void vmt_write_values_json(FILE *out, unsigned chosen, const struct vmt_values *values)
{
    const char *separator = "";
    putc('{', out);
    for (int value = 0; value < VMT_VALUES; value++) {
        if (chosen >> value & 1) {
            fprintf(out, "%s\"%s\":%" PRIu64, separator, vmt_value_names[value].key,
                    values->of[value]);
            separator = ",";
        }
    }
    putc('}', out);
}

static void write_process_json(FILE *out, const struct vmt_tree *tree,
                               const struct vmt_process *process)
{
    const struct {
        const char *key;
        uint32_t label;
    } texts[] = {{"path", process->path},
                 {"command", process->command},
                 {"host", process->host},
                 {"clock", process->clock}};
    const struct {
        const char *key;
        uint64_t number;
    } numbers[] = {{"pid", process->pid},
                   {"parent_pid", process->parent_pid},
                   {"start_ns", process->start},
                   {"end_ns", process->end},
                   {"active_ns", process->active},
                   {"interval_ns", process->interval},
                   {"alloc_bytes", process->alloc_bytes},
                   {"events", process->events},
                   {"samples", process->samples},
                   {"timer_cpu_ns", process->timer_cpu},
                   {"dropped_events", process->dropped_events},
                   {"dropped_samples", process->dropped_samples},
                   {"cut_stacks", process->cut_stacks},
                   {"discarded_bytes", process->discarded_bytes}};
    putc('{', out);
    for (size_t at = 0; at < sizeof texts / sizeof *texts; at++) {
        fprintf(out, "\"%s\":", texts[at].key);
        vmt_write_json(out, vmt_tree_text(tree, texts[at].label));
        putc(',', out);
    }
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++)
        fprintf(out, "\"%s\":%" PRIu64 ",", numbers[at].key, numbers[at].number);
    fprintf(out, "\"method\":\"%s\",\"rate_hz\":%.1f,\"cut\":%s}", method_of(process),
            rate_of(process), process->cut ? "true" : "false");
}

void vmt_write_summary_json(FILE *out, const struct vmt_profile *profile)
{
    struct vmt_values total = vmt_tree_sum(&profile->tree);
    fputs("\"files\":[", out);
    for (size_t at = 0; at < profile->processes.count; at++) {
        fputs(at ? ",\n" : "\n", out);
        write_process_json(out, &profile->tree, &profile->processes.at[at]);
    }
    fprintf(out, "],\n\"start_ns\":%" PRIu64 ",\"end_ns\":%" PRIu64 ",\"unitless\":%s,\"total\":",
            profile->start, profile->end, profile->unitless ? "true" : "false");
    vmt_write_values_json(out, vmt_profile_values(profile), &total);
}
