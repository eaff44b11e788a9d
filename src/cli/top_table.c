#include "cli/top.h"

#include "output/text.h"

#include <inttypes.h>
#include <stdio.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { MAX_COUNTERS = 4096, COUNTER_LINES = 6 };

struct cli_top_function {
    UT_hash_handle hh;
    const char *label;
    uint64_t time[CLI_TOP_TOTAL + 1];
    uint64_t last_sample; /* so that recursion counts once in the total */
    uint64_t rank;
};

struct cli_top_counter {
    UT_hash_handle hh;
    struct counter_key {
        uint64_t context;
        char name[64];
    } key;
    int64_t value, before;
};

static struct cli_top_function *function_of(struct cli_top_table *table, const char *label)
{
    struct cli_top_function *function;
    HASH_FIND_PTR(table->functions, &label, function);
    if (function || !(function = calloc(1, sizeof *function)))
        return function;
    function->label = label;
    HASH_ADD_PTR(table->functions, label, function);
    if (function->hh.tbl)
        return function;
    free(function);
    return NULL;
}

static void add_sample(struct cli_top_table *table, const struct vmt_stack *stack, uint64_t cpu,
                       uint64_t wait)
{
    struct cli_top_function *function = NULL;
    bool in_gc = false;
    table->samples++;
    table->cpu += cpu;
    table->wait += wait;
    for (size_t at = 0; at < stack->depth; at++) {
        in_gc |= vmt_label_head(stack->labels[at])->kind == VMT_KIND_GC;
        function = function_of(table, stack->labels[at]);
        if (function && function->last_sample != table->samples) {
            function->last_sample = table->samples;
            function->time[CLI_TOP_TOTAL] += cpu + wait;
        }
    }
    if (function) {
        function->time[CLI_TOP_CPU] += cpu;
        function->time[CLI_TOP_WAIT] += wait;
    }
    table->gc += in_gc ? cpu + wait : 0;
}

static void set_counter(struct cli_top_table *table, uint64_t context, const char *name,
                        int64_t value)
{
    struct counter_key key = {context, ""};
    struct cli_top_counter *counter;
    memcpy(key.name, name, strnlen(name, sizeof key.name - 1));
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): uthash */
    HASH_FIND(hh, table->counters, &key, sizeof key, counter);
    if (!counter && HASH_COUNT(table->counters) < MAX_COUNTERS &&
        (counter = calloc(1, sizeof *counter))) {
        counter->key = key;
        counter->before = value;
        HASH_ADD(hh, table->counters, key, sizeof key, counter);
    }
    if (counter && counter->hh.tbl)
        counter->value = value;
    else
        free(counter);
}

/* With NULL, those of every context. */
static void remove_counters(struct cli_top_table *table, const uint64_t *context)
{
    for (struct cli_top_counter *counter = table->counters, *next; counter; counter = next) {
        next = counter->hh.next;
        if (!context || counter->key.context == *context) {
            HASH_DEL(table->counters, counter); /* NOLINT(clang-analyzer-*): uthash */
            free(counter);
        }
    }
}

void cli_top_watch(void *table, uint64_t context, const struct vmt_record *record,
                   const struct vmt_stack *stack)
{
    const union vmt_fields *as = &record->as;
    if (record->type == VMT_SAMPLE)
        add_sample(table, stack, as->sample.weight - as->sample.wait, as->sample.wait);
    else if (record->type == VMT_COUNTER)
        set_counter(table, context, as->counter.name.text, as->counter.value);
    else if (record->type == VMT_CONTEXT_FREE)
        remove_counters(table, &context);
}

void cli_top_restart(struct cli_top_table *table)
{
    struct cli_top_function *function = table->functions;
    HASH_CLEAR(hh, table->functions);
    for (struct cli_top_function *next; function; function = next) {
        next = function->hh.next;
        free(function);
    }
    for (struct cli_top_counter *counter = table->counters; counter; counter = counter->hh.next)
        counter->before = counter->value;
    *table = (struct cli_top_table){.counters = table->counters};
}

void cli_top_clear(struct cli_top_table *table)
{
    cli_top_restart(table);
    remove_counters(table, NULL);
}

/* Begins a line, if there is room for it. The last has no newline, which would scroll a screen. */
static bool next_line(const struct cli_top_view *view, size_t *lines)
{
    if (*lines >= view->lines)
        return false;
    if ((*lines)++)
        putchar('\n');
    if (view->screen)
        fputs("\033[K", stdout);
    return true;
}

static void print_summary(const struct cli_top_table *table, const struct cli_target *target,
                          const struct cli_top_view *view, size_t *lines)
{
    struct vmt_session_totals totals = vmt_session_totals(target->session);
    uint64_t dropped = totals.dropped_samples + totals.dropped_events;
    if (next_line(view, lines)) {
        printf("process %d: ", (int)target->options.tracer.pid);
        vmt_write_text(stdout, VMT_AS_TERMINAL, target->command);
    }
    if (!next_line(view, lines))
        return;
    if (!totals.reached_site)
        fputs("The engine has reached no site: it is idle, in one long call, or forbids profiling.",
              stdout);
    else if (!table->samples)
        printf("No script ran in the last %s.", vmt_duration(view->window).text);
    else
        printf("last %s: %s samples, on CPU %s, waiting %s, GC %s", vmt_duration(view->window).text,
               vmt_count(table->samples).text, vmt_duration(table->cpu).text,
               vmt_duration(table->wait).text,
               vmt_percent((double)table->gc, (double)(table->cpu + table->wait)).text);
    if (dropped && next_line(view, lines))
        printf("%s samples and events were dropped since the start", vmt_count(dropped).text);
}

static void print_counters(const struct cli_top_table *table, const struct cli_top_view *view,
                           size_t *lines)
{
    size_t left = HASH_COUNT(table->counters);
    const struct cli_top_counter *counter = table->counters;
    if (left && next_line(view, lines) && next_line(view, lines))
        printf("%15s %14s  %s", "VALUE", "CHANGE/S", "COUNTER");
    for (size_t shown = 0; counter && next_line(view, lines); counter = counter->hh.next, left--) {
        if (view->screen && ++shown == COUNTER_LINES && left > 1) {
            printf("%32sand %zu more", "", left);
            break;
        }
        printf("%15" PRId64 " %+14.0f  ", counter->value,
               ((double)counter->value - (double)counter->before) * 1e9 / (double)view->window);
        vmt_write_text(stdout, VMT_AS_TERMINAL, counter->key.name);
        const struct cli_top_counter *first = table->counters;
        if (counter->key.context != first->key.context)
            printf(" (context %#" PRIx64 ")", counter->key.context);
    }
}

static int by_rank(const struct cli_top_function *left, const struct cli_top_function *right)
{
    if (left->rank != right->rank)
        return left->rank < right->rank ? 1 : -1;
    if (left->time[CLI_TOP_TOTAL] != right->time[CLI_TOP_TOTAL])
        return left->time[CLI_TOP_TOTAL] < right->time[CLI_TOP_TOTAL] ? 1 : -1;
    return strcmp(left->label, right->label);
}

static void print_functions(struct cli_top_table *table, const struct cli_top_view *view,
                            size_t *lines)
{
    static const char *const headings[] = {"  [CPU]    WAIT   TOTAL ", "   CPU    [WAIT]  TOTAL ",
                                           "   CPU     WAIT  [TOTAL]"};
    double whole = (double)(table->cpu + table->wait);
    for (struct cli_top_function *each = table->functions; each; each = each->hh.next)
        each->rank = each->time[view->order];
    HASH_SORT(table->functions, by_rank); /* NOLINT(clang-analyzer-*): uthash */
    if (table->functions && next_line(view, lines) && next_line(view, lines))
        printf("%s FUNCTION%s", headings[view->order],
               view->screen ? "      keys: c, w, t sort; q quits" : "");
    for (const struct cli_top_function *each = table->functions; each && next_line(view, lines);
         each = each->hh.next) {
        printf("%6s %8s %7s  ", vmt_percent((double)each->time[CLI_TOP_CPU], whole).text,
               vmt_percent((double)each->time[CLI_TOP_WAIT], whole).text,
               vmt_percent((double)each->time[CLI_TOP_TOTAL], whole).text);
        vmt_write_text(stdout, VMT_AS_TERMINAL, each->label);
    }
}

void cli_top_print(struct cli_top_table *table, const struct cli_target *target,
                   const struct cli_top_view *view)
{
    size_t lines = 0;
    if (view->screen)
        fputs("\033[H", stdout);
    print_summary(table, target, view, &lines);
    print_counters(table, view, &lines);
    print_functions(table, view, &lines);
    fputs(view->screen ? "\033[J" : "\n\n", stdout);
}
