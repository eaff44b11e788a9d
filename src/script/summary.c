/* Adds the entries of a script's maps to rows, under the keys that the user will see. */
#include "script/row.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#ifdef VMT_LINUX
#include <sys/syscall.h>
#endif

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
static int64_t read_stack(const struct vmt_script_nodes *nodes, const char *key,
                          struct vmt_script_path *path)
{
    int64_t tree = vmt_script_key_number(&key);
    int64_t resumer = vmt_script_key_number(&key);
    vmt_script_nodes_path(nodes, tree, resumer, vmt_script_key_number(&key), path);
    return tree;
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

static void write_key(FILE *to, enum vmt_script_key form, const struct vmt_script_nodes *nodes,
                      const char *key)
{
    struct vmt_script_path path;
    if (form == VMT_KEY_STACK) {
        read_stack(nodes, key, &path);
        write_callers(to, &path, "[no function]");
        return;
    }
    int64_t number = form == VMT_KEY_TEXT ? 0 : vmt_script_key_number(&key);
    if (form == VMT_KEY_NODE || form == VMT_KEY_CAUSE_TEXT || form == VMT_KEY_WAIT) {
        vmt_script_nodes_path(nodes, 0, 1, number, &path);
        write_callers(to, &path, form == VMT_KEY_CAUSE_TEXT ? "[no task]" : "[no function]");
    }
    if (form == VMT_KEY_BUCKET && number == 0)
        fputs("under 1 us", to);
    else if (form == VMT_KEY_BUCKET)
        fprintf(to, "%s to %s us", vmt_count((uint64_t)number).text,
                vmt_count(2 * (uint64_t)number).text);
    else if (form == VMT_KEY_ZONE_TEXT)
        fprintf(to, "%4" PRIu64 "  ", (uint64_t)number);
    else if (form == VMT_KEY_CONTEXT_TEXT)
        fprintf(to, "0x%016" PRIx64 "  ", (uint64_t)number);
    else if (form == VMT_KEY_SYSCALL_TEXT)
        write_syscall(to, number);
    else if (form == VMT_KEY_CAUSE_TEXT)
        fputs(" -> ", to);
    if (form == VMT_KEY_WAIT) {
        vmt_script_nodes_path(nodes, 0, 1, vmt_script_key_number(&key), &path);
        write_native(to, path.depth > 0 ? path.frames[0] : "");
    } else {
        vmt_write_text(to, VMT_AS_TERMINAL, key);
    }
}

/* Takes `key`. */
static struct vmt_script_row *row_of(struct vmt_script_row **rows, char *key)
{
    struct vmt_script_row *row;
    HASH_FIND_STR(*rows, key, row);
    if (row) {
        free(key);
        return row;
    }
    row = vmt_allocate(1, sizeof *row);
    row->key = key;
    HASH_ADD_KEYPTR(hh, *rows, key, strlen(key), row);
    return row;
}

struct text {
    FILE *to;
    char *bytes;
    size_t length;
};

static FILE *begin_text(struct text *text)
{
    text->to = open_memstream(&text->bytes, &text->length);
    if (!text->to)
        vmt_out_of_memory();
    return text->to;
}

static char *end_text(struct text *text)
{
    if (fclose(text->to) != 0)
        vmt_out_of_memory();
    return text->bytes;
}

static void add_folded(struct vmt_script_summary *summary, const struct vmt_script_nodes *nodes,
                       const struct vmt_script_entry *entry, int64_t value)
{
    struct vmt_script_path path;
    struct text text;
    int64_t tree = read_stack(nodes, entry->key, &path);
    if (path.depth == 0)
        return;
    FILE *to = begin_text(&text);
    if (summary->contexts)
        fprintf(to, "[context 0x%" PRIx64 "];", (uint64_t)tree);
    for (size_t at = 0; at < path.depth; at++) {
        if (at > 0)
            fputc(';', to);
        vmt_write_text(to, VMT_AS_FOLDED, path.frames[at]);
    }
    row_of(&summary->rows[0], end_text(&text))->values[0] += value;
}

static void add_by_function(struct vmt_script_summary *summary,
                            const struct vmt_script_nodes *nodes,
                            const struct vmt_script_entry *entry, int64_t value)
{
    enum { SELF, TOTAL, CALLS };
    struct vmt_script_path path;
    bool is_time = !strcmp(entry->map, "self_ns");
    if (!is_time && strcmp(entry->map, "calls") != 0)
        return;
    read_stack(nodes, entry->key, &path);
    for (size_t at = path.depth; at-- > 0;) {
        const char *label = path.frames[at];
        struct vmt_script_row *row =
            row_of(&summary->rows[0], vmt_escaped(VMT_AS_TERMINAL, label, strlen(label)));
        if (at == path.depth - 1)
            row->values[is_time ? SELF : CALLS] += value;
        if (!is_time)
            break;
        /* Recursion counts once. */
        if (row->counted != entry)
            row->values[TOTAL] += value;
        row->counted = entry;
    }
}

static void add_to_table(struct vmt_script_row **rows, const struct vmt_script_table *table,
                         const struct vmt_script_nodes *nodes, const struct vmt_script_entry *entry,
                         int64_t value)
{
    for (size_t at = 0; at < VMT_SCRIPT_COLUMNS && table->columns[at].map; at++) {
        const struct vmt_script_column *column = &table->columns[at];
        struct text text;
        if (strcmp(column->map, entry->map) != 0 ||
            (value == 0 && column->unit != VMT_SCRIPT_SIGNED))
            continue;
        write_key(begin_text(&text), table->key, nodes, entry->key);
        struct vmt_script_row *row = row_of(rows, end_text(&text));
        if (table->key == VMT_KEY_BUCKET)
            row->bucket = strtoll(entry->key, NULL, 10);
        if (column->unit != VMT_SCRIPT_LONGEST)
            row->values[at] += value;
        else if (value > row->values[at])
            row->values[at] = value;
    }
}

void vmt_script_summary_add(struct vmt_script_summary *summary,
                            const struct vmt_script_results *results)
{
    const struct vmt_script *script = summary->script;
    struct vmt_script_nodes *nodes = vmt_script_nodes_new(results);
    for (struct vmt_script_row *row = summary->rows[0]; row; row = row->hh.next)
        row->counted = NULL;
    for (size_t at = 0; at < results->entries.count; at++) {
        const struct vmt_script_entry *entry = &results->entries.at[at];
        const char *digits = entry->value;
        int64_t value = vmt_script_key_number(&digits);
        if (!strcmp(entry->map, "lost"))
            summary->lost += value;
        else if (script->by_function)
            add_by_function(summary, nodes, entry, value);
        else if (summary->folded && !strcmp(entry->map, summary->folded))
            add_folded(summary, nodes, entry, value);
        else
            for (size_t table = 0; table < VMT_SCRIPT_TABLES; table++)
                add_to_table(&summary->rows[table], &script->tables[table], nodes, entry, value);
    }
    vmt_script_nodes_free(nodes);
}

void vmt_script_summary_free(struct vmt_script_summary *summary)
{
    for (size_t table = 0; table < VMT_SCRIPT_TABLES; table++) {
        struct vmt_script_row *row = summary->rows[table];
        HASH_CLEAR(hh, summary->rows[table]);
        for (struct vmt_script_row *next; row; row = next) {
            next = row->hh.next;
            free(row->key);
            free(row);
        }
    }
}
