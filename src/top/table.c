#include "top/table.h"

#include "output/table.h"
#include "profile/names.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_COUNTERS = 4096, COUNTER_LINES = 6 };

struct vmt_top_function {
    const char *label;
    uint64_t time[VMT_TOP_TOTAL + 1];
    uint64_t last_sample; /* so that recursion counts once in the total */
    uint64_t rank;
};

struct vmt_top_counter {
    uint64_t context;
    char name[64];
    int64_t value, before;
};

static void add_sample(struct vmt_top_table *table, const struct vmt_stack *stack, uint64_t cpu,
                       uint64_t wait)
{
    struct vmt_top_function *function = NULL;
    bool in_gc = false;
    table->samples++;
    table->cpu += cpu;
    table->wait += wait;
    for (size_t at = 0; at < stack->depth; at++) {
        in_gc |= vmt_label_head(stack->labels[at])->kind == VMT_KIND_GC;
        uint32_t number = vmt_map_number(&table->numbers, (uintptr_t)stack->labels[at], 0);
        VMT_EXTEND(table->functions, number + 1);
        function = &table->functions.at[number];
        function->label = stack->labels[at];
        if (function->last_sample != table->samples) {
            function->last_sample = table->samples;
            function->time[VMT_TOP_TOTAL] += cpu + wait;
        }
    }
    if (function) {
        function->time[VMT_TOP_CPU] += cpu;
        function->time[VMT_TOP_WAIT] += wait;
    }
    table->gc += in_gc ? cpu + wait : 0;
}

static void set_counter(struct vmt_top_table *table, uint64_t context, const char *name,
                        int64_t value)
{
    struct vmt_top_counter counter = {.context = context, .value = value, .before = value};
    memcpy(counter.name, name, strnlen(name, sizeof counter.name - 1));
    for (size_t at = 0; at < table->counters.count; at++) {
        struct vmt_top_counter *known = &table->counters.at[at];
        if (known->context == context && !strcmp(known->name, counter.name)) {
            known->value = value;
            return;
        }
    }
    if (table->counters.count < MAX_COUNTERS)
        *VMT_APPEND(table->counters) = counter;
}

static void remove_counters(struct vmt_top_table *table, uint64_t context)
{
    size_t kept = 0;
    for (size_t at = 0; at < table->counters.count; at++)
        if (table->counters.at[at].context != context)
            table->counters.at[kept++] = table->counters.at[at];
    table->counters.count = kept;
}

void vmt_top_watch(void *table, uint64_t context, const struct vmt_record *record,
                   const struct vmt_stack *stack)
{
    const union vmt_fields *as = &record->as;
    if (record->type == VMT_SAMPLE)
        add_sample(table, stack, as->sample.weight - as->sample.wait, as->sample.wait);
    else if (record->type == VMT_COUNTER)
        set_counter(table, context, as->counter.name.text, as->counter.value);
    else if (record->type == VMT_CONTEXT_FREE)
        remove_counters(table, context);
}

void vmt_top_restart(struct vmt_top_table *table)
{
    free(table->functions.at);
    free(table->numbers.slots);
    for (size_t at = 0; at < table->counters.count; at++)
        table->counters.at[at].before = table->counters.at[at].value;
    *table = (struct vmt_top_table){.counters = table->counters};
}

void vmt_top_clear(struct vmt_top_table *table)
{
    vmt_top_restart(table);
    free(table->counters.at);
}

static void put_summary(struct vmt_sheet *sheet, const struct vmt_top_table *table,
                        const struct vmt_target *target, uint64_t window)
{
    struct vmt_session_totals totals = vmt_session_totals(target->session);
    uint64_t dropped = totals.dropped_samples + totals.dropped_events;
    vmt_put_words(sheet, "process %d", (int)target->options.tracer.pid);
    vmt_put_text(sheet, NULL, ": ", VMT_PROSE, target->command);
    if (!totals.reached_site)
        vmt_put_words(sheet, "\nThe engine has shown no stack: it is idle, in one long call, or "
                             "forbids profiling.\n");
    else if (!table->samples)
        vmt_put_words(sheet, "\nNo script ran in the last %s.\n", vmt_duration(window).text);
    else
        vmt_put_words(sheet, "\nlast %s: %s samples, on CPU %s, waiting %s, GC %s\n",
                      vmt_duration(window).text, vmt_count(table->samples).text,
                      vmt_duration(table->cpu).text, vmt_duration(table->wait).text,
                      vmt_percent((double)table->gc, (double)(table->cpu + table->wait)).text);
    if (dropped)
        vmt_put_words(sheet, "%s samples and events were dropped since the start\n",
                      vmt_count(dropped).text);
}

static void put_counters(struct vmt_sheet *sheet, const struct vmt_top_table *table,
                         const struct vmt_top_view *view)
{
    size_t count = table->counters.count;
    size_t shown = view->screen && count > COUNTER_LINES ? COUNTER_LINES - 1 : count;
    vmt_put_words(sheet, "%s", count ? "\n" : "");
    vmt_begin_table(sheet, NULL);
    for (size_t at = 0; at < shown; at++) {
        const struct vmt_top_counter *counter = &table->counters.at[at];
        char value[32], change[48];
        snprintf(value, sizeof value, "%" PRId64, counter->value);
        snprintf(change, sizeof change, "%+.0f",
                 ((double)counter->value - (double)counter->before) * 1e9 / (double)view->window);
        vmt_begin_row(sheet);
        vmt_put_text(sheet, NULL, "VALUE", 15, value);
        vmt_put_text(sheet, NULL, "CHANGE/S", 14, change);
        vmt_put_text(sheet, NULL, "COUNTER", VMT_REST, counter->name);
        if (counter->context != table->counters.at->context)
            vmt_put_words(sheet, " (context %#" PRIx64 ")", counter->context);
        vmt_end(sheet);
    }
    vmt_end(sheet);
    if (shown < count)
        vmt_put_words(sheet, "%32sand %zu more\n", "", count - shown);
}

static int by_rank(const void *one, const void *other)
{
    const struct vmt_top_function *left = one, *right = other;
    if (left->rank != right->rank)
        return left->rank < right->rank ? 1 : -1;
    if (left->time[VMT_TOP_TOTAL] != right->time[VMT_TOP_TOTAL])
        return left->time[VMT_TOP_TOTAL] < right->time[VMT_TOP_TOTAL] ? 1 : -1;
    return strcmp(left->label, right->label);
}

static void put_functions(struct vmt_sheet *sheet, const struct vmt_top_table *table,
                          const struct vmt_top_view *view)
{
    static const char *const headings[][2] = {
        {"CPU", "[CPU]"}, {"WAIT", "[WAIT]"}, {"TOTAL", "[TOTAL]"}};
    const char *last = view->screen ? "FUNCTION      keys: c, w, t sort; q quits" : "FUNCTION";
    double whole = (double)(table->cpu + table->wait);
    size_t count = table->functions.count;
    /* A copy, since more samples may come to the numbered ones. */
    struct vmt_top_function *ranked = vmt_allocate(count, sizeof *ranked);
    struct vmt_text *texts = vmt_allocate(count + 1, sizeof *texts); /* from 1, as a tree's are */
    struct vmt_namesakes namesakes = {0};
    texts[0].kind = VMT_KIND_TEXT;
    for (size_t at = 0; at < count; at++) {
        const char *label = table->functions.at[at].label;
        const struct vmtap_label_head_ *head = vmt_label_head(label);
        texts[at + 1] =
            (struct vmt_text){label, label, (uint32_t)strlen(label), head->length, head->kind};
    }
    vmt_tell_apart(&namesakes, texts, count + 1);
    for (size_t at = 0; at < count; at++) {
        ranked[at] = table->functions.at[at];
        ranked[at].label = texts[at + 1].text;
        ranked[at].rank = ranked[at].time[view->order];
    }
    qsort(ranked, count, sizeof *ranked, by_rank);
    vmt_put_words(sheet, "%s", count ? "\n" : "");
    vmt_begin_table(sheet, NULL);
    for (size_t at = 0; at < count && at < view->lines; at++) {
        vmt_begin_row(sheet);
        for (enum vmt_top_order column = 0; column <= VMT_TOP_TOTAL; column++)
            vmt_put_text(sheet, NULL, headings[column][column == view->order], 7,
                         vmt_percent((double)ranked[at].time[column], whole).text);
        vmt_put_text(sheet, NULL, last, VMT_REST, ranked[at].label);
        vmt_end(sheet);
    }
    vmt_end(sheet);
    vmt_namesakes_clear(&namesakes);
    free(texts);
    free(ranked);
}

void vmt_top_print(struct vmt_top_table *table, const struct vmt_target *target,
                   const struct vmt_top_view *view)
{
    char *text = NULL;
    size_t size;
    FILE *out = vmt_must(open_memstream(&text, &size));
    struct vmt_sheet *sheet = vmt_sheet_open(out, false);
    put_summary(sheet, table, target, view->window);
    put_counters(sheet, table, view);
    put_functions(sheet, table, view);
    vmt_sheet_close(sheet);
    if (fclose(out) != 0)
        vmt_out_of_memory();
    /* The last line that fits has no newline, which would scroll a screen. */
    fputs(view->screen ? "\033[H" : "", stdout);
    char *line = text, *end;
    for (size_t at = 0; at < view->lines && (end = strchr(line, '\n')); at++, line = end + 1)
        printf("%s%s%.*s", at ? "\n" : "", view->screen ? "\033[K" : "", (int)(end - line), line);
    fputs(view->screen ? "\033[J" : "\n\n", stdout);
    free(text);
}
