#include "script/summary.h"

#include "base/text.h"
#include "script/nodes.h"
#include "script/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#ifdef VMT_LINUX
#include <sys/syscall.h>
#endif

/* One entry of one tracer's map. */
struct reading {
    const struct vmt_script_nodes *nodes;
    size_t tracer;
    const struct vmt_script_entry *entry;
    int64_t value;
};

static void write_syscall(FILE *to, int64_t number)
{
#ifdef VMT_LINUX
    static const struct {
        int64_t number;
        const char *name;
    } calls[] = {
#include "syscall_names.h"
    };
    for (size_t at = 0; at < sizeof calls / sizeof calls[0]; at++) {
        if (calls[at].number == number) {
            fprintf(to, "%-15s  ", calls[at].name);
            return;
        }
    }
#endif
    fprintf(to, "%-15" PRId64 "  ", number);
}

/* Returns the tree. */
static int64_t read_stack(const struct reading *reading, struct vmt_script_path *path)
{
    const char *key = reading->entry->key;
    struct vmt_script_stack stack = {.tracer = reading->tracer, .has_callers = true};
    stack.tree = vmt_script_key_number(&key);
    stack.resumer = vmt_script_key_number(&key);
    stack.node = vmt_script_key_number(&key);
    vmt_script_nodes_path(reading->nodes, stack, path);
    return stack.tree;
}

static void read_node(const struct reading *reading, int64_t tree, const char **key,
                      struct vmt_script_path *path)
{
    struct vmt_script_stack stack = {reading->tracer, tree, 1, vmt_script_key_number(key), false};
    vmt_script_nodes_path(reading->nodes, stack, path);
}

static void write_callers(FILE *to, const struct vmt_script_path *path, const char *if_empty)
{
    if (path->depth == 0)
        fputs(if_empty, to);
    for (size_t at = path->depth; at-- > 0;) {
        vmt_write_text(to, VMT_AS_TERMINAL, path->frames[at]);
        if (at > 0)
            fputs("\n  ", to);
    }
}

static void write_native(FILE *to, const char *frames)
{
    while (*(frames += strspn(frames, "\n\t "))) {
        size_t length = strcspn(frames, "\n");
        fputs("\n  [native] ", to);
        vmt_write_bytes(to, VMT_AS_TERMINAL, frames, length);
        frames += length;
    }
}

static void write_function(FILE *to, const struct reading *reading, const char *key)
{
    struct vmt_script_path path;
    int64_t tree = strchr(key, ',') ? vmt_script_key_number(&key) : 0;
    read_node(reading, tree, &key, &path);
    vmt_write_text(to, VMT_AS_TERMINAL, path.depth ? path.frames[path.depth - 1] : "[no function]");
}

static void write_bucket(FILE *to, uint64_t least)
{
    if (least == 0)
        fputs("under 1 us", to);
    else
        fprintf(to, "%s to %s us", vmt_count(least).text, vmt_count(2 * least).text);
}

static void write_key(FILE *to, enum vmt_script_key form, const struct reading *reading)
{
    const char *key = reading->entry->key;
    struct vmt_script_path path;
    switch (form) {
    case VMT_KEY_SYSCALL:
        write_syscall(to, vmt_script_key_number(&key));
        write_function(to, reading, key);
        return;
    case VMT_KEY_NODE:
        write_function(to, reading, key);
        return;
    case VMT_KEY_BUCKET:
        write_bucket(to, (uint64_t)vmt_script_key_number(&key));
        return;
    case VMT_KEY_STACK:
        read_stack(reading, &path);
        write_callers(to, &path, "[no function]");
        return;
    case VMT_KEY_WAIT:
        vmt_script_nodes_path(
            reading->nodes,
            (struct vmt_script_stack){reading->tracer, 0, 1, vmt_script_key_number(&key), true},
            &path);
        write_callers(to, &path, "[no function]");
        read_node(reading, 0, &key, &path);
        write_native(to, path.depth > 0 ? path.frames[0] : "");
        return;
    case VMT_KEY_ZONE_TEXT:
        fprintf(to, "%4" PRIu64 "  ", (uint64_t)vmt_script_key_number(&key));
        break;
    case VMT_KEY_CONTEXT_TEXT:
        fprintf(to, "0x%016" PRIx64 "  ", (uint64_t)vmt_script_key_number(&key));
        break;
    case VMT_KEY_CAUSE_TEXT:
        read_node(reading, 0, &key, &path);
        write_callers(to, &path, "[no task]");
        fputs(" -> ", to);
        break;
    case VMT_KEY_TEXT:
        break;
    }
    vmt_write_text(to, VMT_AS_TERMINAL, key);
}

static void add_folded(struct vmt_script_rows *rows, const struct reading *reading, bool contexts)
{
    struct vmt_script_path path;
    int64_t tree = read_stack(reading, &path);
    if (path.depth == 0)
        return;
    vmt_script_write_folded(vmt_script_key(rows), &path, contexts ? &tree : NULL);
    vmt_script_row(rows)->values[0] += reading->value;
}

static void add_by_function(struct vmt_script_rows *rows, const struct reading *reading)
{
    enum { SELF, TOTAL, CALLS };
    struct vmt_script_path path;
    bool is_time = !strcmp(reading->entry->map, "self_ns");
    if (!is_time && strcmp(reading->entry->map, "calls") != 0)
        return;
    read_stack(reading, &path);
    for (size_t at = path.depth; at-- > 0;) {
        vmt_write_text(vmt_script_key(rows), VMT_AS_TERMINAL, path.frames[at]);
        struct vmt_script_row *row = vmt_script_row(rows);
        if (at == path.depth - 1)
            row->values[is_time ? SELF : CALLS] += reading->value;
        if (!is_time)
            break;
        /* Recursion counts once. */
        if (row->counted != reading->entry)
            row->values[TOTAL] += reading->value;
        row->counted = reading->entry;
    }
}

static void add_to_table(struct vmt_script_rows *rows, const struct vmt_script_table *table,
                         const struct reading *reading)
{
    for (size_t at = 0; at < VMT_SCRIPT_COLUMNS && table->columns[at].map; at++) {
        const struct vmt_script_column *column = &table->columns[at];
        if (strcmp(column->map, reading->entry->map) != 0 ||
            (reading->value == 0 && column->unit != VMT_SCRIPT_SIGNED))
            continue;
        write_key(vmt_script_key(rows), table->key, reading);
        struct vmt_script_row *row = vmt_script_row(rows);
        if (table->key == VMT_KEY_BUCKET)
            row->bucket = strtoll(reading->entry->key, NULL, 10);
        if (column->unit != VMT_SCRIPT_LONGEST)
            row->values[at] += reading->value;
        else if (reading->value > row->values[at])
            row->values[at] = reading->value;
    }
}

static void add_entry(const struct vmt_script_summary *summary, struct vmt_script_rows *rows,
                      struct reading *reading)
{
    const char *digits = reading->entry->value;
    reading->value = vmt_script_key_number(&digits);
    if (summary->script->by_function)
        add_by_function(rows, reading);
    else if (summary->folded && !strcmp(reading->entry->map, summary->folded))
        add_folded(rows, reading, summary->contexts);
    else
        for (size_t table = 0; table < VMT_SCRIPT_TABLES; table++)
            add_to_table(&rows[table], &summary->script->tables[table], reading);
}

void vmt_script_summarize(const struct vmt_script_summary *summary,
                          const struct vmt_script_results *results, size_t count, FILE *out)
{
    struct vmt_script_rows rows[VMT_SCRIPT_TABLES] = {0};
    struct vmt_script_nodes *nodes = vmt_script_nodes_new(results, count);
    for (size_t tracer = 0; tracer < count; tracer++)
        for (size_t at = 0; at < results[tracer].entries.count; at++)
            add_entry(summary, rows,
                      &(struct reading){nodes, tracer, &results[tracer].entries.at[at], 0});
    vmt_script_nodes_free(nodes);
    if (summary->folded) {
        vmt_script_rows_sort(rows, false);
        for (size_t at = 0; at < rows->all.count; at++)
            fprintf(out, "%s %" PRId64 "\n", rows->all.at[at].key, rows->all.at[at].values[0]);
    }
    for (size_t at = 0; at < VMT_SCRIPT_TABLES; at++) {
        if (summary->script->tables[at].title) {
            fputs(at > 0 ? "\n" : "", out);
            vmt_script_print_table(out, &summary->script->tables[at], &rows[at], summary->limit);
        }
        vmt_script_rows_clear(&rows[at]);
    }
}
