/* Prints a summary as folded stacks or as tables. */
#include "script/row.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

enum { WIDTH = 10, SHARE_WIDTH = 6, SIGNED_WIDTH = 15, BAR_WIDTH = 40 };

static int by_key(const struct vmt_script_row *one, const struct vmt_script_row *other)
{
    return strcmp(one->key, other->key);
}

static int by_value(const struct vmt_script_row *one, const struct vmt_script_row *other)
{
    if (one->bucket != other->bucket)
        return one->bucket < other->bucket ? -1 : 1;
    if (one->values[0] != other->values[0])
        return one->values[0] > other->values[0] ? -1 : 1;
    return by_key(one, other);
}

static struct vmt_figure figure(enum vmt_script_unit unit, int64_t value)
{
    struct vmt_figure plain;
    if (unit == VMT_SCRIPT_SIGNED || value < 0) {
        snprintf(plain.text, sizeof plain.text, "%" PRId64, value);
        return plain;
    }
    if (unit == VMT_SCRIPT_COUNT)
        return vmt_count((uint64_t)value);
    return unit == VMT_SCRIPT_BYTES ? vmt_size((uint64_t)value) : vmt_duration((uint64_t)value);
}

/* Prints the figures of `row`, or the headings. Returns the columns that it took. */
static int print_figures(FILE *out, const struct vmt_script_table *table,
                         const struct vmt_script_row *row, int64_t total)
{
    int taken = 0;
    for (size_t at = 0; at < VMT_SCRIPT_COLUMNS && table->columns[at].map; at++) {
        const struct vmt_script_column *column = &table->columns[at];
        struct vmt_figure value = figure(column->unit, row ? row->values[at] : 0);
        int width = column->unit == VMT_SCRIPT_SIGNED ? SIGNED_WIDTH : WIDTH;
        /* A µ is two bytes in one column. */
        int wide = row && strstr(value.text, "µ");
        taken += fprintf(out, "%*s  ", width + wide, row ? value.text : column->heading) - wide;
        if (at == 0 && column->unit != VMT_SCRIPT_LONGEST && column->unit != VMT_SCRIPT_SIGNED) {
            value = vmt_percent(row ? (double)row->values[0] : 0, (double)total);
            taken += fprintf(out, "%*s  ", SHARE_WIDTH, row ? value.text : "share");
        }
    }
    return taken;
}

static void print_row(FILE *out, const struct vmt_script_table *table,
                      const struct vmt_script_row *row, int64_t total)
{
    int indent = print_figures(out, table, row, total);
    if (table->key == VMT_KEY_BUCKET) {
        int length = total > 0 ? (int)((double)row->values[0] / (double)total * BAR_WIDTH) : 0;
        fprintf(out, "%-*s", length > 0 ? 22 : 0, row->key);
        while (length-- > 0)
            fputc('#', out);
    } else {
        for (const char *at = row->key; *at; at++) {
            fputc(*at, out);
            if (*at == '\n')
                fprintf(out, "%*s", indent, "");
        }
    }
    fputc('\n', out);
}

static void print_table(FILE *out, const struct vmt_script_table *table,
                        const struct vmt_script_row *rows, size_t limit)
{
    enum vmt_script_unit unit = table->columns[0].unit;
    size_t count = HASH_COUNT(rows);
    size_t shown = limit && count > limit && table->key != VMT_KEY_BUCKET ? limit : count;
    int64_t total = 0;
    fputs(table->title, out);
    if (count == 0) {
        fputs(": none\n", out);
        return;
    }
    if (unit != VMT_SCRIPT_LONGEST && unit != VMT_SCRIPT_SIGNED) {
        for (const struct vmt_script_row *row = rows; row; row = row->hh.next)
            total += row->values[0];
        fprintf(out, ": %s in all", figure(unit, total).text);
    }
    fputc('\n', out);
    print_figures(out, table, NULL, total);
    fprintf(out, "%s\n", table->key_heading);
    for (size_t at = 0; at < shown; at++, rows = rows->hh.next)
        print_row(out, table, rows, total);
    if (shown < count)
        fprintf(out, "and %s more; --limit 0 shows them\n", vmt_count(count - shown).text);
}

void vmt_script_summary_print(struct vmt_script_summary *summary, FILE *out)
{
    const struct vmt_script_table *tables = summary->script->tables;
    if (summary->folded) {
        HASH_SORT(summary->rows[0], by_key);
        for (const struct vmt_script_row *row = summary->rows[0]; row; row = row->hh.next)
            fprintf(out, "%s %" PRId64 "\n", row->key, row->values[0]);
    }
    for (size_t at = 0; at < VMT_SCRIPT_TABLES && tables[at].title; at++) {
        if (at > 0)
            fputc('\n', out);
        HASH_SORT(summary->rows[at], by_value);
        print_table(out, &tables[at], summary->rows[at], summary->limit);
    }
}
