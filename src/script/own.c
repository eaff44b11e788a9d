#include "script/own.h"

#include "base/message.h"
#include "base/text.h"
#include "script/bpftrace_read.h"
#include "script/nodes.h"
#include "script/rows.h"

#include <inttypes.h>
#include <stdlib.h>

/* Printing */

struct printer {
    const vmt_named_maps *maps;
    bool contexts;
    FILE *out;
    const struct vmt_script_nodes *nodes;
    size_t tracer;
    struct vmt_script_rows *rows; /* for each map */
};

/* The script lays out its lines with tabs. Any other control character may be a label's. */
static void write_passing(FILE *out, const char *text, size_t length)
{
    for (const char *end = text + length; text < end;) {
        size_t plain = strcspn(text, "\t\n");
        plain = plain < (size_t)(end - text) ? plain : (size_t)(end - text);
        vmt_write_bytes(out, VMT_AS_TERMINAL, text, plain);
        if ((text += plain) < end)
            fputc(*text++, out);
    }
}

/* Reads the stack that begins at `*key`, if one does. `kind` is a letter of vmt_named_map's. */
static bool read_stack(const struct printer *printer, char kind, const char **key,
                       struct vmt_script_stack *stack)
{
    const char *at = *key;
    int64_t numbers[3] = {0, 1, 0};
    for (int number = kind == 'c' ? 0 : 2; number < 3; number++) {
        char *end;
        numbers[number] = (int64_t)strtoull(at, &end, 10);
        if (end == at || (*end && strncmp(end, ", ", 2) != 0) ||
            (number > 0 &&
             !vmt_script_nodes_have(printer->nodes, printer->tracer, numbers[number])))
            return false;
        at = number < 2 && *end ? end + 2 : end;
    }
    *stack = (struct vmt_script_stack){printer->tracer, numbers[0], numbers[1], numbers[2], false};
    *key = at;
    return true;
}

static size_t count_commas(const char *key)
{
    size_t count = 0;
    for (; (key = strstr(key, ", ")); key += 2)
        count++;
    return count;
}

/* Text may hold commas too, so a stack is the first key, from its own on, that reads as one. */
static void write_key(const struct printer *printer, FILE *to, const char *kinds, const char *key)
{
    while (*key) {
        struct vmt_script_stack stack;
        struct vmt_script_path path;
        bool is_stack = *kinds == 'n' || *kinds == 'c';
        bool is_last = count_commas(key) + 1 == strlen(kinds);
        bool may_be_here = is_stack && (is_last || strchr(kinds, '.'));
        if (may_be_here && read_stack(printer, *kinds, &key, &stack)) {
            vmt_script_nodes_path(printer->nodes, stack, &path);
            vmt_script_write_folded(to, &path,
                                    printer->contexts && *kinds == 'c' ? &stack.tree : NULL);
            kinds += *kinds == 'c' ? 3 : 1;
        } else {
            const char *comma = strstr(key, ", ");
            size_t length = comma ? (size_t)(comma - key) : strlen(key);
            if (is_stack && is_last)
                fputs("[unknown]", to);
            else
                write_passing(to, key, length);
            key += length;
            kinds += *kinds == '.' || (is_stack && is_last);
        }
        if (*key) {
            fputs(", ", to);
            key += 2;
        }
    }
}

static void add_row(const struct printer *printer, const struct vmt_named_map *map,
                    const struct vmt_script_entry *entry)
{
    struct vmt_script_rows *rows = &printer->rows[map - printer->maps->at];
    FILE *key = vmt_script_key(rows);
    int64_t value = (int64_t)strtoull(entry->value, NULL, 10);
    write_key(printer, key, map->keys, entry->key);
    if (map->merge == VMT_MERGE_NEVER) {
        fputc(' ', key);
        vmt_write_text(key, VMT_AS_TERMINAL, entry->value);
    }
    struct vmt_script_row *row = vmt_script_row(rows);
    if (map->merge == VMT_MERGE_SUM)
        row->values[0] += value;
    else if (!row->counted || (map->merge == VMT_MERGE_MAX) == (value > row->values[0]))
        row->values[0] = value;
    row->counted = entry;
}

/* The largest comes last, as in bpftrace. One map alone is a file of folded stacks. */
static void print_rows(const struct printer *printer)
{
    for (size_t at = 0; at < printer->maps->count; at++) {
        const struct vmt_named_map *map = &printer->maps->at[at];
        struct vmt_script_rows *rows = &printer->rows[at];
        if (rows->all.count > 0 && printer->maps->count > 1)
            fprintf(printer->out, "@%s:\n", map->name);
        vmt_script_rows_sort(rows, true);
        for (size_t row = rows->all.count; row-- > 0;) {
            fputs(rows->all.at[row].key, printer->out);
            if (map->merge != VMT_MERGE_NEVER)
                fprintf(printer->out, " %" PRId64, rows->all.at[row].values[0]);
            fputc('\n', printer->out);
        }
        vmt_script_rows_clear(rows);
    }
}

/* Several tracers' rows are added up, so they come after all other lines. */
static void print_entry(const struct printer *printer, const struct vmt_script_entry *entry,
                        bool alone)
{
    const struct vmt_named_map *map =
        entry->key ? vmt_named_map(printer->maps, entry->map, strlen(entry->map)) : NULL;
    if (map && *entry->value) {
        add_row(printer, map, entry);
        return;
    }
    if (entry->key && !map)
        return;
    if (alone)
        print_rows(printer);
    if (map) {
        /* A histogram follows. */
        fprintf(printer->out, "@%s[", map->name);
        write_key(printer, printer->out, map->keys, entry->key);
        fputs("]:", printer->out);
    } else {
        write_passing(printer->out, entry->map, strlen(entry->map));
    }
    fputc('\n', printer->out);
}

void vmt_own_print(const vmt_named_maps *maps, bool contexts,
                   const struct vmt_script_results *results, size_t count)
{
    struct vmt_script_nodes *nodes = vmt_script_nodes_new(results, count);
    struct printer printer = {.maps = maps,
                              .contexts = contexts,
                              .out = results->out,
                              .nodes = nodes,
                              .rows = vmt_allocate(maps->count + 1, sizeof *printer.rows)};
    for (; printer.tracer < count; printer.tracer++)
        for (size_t at = 0; at < results[printer.tracer].entries.count; at++)
            print_entry(&printer, &results[printer.tracer].entries.at[at], count == 1);
    print_rows(&printer);
    free(printer.rows);
    vmt_script_nodes_free(nodes);
}

/* Reading */

static void pass(struct vmt_script_results *results, const char *line)
{
    if (results->entries.count > 0) {
        *VMT_APPEND(results->entries) = (struct vmt_script_entry){.map = vmt_format("%s", line)};
    } else {
        write_passing(results->out, line, strlen(line));
        fputc('\n', results->out);
    }
}

/* bpftrace puts empty lines around each map, the library's too. One is enough. */
static void pass_blanks(struct vmt_own_reader *reader, struct vmt_script_results *results,
                        bool before_map)
{
    if (before_map && reader->blanks > reader->begun)
        reader->blanks = reader->begun;
    for (; reader->blanks > 0; reader->blanks--)
        pass(results, "");
    reader->begun = true;
}

static void end_record(struct vmt_script_results *results)
{
    const char *record = vmt_bpftrace_take_record(results);
    if (!record)
        return;
    /* The heading of a histogram has no value, and in some versions no space for one. */
    char *whole = vmt_format("%s%s", record, record[strlen(record) - 1] == ':' ? " " : "");
    vmt_script_results_add(results, whole);
    free(whole);
}

static bool is_of_table(const struct vmt_script_results *results, const char *map, size_t length)
{
    static const char *const names[] = {"parent", "joined", "label", "path", "column", "lost"};
    for (size_t at = 0; at < sizeof names / sizeof *names; at++)
        if (vmt_script_results_is(results, map, length, names[at]))
            return true;
    return false;
}

/* bpftrace drops an update of a full map in silence. */
static void count_key(struct vmt_own_reader *reader, const char *line, size_t length)
{
    char map[sizeof reader->map];
    snprintf(map, sizeof map, "%.*s", (int)length + 1, line);
    reader->keys = strcmp(map, reader->map) ? 1 : reader->keys + 1;
    memcpy(reader->map, map, sizeof map);
    if (reader->keys == reader->max_keys)
        vmt_note("warning: %s is full, so keys may be missing; raise --max-keys above %s", map,
                 vmt_count(reader->max_keys).text);
}

static bool ends_key(const char *line)
{
    size_t length = strlen(line);
    return strstr(line, "]: ") || (length >= 2 && !strcmp(line + length - 2, "]:"));
}

/* `length` is that of the map's name. */
static void begin_map_line(struct vmt_own_reader *reader, struct vmt_script_results *results,
                           const char *line, size_t length)
{
    end_record(results);
    reader->in_table = is_of_table(results, line + 1, length);
    if (!reader->in_table) {
        count_key(reader, line, length);
        pass_blanks(reader, results, true);
    }
    if (reader->in_table || vmt_named_map(reader->maps, line + 1, length))
        vmt_bpftrace_extend_record(results, line);
    else
        pass(results, line);
}

void vmt_own_read_line(struct vmt_own_reader *reader, struct vmt_script_results *results,
                       char *line)
{
    size_t length = line && *line == '@' ? vmt_script_map_length(line) : 0;
    bool open = results->partial.count > 0;
    if (!line) {
        end_record(results);
        return;
    }
    if (!strcmp(line, "vmtap: named")) {
        end_record(results);
        vmt_own_print(reader->maps, reader->contexts, results, 1);
        vmt_script_results_drop_entries(results);
        reader->blanks = reader->blanks > 0;
        reader->map[0] = '\0';
    } else if (*line == '@' && (line[1 + length] == '[' || line[1 + length] == ':')) {
        begin_map_line(reader, results, line, length);
    } else if (open) {
        /* bpftrace escapes nothing, so a label or a native stack has more lines. */
        vmt_bpftrace_extend_record(results, line);
    } else if (!*line) {
        reader->blanks++;
    } else if (!vmt_bpftrace_read_message(results, line)) {
        pass_blanks(reader, results, false);
        pass(results, line);
    }
    if (!reader->in_table && ends_key(line))
        end_record(results);
}
