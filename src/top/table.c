#include "top/table.h"

#include "output/table.h"
#include "profile/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MAX_COUNTERS = 4096, COUNTER_LINES = 6 };

struct vmt_top_function {
    const char *label;
    uint64_t time[VMT_TOP_TOTAL + 1];
    uint64_t last_sample; /* so that recursion counts once in the total */
    uint64_t rank;
};

struct vmt_top_counter {
    pid_t pid;
    uint64_t context;
    char name[64];
    int64_t value, before;
};

void vmt_top_add_sample(struct vmt_top_table *table, const struct vmt_reader *reader,
                        const uint32_t *labels, size_t depth, uint64_t cpu, uint64_t wait)
{
    struct vmt_top_function *function = NULL;
    bool in_gc = false;
    table->samples++;
    table->cpu += cpu;
    table->wait += wait;
    for (size_t at = 0; at < depth; at++) {
        struct vmt_text label = vmt_reader_label(reader, labels[at]);
        in_gc |= label.kind == VMT_KIND_GC;
        /* As the reader keeps it, with its kind before it, so that processes share a row. */
        uint32_t number = vmt_intern(&table->labels, label.key - 1, label.key_length + 1U);
        VMT_EXTEND(table->functions, number + 1);
        function = &table->functions.at[number];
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

void vmt_top_set_counter(struct vmt_top_table *table, pid_t pid, uint64_t context, const char *name,
                         int64_t value)
{
    struct vmt_top_counter counter = {
        .pid = pid, .context = context, .value = value, .before = value};
    memcpy(counter.name, name, strnlen(name, sizeof counter.name - 1));
    for (size_t at = 0; at < table->counters.count; at++) {
        struct vmt_top_counter *known = &table->counters.at[at];
        if (known->pid == pid && known->context == context && !strcmp(known->name, counter.name)) {
            known->value = value;
            return;
        }
    }
    if (table->counters.count < MAX_COUNTERS)
        *VMT_APPEND(table->counters) = counter;
}

void vmt_top_remove_counters(struct vmt_top_table *table, pid_t pid, uint64_t context)
{
    size_t kept = 0;
    for (size_t at = 0; at < table->counters.count; at++)
        if (table->counters.at[at].pid != pid ||
            (context && table->counters.at[at].context != context))
            table->counters.at[kept++] = table->counters.at[at];
    table->counters.count = kept;
}

void vmt_top_restart(struct vmt_top_table *table)
{
    free(table->functions.at);
    vmt_interner_clear(&table->labels);
    for (size_t at = 0; at < table->counters.count; at++)
        table->counters.at[at].before = table->counters.at[at].value;
    memset(&table->functions, 0, sizeof table->functions);
    table->labels = (struct vmt_interner){0};
    table->samples = table->cpu = table->wait = table->gc = 0;
}

void vmt_top_clear(struct vmt_top_table *table)
{
    vmt_top_restart(table);
    free(table->counters.at);
}

static void put_summary(struct vmt_sheet *sheet, const struct vmt_top_table *table,
                        const struct vmt_top_view *view)
{
    uint64_t dropped = table->dropped, window = view->window;
    if (table->processes > 1)
        vmt_put_words(sheet, "%zu processes, from ", table->processes);
    if (table->pid) {
        vmt_put_words(sheet, "process %d", (int)table->pid);
        vmt_put_text(sheet, NULL, ": ", VMT_PROSE, table->command);
    } else {
        vmt_put_words(sheet, "no process with an engine yet");
    }
    if (!view->has_stack)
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
        if (table->processes > 1)
            vmt_put_words(sheet, " (process %d)", (int)counter->pid);
        else if (counter->context != table->counters.at->context)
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
    for (uint32_t at = 0; at < count; at++)
        texts[at + 1] = vmt_interned_label(&table->labels, at);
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

void vmt_top_print(struct vmt_top_table *table, const struct vmt_top_view *view)
{
    char *text = NULL;
    size_t size;
    FILE *out = vmt_must(open_memstream(&text, &size));
    struct vmt_sheet *sheet = vmt_sheet_open(out, false);
    put_summary(sheet, table, view);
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
