/*
 * The slow turns of an event loop. A task is judged by its own time, which leaves out the tasks
 * that a nested loop ran inside it. A second reading profiles the ones that the first found slow.
 */
#include "output/report/report.h"

enum { FUNCTIONS_SHOWN = 5, NAMES_SHOWN = 15, TASKS_SHOWN = 5 };

struct name_row {
    uint32_t name;
    struct vmt_spread times;
    uint64_t max_delay;
    uint64_t chosen; /* its amount of --value cpu or wait */
    /* Of whole tasks, each from its first turn to its last. */
    struct vmt_spread latencies;
    uint64_t turns, running, partial;
    bool joined; /* one had several turns */
};

/* The time of one node in one slow task; later, of one function, with its heaviest node. */
struct share {
    uint32_t task, node, label;
    uint64_t time, wait;
    uint64_t chosen;
};

struct slow_task {
    const struct vmt_task *task;
    uint64_t paused, profiled;
    uint32_t trunk; /* the deepest stack that has nine tenths of the profiled time beneath it */
    const struct share *shares;
    size_t share_count;
};

struct collector {
    struct vmt_report *report;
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
    int order = vmt_compare(other->chosen, one->chosen);
    order = order ? order : vmt_compare(other->times.total, one->times.total);
    return order ? order : vmt_compare(one->name, other->name);
}

static int by_task_and_time(const void *left, const void *right)
{
    const struct share *one = left;
    const struct share *other = right;
    int order = vmt_compare(one->task, other->task);
    order = order ? order : vmt_compare(other->chosen, one->chosen);
    return order ? order : vmt_compare(one->node, other->node);
}

static struct name_row *row_of(struct collector *collector, uint32_t name)
{
    uint32_t number = vmt_map_number(&collector->name_numbers, name, 0);
    VMT_EXTEND(collector->names, number + 1);
    collector->names.at[number].name = name;
    return &collector->names.at[number];
}

static void see_whole(void *data, const struct vmt_whole *whole)
{
    struct name_row *row = row_of(data, whole->name);
    row->joined |= whole->turns > 1;
    row->partial += whole->partial;
    if (whole->partial)
        return;
    vmt_spread_add(&row->latencies, whole->end - whole->start);
    vmt_add(&row->turns, whole->turns);
    vmt_add(&row->running, whole->running);
}

static void sum_by_name(void *data, const struct vmt_span *span)
{
    struct collector *collector = data;
    if (span->task.number)
        vmt_add(&row_of(collector, span->task.name)->chosen,
                vmt_span_value(span, collector->report->value));
}

static void see_task(void *data, const struct vmt_task *task)
{
    struct collector *collector = data;
    struct name_row *row = row_of(collector, task->name);
    row->max_delay = delay_of(task) > row->max_delay ? delay_of(task) : row->max_delay;
    vmt_spread_add(&row->times, own_time(task));
    if (!collector->report->slower_given || own_time(task) > collector->report->slower)
        vmt_ranking_offer(&collector->slow, task);
}

static void see_span(void *data, const struct vmt_span *span)
{
    struct collector *collector = data;
    uint32_t task = vmt_map_get(&collector->slow_numbers, span->task.number, 0);
    uint64_t chosen = vmt_span_value(span, vmt_report_time(collector->report));
    if (!task || (span->weight && !chosen))
        return;
    uint32_t number = vmt_map_number(&collector->share_numbers, task, span->node);
    VMT_EXTEND(collector->shares, number + 1);
    struct share *share = &collector->shares.at[number];
    share->task = task - 1;
    share->node = span->node;
    vmt_add(&share->time, span->weight);
    vmt_add(&share->wait, span->wait);
    vmt_add(&share->chosen, chosen);
    vmt_add(&collector->details[task - 1].profiled, chosen);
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
            vmt_add(&totals.at[number], share->chosen);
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
            vmt_add(&shares[number].chosen, share.chosen);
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

static void put_causes(const struct vmt_report *report, const struct vmt_task *task)
{
    struct vmt_sheet *sheet = report->sheet;
    vmt_put_member(sheet, "omitted_causes", task->omitted);
    vmt_begin_table(sheet, "causes");
    for (uint32_t at = 0; at < task->cause_count; at++) {
        const struct vmt_cause *cause = &task->causes[at];
        if (task->omitted && at + 1 == task->cause_count)
            vmt_put_words(sheet, "  (%s earlier tasks)\n", vmt_count(task->omitted).text);
        vmt_begin_row(sheet);
        vmt_put_number(sheet, "time_ns", at ? "  which was scheduled at " : "  scheduled at ",
                       VMT_PROSE, vmt_moment, cause->time);
        if (cause->number)
            vmt_put_label(report, "task", " by task ", VMT_PROSE, cause->name);
        else
            vmt_put_words(sheet, " outside any task");
        vmt_put_member(sheet, "repeats", cause->repeats);
        if (cause->repeats > 1)
            vmt_put_words(sheet, " (%s in a row)", vmt_count(cause->repeats).text);
        vmt_put_stack(report, "stack", ", in ", cause->node);
        vmt_end(sheet);
    }
    vmt_end(sheet);
    if (!task->cause_count)
        vmt_put_words(sheet, "  its scheduling was not recorded\n");
}

static void put_shares(const struct vmt_report *report, const struct slow_task *slow)
{
    struct vmt_sheet *sheet = report->sheet;
    vmt_put_stack(report, "nearly_all_in", "\n  nearly all in ", slow->trunk);
    vmt_put_words(sheet, "\n");
    vmt_begin_table(sheet, "functions");
    for (size_t at = 0; at < slow->share_count && (report->json || at < FUNCTIONS_SHOWN); at++) {
        const struct share *share = &slow->shares[at];
        vmt_begin_row(sheet);
        vmt_put_label(report, "name", NULL, 0, share->label);
        vmt_put_number(sheet, NULL, "", 10, vmt_duration, share->chosen);
        vmt_put_share(sheet, share->chosen, slow->profiled);
        vmt_put_member(sheet, "time_ns", share->time);
        vmt_put_member(sheet, "wait_ns", share->wait);
        vmt_put_stack(report, "stack",
                      report->value != VMT_CPU && share->wait > share->time / 2 ? "  waiting in "
                                                                                : "  ",
                      share->node);
        vmt_end(sheet);
    }
    vmt_end(sheet);
    if (!slow->share_count)
        vmt_put_words(sheet, "  no sample fell inside it\n");
}

static void put_task(const struct vmt_report *report, const struct slow_task *slow)
{
    const struct vmt_task *task = slow->task;
    struct vmt_sheet *sheet = report->sheet;
    vmt_begin_row(sheet);
    vmt_put_label(report, "name", "\n", VMT_PROSE, task->name);
    vmt_put_number(sheet, "own_ns", ": ", VMT_PROSE, vmt_duration, own_time(task));
    vmt_put_number(sheet, "start_ns", " at ", VMT_PROSE, vmt_moment, task->start);
    if (task->cause_count)
        vmt_put_number(sheet, "delay_ns", ", queue delay ", VMT_PROSE, vmt_duration,
                       delay_of(task));
    vmt_put_number(sheet, "gc_ns", slow->paused ? "; GC took " : NULL, VMT_PROSE, vmt_duration,
                   slow->paused);
    vmt_put_member(sheet, "duration_ns", task->end - task->start);
    if (task->nested)
        vmt_put_words(sheet, "; nested tasks took %s more", vmt_duration(task->nested).text);
    vmt_put_member(sheet, "depth", task->depth);
    if (task->depth)
        vmt_put_words(sheet, "; in a nested loop");
    vmt_put_flag(sheet, "unfinished", "; still running at the end", task->unfinished);
    vmt_put_context(report, task->track, true);
    put_shares(report, slow);
    put_causes(report, task);
    vmt_end(sheet);
}

static void put_spread(struct vmt_sheet *sheet, struct vmt_spread *times)
{
    vmt_put_number(sheet, "count", "count", 10, vmt_count, times->count);
    vmt_put_number(sheet, "p50_ns", "p50", 9, vmt_duration, vmt_spread_percentile(times, 50));
    vmt_put_number(sheet, "p99_ns", "p99", 9, vmt_duration, vmt_spread_percentile(times, 99));
    vmt_put_number(sheet, "max_ns", "max", 9, vmt_duration, times->max);
}

static void put_names(struct collector *collector)
{
    struct vmt_report *report = collector->report;
    struct vmt_sheet *sheet = report->sheet;
    size_t limit = report->limit > NAMES_SHOWN ? report->limit : NAMES_SHOWN;
    const struct vmt_value_name *value = &vmt_value_names[report->value];
    vmt_sort(collector->names.at, collector->names.count, sizeof *collector->names.at, by_total);
    size_t count = 0;
    vmt_begin_table(sheet, "names");
    for (size_t at = 0; at < collector->names.count; at++) {
        struct name_row *row = &collector->names.at[at];
        if (!row->times.count || (count++ >= limit && !report->json))
            continue;
        vmt_begin_row(sheet);
        if (vmt_report_time(report) != VMT_TIME)
            vmt_put_number(sheet, value->key, value->option, 10, vmt_duration, row->chosen);
        vmt_put_number(sheet, "total_ns", "total", 10, vmt_duration, row->times.total);
        put_spread(sheet, &row->times);
        vmt_put_number(sheet, "max_delay_ns", "max delay", 10, vmt_duration, row->max_delay);
        vmt_put_label(report, "name", "task", VMT_REST, row->name);
        vmt_end(sheet);
    }
    vmt_report_end_table(report, limit, count, "No task was recorded.");
}

/* The text leaves out the names whose every task had one turn: the table above has those. */
static void put_wholes(struct collector *collector)
{
    struct vmt_report *report = collector->report;
    struct vmt_sheet *sheet = report->sheet;
    size_t limit = report->limit > NAMES_SHOWN ? report->limit : NAMES_SHOWN;
    size_t count = 0;
    vmt_begin_table(sheet, "wholes");
    for (size_t at = 0; at < collector->names.count; at++) {
        struct name_row *row = &collector->names.at[at];
        if (!report->json && (!row->joined || count++ >= limit))
            continue;
        if (count == 1)
            vmt_put_words(sheet, "\nThose are turns. The latency of whole tasks, from the first "
                                 "turn to the last:\n");
        vmt_begin_row(sheet);
        vmt_put_number(sheet, "total_ns", "total", 10, vmt_duration, row->latencies.total);
        put_spread(sheet, &row->latencies);
        vmt_put_number(sheet, "running_ns", "running", 10, vmt_duration, row->running);
        vmt_put_number(sheet, "turns", "turns", 8, vmt_count, row->turns);
        vmt_put_label(report, "name", "task", VMT_REST, row->name);
        vmt_put_member(sheet, "partial", row->partial);
        if (row->partial)
            vmt_put_words(sheet, " (and %s not seen whole)", vmt_count(row->partial).text);
        vmt_end(sheet);
    }
    vmt_report_end_table(report, limit, count, NULL);
}

static void write_all(struct collector *collector)
{
    struct vmt_report *report = collector->report;
    struct vmt_sheet *sheet = vmt_report_begin(report);
    const struct vmt_ranking *slow = &collector->slow;
    put_names(collector);
    put_wholes(collector);
    if (collector->names.count && report->slower_given)
        vmt_put_words(sheet, "\nTasks slower than %s: %s\n", vmt_duration(report->slower).text,
                      vmt_count(slow->offered).text);
    else if (collector->names.count)
        vmt_put_words(sheet, "\nThe slowest:\n");
    vmt_begin_table(sheet, "tasks");
    for (size_t at = 0; at < slow->count; at++)
        put_task(report, &collector->details[at]);
    vmt_report_end_table(report, slow->count, report->slower_given ? slow->offered : 0, NULL);
    vmt_put_member(sheet, "omitted_tasks", slow->offered - slow->count);
    vmt_sheet_close(sheet);
}

bool vmt_report_tasks(struct vmt_report *report)
{
    size_t usual = report->slower_given ? SIZE_MAX : TASKS_SHOWN;
    struct collector collector = {.report = report,
                                  .slow = {.limit = report->limit ? report->limit : usual,
                                           .size = sizeof(struct vmt_task),
                                           .order = by_own_time}};
    struct vmt_observer observer = {.data = &collector, .task = see_task, .whole = see_whole};
    observer.span = vmt_report_time(report) == VMT_TIME ? NULL : sum_by_name;
    bool read = vmt_report_read(report, &observer) && profile_slow_tasks(&collector, report);
    if (read)
        write_all(&collector);
    for (size_t at = 0; at < collector.names.count; at++) {
        vmt_spread_clear(&collector.names.at[at].times);
        vmt_spread_clear(&collector.names.at[at].latencies);
    }
    free(collector.names.at);
    free(collector.slow.items);
    free(collector.shares.at);
    free(collector.details);
    free(collector.name_numbers.slots);
    free(collector.slow_numbers.slots);
    free(collector.share_numbers.slots);
    return read;
}
