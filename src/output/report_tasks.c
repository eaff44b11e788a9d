/*
 * The slow turns of an event loop. A task is judged by its own time, which leaves out the tasks
 * that a nested loop ran inside it. A second reading profiles the ones that the first found slow.
 */
#include "output/report.h"

enum { FUNCTIONS_SHOWN = 5, NAMES_SHOWN = 15, TASKS_SHOWN = 5 };

struct name_row {
    uint32_t name;
    struct vmt_spread times;
    uint64_t max_delay;
};

/* The time of one node in one slow task; later, of one function, with its heaviest node. */
struct share {
    uint32_t task, node, label;
    uint64_t time, wait;
};

struct slow_task {
    const struct vmt_task *task;
    uint64_t paused, profiled;
    uint32_t trunk; /* the deepest stack that has nine tenths of the profiled time beneath it */
    const struct share *shares;
    size_t share_count;
};

struct collector {
    const struct vmt_report *report;
    VMT_ARRAY(struct name_row) names;
    struct vmt_ranking slow;
    VMT_ARRAY(struct share) shares;
    struct slow_task *details; /* for each of `slow` */
    struct vmt_map name_numbers, slow_numbers, share_numbers;
};

static uint64_t own_time(const struct vmt_task *task)
{
    return task->end - task->start - task->nested;
}

static uint64_t delay_of(const struct vmt_task *task)
{
    return task->cause_count ? task->start - task->causes[0].time : 0;
}

static int by_own_time(const void *left, const void *right)
{
    const struct vmt_task *one = left;
    const struct vmt_task *other = right;
    int order = vmt_compare(own_time(other), own_time(one));
    return order ? order : vmt_compare(one->number, other->number);
}

static int by_total(const void *left, const void *right)
{
    const struct name_row *one = left;
    const struct name_row *other = right;
    int order = vmt_compare(other->times.total, one->times.total);
    return order ? order : vmt_compare(one->name, other->name);
}

static int by_task_and_time(const void *left, const void *right)
{
    const struct share *one = left;
    const struct share *other = right;
    int order = vmt_compare(one->task, other->task);
    order = order ? order : vmt_compare(other->time, one->time);
    return order ? order : vmt_compare(one->node, other->node);
}

static void see_task(void *data, const struct vmt_task *task)
{
    struct collector *collector = data;
    uint32_t number = vmt_map_number(&collector->name_numbers, task->name, 0);
    VMT_EXTEND(collector->names, number + 1);
    struct name_row *row = &collector->names.at[number];
    row->name = task->name;
    row->max_delay = delay_of(task) > row->max_delay ? delay_of(task) : row->max_delay;
    vmt_spread_add(&row->times, own_time(task));
    if (!collector->report->slower_given || own_time(task) > collector->report->slower)
        vmt_ranking_offer(&collector->slow, task);
}

static void see_span(void *data, const struct vmt_span *span)
{
    struct collector *collector = data;
    uint32_t task = vmt_map_get(&collector->slow_numbers, span->task.number, 0);
    if (!task)
        return;
    uint32_t number = vmt_map_number(&collector->share_numbers, task, span->node);
    VMT_EXTEND(collector->shares, number + 1);
    struct share *share = &collector->shares.at[number];
    share->task = task - 1;
    share->node = span->node;
    vmt_add(&share->time, span->weight);
    vmt_add(&share->wait, span->wait);
    vmt_add(&collector->details[task - 1].profiled, span->weight);
}

static void see_pause(void *data, const struct vmt_pause *pause)
{
    struct collector *collector = data;
    uint32_t task = vmt_map_get(&collector->slow_numbers, pause->task.number, 0);
    if (task)
        vmt_add(&collector->details[task - 1].paused, pause->end - pause->start);
}

static void find_trunks(struct collector *collector)
{
    const struct vmt_node *nodes = collector->report->profile->tree.nodes.at;
    struct vmt_map numbers = {0};
    VMT_ARRAY(uint64_t) totals = {0};
    for (size_t at = 0; at < collector->shares.count; at++) {
        const struct share *share = &collector->shares.at[at];
        struct slow_task *slow = &collector->details[share->task];
        for (uint32_t node = share->node; node; node = nodes[node].parent) {
            uint32_t number = vmt_map_number(&numbers, share->task, node);
            VMT_EXTEND(totals, number + 1);
            vmt_add(&totals.at[number], share->time);
            if (totals.at[number] >= slow->profiled - slow->profiled / 10 &&
                nodes[node].depth > nodes[slow->trunk].depth)
                slow->trunk = node;
        }
    }
    free(totals.at);
    free(numbers.slots);
}

static void sum_by_function(struct collector *collector)
{
    const struct vmt_node *nodes = collector->report->profile->tree.nodes.at;
    struct share *shares = collector->shares.at;
    struct vmt_map numbers = {0};
    vmt_sort(shares, collector->shares.count, sizeof *shares, by_task_and_time);
    for (size_t at = 0; at < collector->shares.count; at++) {
        struct share share = shares[at];
        size_t known = numbers.count;
        share.label = nodes[share.node].label;
        uint32_t number = vmt_map_number(&numbers, share.task, share.label);
        if (number == known) {
            shares[number] = share;
        } else {
            vmt_add(&shares[number].time, share.time);
            vmt_add(&shares[number].wait, share.wait);
        }
    }
    collector->shares.count = numbers.count;
    vmt_sort(shares, collector->shares.count, sizeof *shares, by_task_and_time);
    for (size_t at = 0; at < collector->shares.count; at++)
        if (collector->details[shares[at].task].share_count++ == 0)
            collector->details[shares[at].task].shares = &shares[at];
    free(numbers.slots);
}

static bool profile_slow_tasks(struct collector *collector, struct vmt_report *report)
{
    const struct vmt_task *slow = vmt_ranking_finish(&collector->slow);
    collector->details = vmt_allocate(collector->slow.count, sizeof *collector->details);
    for (uint32_t at = 0; at < collector->slow.count; at++) {
        collector->details[at].task = &slow[at];
        vmt_map_set(&collector->slow_numbers, slow[at].number, 0, at + 1);
    }
    if (collector->slow.count &&
        !vmt_report_reread(report, &(struct vmt_observer){
                                       .data = collector, .span = see_span, .pause = see_pause}))
        return false;
    find_trunks(collector);
    sum_by_function(collector);
    return true;
}

static void write_task_json(const struct vmt_report *report, const struct slow_task *slow)
{
    const struct vmt_task *task = slow->task;
    FILE *out = report->out;
    vmt_report_label(report, "{\"name\":", task->name);
    fprintf(out,
            ",\"start_ns\":%" PRIu64 ",\"duration_ns\":%" PRIu64 ",\"own_ns\":%" PRIu64
            ",\"gc_ns\":%" PRIu64 ",\"depth\":%" PRIu32 ",\"unfinished\":%s",
            task->start, task->end - task->start, own_time(task), slow->paused, task->depth,
            task->unfinished ? "true" : "false");
    if (task->cause_count)
        fprintf(out, ",\"delay_ns\":%" PRIu64, delay_of(task));
    vmt_report_context(report, ",\"context\":", task->track);
    vmt_report_stack(report, ",\"nearly_all_in\":", slow->trunk);
    fputs(",\"functions\":[", out);
    for (size_t at = 0; at < slow->share_count; at++) {
        const struct share *share = &slow->shares[at];
        vmt_report_label(report, at ? ",{\"name\":" : "{\"name\":", share->label);
        fprintf(out, ",\"time_ns\":%" PRIu64 ",\"wait_ns\":%" PRIu64, share->time, share->wait);
        vmt_report_stack(report, ",\"stack\":", share->node);
        putc('}', out);
    }
    fprintf(out, "],\"omitted_causes\":%" PRIu64 ",\"causes\":[", task->omitted);
    for (uint32_t at = 0; at < task->cause_count; at++) {
        const struct vmt_cause *cause = &task->causes[at];
        fprintf(out, "%s{\"time_ns\":%" PRIu64 ",\"repeats\":%" PRIu64, at ? "," : "", cause->time,
                cause->repeats);
        if (cause->number)
            vmt_report_label(report, ",\"task\":", cause->name);
        vmt_report_stack(report, ",\"stack\":", cause->node);
        putc('}', out);
    }
    fputs("]}", out);
}

static void write_causes(const struct vmt_report *report, const struct vmt_task *task)
{
    FILE *out = report->out;
    for (uint32_t at = 0; at < task->cause_count; at++) {
        const struct vmt_cause *cause = &task->causes[at];
        if (task->omitted && at + 1 == task->cause_count)
            fprintf(out, "  (%s earlier tasks)\n", vmt_count(task->omitted).text);
        fprintf(out, "  %s at %s ", at ? "which was scheduled" : "scheduled",
                vmt_moment(cause->time).text);
        if (cause->number)
            vmt_report_label(report, "by task ", cause->name);
        else
            fputs("outside any task", out);
        if (cause->repeats > 1)
            fprintf(out, " (%s in a row)", vmt_count(cause->repeats).text);
        vmt_report_stack(report, ", in ", cause->node);
        putc('\n', out);
    }
    if (!task->cause_count)
        fputs("  its scheduling was not recorded\n", out);
}

static void write_task_text(const struct vmt_report *report, const struct slow_task *slow)
{
    const struct vmt_task *task = slow->task;
    FILE *out = report->out;
    vmt_report_label(report, "\n", task->name);
    fprintf(out, ": %s at %s", vmt_duration(own_time(task)).text, vmt_moment(task->start).text);
    if (task->cause_count)
        fprintf(out, ", queue delay %s", vmt_duration(delay_of(task)).text);
    if (slow->paused)
        fprintf(out, "; GC took %s", vmt_duration(slow->paused).text);
    if (task->nested)
        fprintf(out, "; nested tasks took %s more", vmt_duration(task->nested).text);
    fputs(task->depth ? "; in a nested loop" : "", out);
    fputs(task->unfinished ? "; still running at the end" : "", out);
    vmt_report_context(report, " ", task->track);
    putc('\n', out);
    if (slow->trunk) {
        vmt_report_stack(report, "  nearly all in ", slow->trunk);
        putc('\n', out);
    }
    for (size_t at = 0; at < slow->share_count && at < FUNCTIONS_SHOWN; at++) {
        const struct share *share = &slow->shares[at];
        fprintf(out, "%10s %6s", vmt_duration(share->time).text,
                vmt_percent((double)share->time, (double)slow->profiled).text);
        vmt_report_stack(report, share->wait > share->time / 2 ? "  waiting in " : "  ",
                         share->node);
        putc('\n', out);
    }
    if (!slow->share_count)
        fputs("  no sample fell inside it\n", out);
    write_causes(report, task);
}

static void write_slow(const struct collector *collector)
{
    const struct vmt_report *report = collector->report;
    for (size_t at = 0; at < collector->slow.count; at++) {
        if (report->json)
            vmt_report_next(report, at);
        (report->json ? write_task_json : write_task_text)(report, &collector->details[at]);
    }
}

static void write_json(struct collector *collector)
{
    const struct vmt_report *report = collector->report;
    vmt_report_list(report, "names");
    for (size_t at = 0; at < collector->names.count; at++) {
        struct name_row *row = &collector->names.at[at];
        vmt_report_next(report, at);
        vmt_report_label(report, "{\"name\":", row->name);
        fprintf(report->out, ",\"max_delay_ns\":%" PRIu64 ",", row->max_delay);
        vmt_report_spread_json(report, &row->times);
        putc('}', report->out);
    }
    putc(']', report->out);
    vmt_report_list(report, "tasks");
    write_slow(collector);
    fprintf(report->out, "],\"omitted_tasks\":%" PRIu64,
            collector->slow.offered - collector->slow.count);
}

static void write_text(struct collector *collector)
{
    const struct vmt_report *report = collector->report;
    size_t limit = report->limit > NAMES_SHOWN ? report->limit : NAMES_SHOWN;
    FILE *out = report->out;
    if (!collector->names.count) {
        fputs("No task was recorded.\n", out);
        return;
    }
    fprintf(out, "%10s %10s %9s %9s %9s %10s  task\n", "total", "count", "p50", "p99", "max",
            "max delay");
    for (size_t at = 0; at < collector->names.count && at < limit; at++) {
        struct name_row *row = &collector->names.at[at];
        fprintf(out, "%10s %10s %9s %9s %9s %10s", vmt_duration(row->times.total).text,
                vmt_count(row->times.count).text,
                vmt_duration(vmt_spread_percentile(&row->times, 50)).text,
                vmt_duration(vmt_spread_percentile(&row->times, 99)).text,
                vmt_duration(row->times.max).text, vmt_duration(row->max_delay).text);
        vmt_report_label(report, "  ", row->name);
        putc('\n', out);
    }
    vmt_report_omitted(report, limit, collector->names.count);
    if (report->slower_given)
        fprintf(out, "\nTasks slower than %s: %s\n", vmt_duration(report->slower).text,
                vmt_count(collector->slow.offered).text);
    else
        fputs("\nThe slowest:\n", out);
    write_slow(collector);
    if (report->slower_given)
        vmt_report_omitted(report, collector->slow.count, collector->slow.offered);
}

bool vmt_report_tasks(struct vmt_report *report)
{
    size_t usual = report->slower_given ? SIZE_MAX : TASKS_SHOWN;
    struct collector collector = {.report = report,
                                  .slow = {.limit = report->limit ? report->limit : usual,
                                           .size = sizeof(struct vmt_task),
                                           .order = by_own_time}};
    bool read =
        vmt_report_read(report, &(struct vmt_observer){.data = &collector, .task = see_task}) &&
        profile_slow_tasks(&collector, report);
    if (read) {
        vmt_sort(collector.names.at, collector.names.count, sizeof *collector.names.at, by_total);
        vmt_report_begin(report);
        (report->json ? write_json : write_text)(&collector);
        vmt_report_end(report);
    }
    for (size_t at = 0; at < collector.names.count; at++)
        vmt_spread_clear(&collector.names.at[at].times);
    free(collector.names.at);
    free(collector.slow.items);
    free(collector.shares.at);
    free(collector.details);
    free(collector.name_numbers.slots);
    free(collector.slow_numbers.slots);
    free(collector.share_numbers.slots);
    return read;
}
