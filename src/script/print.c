#include "script/print.h"

#include "output/table.h"

#include <string.h>

enum { WIDTH = 11, SHARE_WIDTH = 7, SIGNED_WIDTH = 16, BUCKET_WIDTH = 22 };

static vmt_show *const shows[] = {[VMT_SCRIPT_COUNT] = vmt_count,
                                  [VMT_SCRIPT_TIME] = vmt_duration,
                                  [VMT_SCRIPT_LONGEST] = vmt_duration,
                                  [VMT_SCRIPT_BYTES] = vmt_size};

static bool adds_up(const struct vmt_script_table *table)
{
    return table->columns->unit != VMT_SCRIPT_LONGEST && table->columns->unit != VMT_SCRIPT_SIGNED;
}

/* Returns the width that they take. */
static int put_figures(struct vmt_sheet *sheet, const struct vmt_script_table *table,
                       const struct vmt_script_row *row, uint64_t total)
{
    int taken = 1;
    for (size_t at = 0; at < VMT_SCRIPT_COLUMNS && table->columns[at].map; at++) {
        const struct vmt_script_column *column = &table->columns[at];
        int width = (column->unit == VMT_SCRIPT_SIGNED ? SIGNED_WIDTH : WIDTH) - (at == 0);
        if (column->unit == VMT_SCRIPT_SIGNED || row->values[at] < 0)
            vmt_put_signed(sheet, NULL, column->heading, width, row->values[at]);
        else
            vmt_put_number(sheet, NULL, column->heading, width, shows[column->unit],
                           (uint64_t)row->values[at]);
        taken += width + 1;
        if (at == 0 && adds_up(table)) {
            vmt_put_text(sheet, NULL, "share", SHARE_WIDTH,
                         vmt_percent((double)row->values[0], (double)total).text);
            taken += SHARE_WIDTH + 1;
        }
    }
    return taken;
}

static void put_row(struct vmt_sheet *sheet, const struct vmt_script_table *table,
                    const struct vmt_script_row *row, uint64_t total)
{
    static const char bar[] = "########################################";
    vmt_begin_row(sheet);
    int indent = put_figures(sheet, table, row, total);
    int length = table->key == VMT_KEY_BUCKET && total > 0
                     ? (int)((double)row->values[0] / (double)total * (sizeof bar - 1))
                     : 0;
    vmt_put_text(sheet, NULL, table->key_heading, VMT_REST, "");
    for (const char *line = row->key;; line++) {
        int end = (int)strcspn(line, "\n");
        vmt_put_words(sheet, "%-*.*s%.*s", length > 0 ? BUCKET_WIDTH : 0, end, line, length, bar);
        if (!*(line += end))
            break;
        vmt_put_words(sheet, "\n%*s", indent, "");
    }
    vmt_end(sheet);
}

void vmt_script_print_table(FILE *out, const struct vmt_script_table *table,
                            struct vmt_script_rows *rows, size_t limit)
{
    size_t count = rows->all.count;
    size_t shown = limit && count > limit && table->key != VMT_KEY_BUCKET ? limit : count;
    uint64_t total = 0;
    vmt_script_rows_sort(rows, true);
    for (size_t at = 0; at < count; at++)
        total += (uint64_t)rows->all.at[at].values[0];
    fputs(table->title, out);
    if (count == 0)
        fputs(": none", out);
    else if (adds_up(table))
        fprintf(out, ": %s in all", shows[table->columns->unit](total).text);
    fputc('\n', out);
    struct vmt_sheet *sheet = vmt_sheet_open(out, false);
    vmt_begin_table(sheet, NULL);
    for (size_t at = 0; at < shown; at++)
        put_row(sheet, table, &rows->all.at[at], total);
    vmt_end(sheet);
    vmt_sheet_close(sheet);
    if (shown < count)
        fprintf(out, "and %s more; --limit 0 shows them\n", vmt_count(count - shown).text);
}
