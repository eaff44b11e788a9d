#include "output/table.h"

#include "base/memory.h"

#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum part { GROUP, TABLE, ROW };

/* A row, with all that is inside it, is built and then written. What lies around rows streams. */
struct level {
    enum part part;
    json_t *built;
    size_t children;
    bool first; /* of the rows of a table of text */
};

typedef VMT_ARRAY(char) line_of_text;

struct vmt_sheet {
    FILE *out;
    bool json;
    VMT_ARRAY(struct level) levels;
    line_of_text line, headings;
    bool totalled; /* the next table has had its first row */
    bool headed;   /* `headings` has a word in it */
};

static struct level *innermost(struct vmt_sheet *sheet)
{
    return &sheet->levels.at[sheet->levels.count - 1];
}

static void append(line_of_text *line, int gap, int width, const char *text)
{
    size_t at = line->count;
    size_t most = (size_t)(gap + abs(width)) + strlen(text) + 1;
    VMT_EXTEND(*line, at + most);
    line->count = at + (size_t)snprintf(line->at + at, most, "%*s%*s", gap, "", width, text);
}

static void write_line(struct vmt_sheet *sheet)
{
    if (sheet->headed)
        fprintf(sheet->out, "%s\n", sheet->headings.at);
    if (sheet->line.count)
        fputs(sheet->line.at, sheet->out);
    sheet->line.count = sheet->headings.count = 0;
    sheet->headed = false;
}

/* Jansson leaves alone what a terminal or a page would act on. */
static int write_piece(const char *piece, size_t length, void *out)
{
    vmt_write_bytes(out, VMT_AS_JSON_TEXT, piece, length);
    return 0;
}

static void write_json(struct vmt_sheet *sheet, json_t *value)
{
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    if (json_dump_callback(value, write_piece, sheet->out, flags) != 0)
        vmt_out_of_memory();
    json_decref(value);
}

static void write_key(struct vmt_sheet *sheet, const char *key)
{
    struct level *level = innermost(sheet);
    fputs(level->children++ ? ",\n" : level->part == TABLE ? "\n" : "", sheet->out);
    if (level->part != TABLE)
        fprintf(sheet->out, "\"%s\":", key);
}

/* Takes the value over. */
static void add_json(struct vmt_sheet *sheet, const char *key, json_t *value)
{
    struct level *level = innermost(sheet);
    if (!level->built) {
        write_key(sheet, key);
        write_json(sheet, value);
    } else if (level->part == TABLE ? json_array_append_new(level->built, value)
                                    : json_object_set_new_nocheck(level->built, key, value)) {
        vmt_out_of_memory();
    }
}

static void begin(struct vmt_sheet *sheet, enum part part, const char *key)
{
    struct level level = {.part = part};
    if (!sheet->json) {
        level.first = part == ROW && (key || innermost(sheet)->children++ == 0);
        level.children = part == TABLE && sheet->totalled;
        sheet->totalled = part == ROW && key;
    } else if (part == ROW || innermost(sheet)->built) {
        level.built = part == TABLE ? json_array() : json_object();
        if (!level.built)
            vmt_out_of_memory();
        if (innermost(sheet)->built)
            add_json(sheet, key, level.built);
    } else {
        write_key(sheet, key);
        putc(part == TABLE ? '[' : '{', sheet->out);
    }
    *VMT_APPEND(sheet->levels) = level;
}

void vmt_begin_group(struct vmt_sheet *sheet, const char *key)
{
    begin(sheet, GROUP, key);
}

void vmt_begin_table(struct vmt_sheet *sheet, const char *key)
{
    begin(sheet, TABLE, key);
}

void vmt_begin_row(struct vmt_sheet *sheet)
{
    begin(sheet, ROW, NULL);
}

void vmt_begin_totals(struct vmt_sheet *sheet, const char *key)
{
    begin(sheet, sheet->json ? GROUP : ROW, key);
}

void vmt_end(struct vmt_sheet *sheet)
{
    struct level level = sheet->levels.at[--sheet->levels.count];
    if (!sheet->json && level.part == ROW && sheet->line.count)
        vmt_put_words(sheet, "\n");
    else if (sheet->json && !level.built)
        putc(level.part == TABLE ? ']' : '}', sheet->out);
    else if (sheet->json && !innermost(sheet)->built)
        add_json(sheet, NULL, level.built);
}

struct vmt_sheet *vmt_sheet_open(FILE *out, bool json)
{
    struct vmt_sheet *sheet = vmt_allocate(1, sizeof *sheet);
    *sheet = (struct vmt_sheet){.out = out, .json = json};
    VMT_APPEND(sheet->levels)->part = GROUP;
    fputs(json ? "{" : "", out);
    return sheet;
}

void vmt_sheet_close(struct vmt_sheet *sheet)
{
    write_line(sheet);
    fputs(sheet->json ? "}\n" : "", sheet->out);
    free(sheet->levels.at);
    free(sheet->line.at);
    free(sheet->headings.at);
    free(sheet);
}

static void add_text(struct vmt_sheet *sheet, const char *heading, int width, const char *text)
{
    int gap = !sheet->line.count || width == VMT_PROSE ? 0 : width > 0 ? 1 : 2;
    if (width == VMT_PROSE) {
        append(&sheet->line, 0, 0, heading);
    } else if (innermost(sheet)->first) {
        append(&sheet->headings, gap, width, heading);
        sheet->headed |= *heading != '\0';
    }
    append(&sheet->line, gap, width == VMT_REST ? 0 : width, text);
}

void vmt_put_member(struct vmt_sheet *sheet, const char *key, uint64_t number)
{
    if (sheet->json)
        add_json(sheet, key,
                 number > INT64_MAX ? json_real((double)number) : json_integer((int64_t)number));
}

void vmt_put_number(struct vmt_sheet *sheet, const char *key, const char *heading, int width,
                    vmt_show *show, uint64_t number)
{
    if (key)
        vmt_put_member(sheet, key, number);
    if (heading && !sheet->json)
        add_text(sheet, heading, width, show(number).text);
}

void vmt_put_signed(struct vmt_sheet *sheet, const char *key, const char *heading, int width,
                    int64_t number)
{
    char text[sizeof(struct vmt_figure) + 1];
    snprintf(text, sizeof text, "%s%s", number < 0 ? "-" : "",
             vmt_count(number < 0 ? 0 - (uint64_t)number : (uint64_t)number).text);
    if (sheet->json && key)
        add_json(sheet, key, json_integer(number));
    else if (!sheet->json && heading)
        add_text(sheet, heading, width, text);
}

void vmt_put_text(struct vmt_sheet *sheet, const char *key, const char *heading, int width,
                  const char *text)
{
    if (!(sheet->json ? key : heading))
        return;
    char *safe = vmt_escaped(sheet->json ? VMT_AS_UTF8 : VMT_AS_TERMINAL, text, strlen(text));
    if (sheet->json)
        add_json(sheet, key, json_string_nocheck(safe));
    else
        add_text(sheet, heading, width, safe);
    free(safe);
}

void vmt_put_flag(struct vmt_sheet *sheet, const char *key, const char *words, bool flag)
{
    if (sheet->json)
        add_json(sheet, key, json_boolean(flag));
    else if (flag && words)
        add_text(sheet, words, VMT_PROSE, "");
}

void vmt_put_real(struct vmt_sheet *sheet, const char *key, double number, int decimals)
{
    if (sheet->json)
        add_json(sheet, key, json_real(round(number * pow(10, decimals)) / pow(10, decimals)));
}

void vmt_put_null(struct vmt_sheet *sheet, const char *key)
{
    if (sheet->json)
        add_json(sheet, key, json_null());
}

void vmt_put_share(struct vmt_sheet *sheet, uint64_t part, uint64_t whole)
{
    if (!sheet->json)
        add_text(sheet, "", 6, vmt_percent((double)part, (double)whole).text);
}

void vmt_put_words(struct vmt_sheet *sheet, const char *format, ...)
{
    char words[512];
    va_list arguments;
    if (sheet->json)
        return;
    va_start(arguments, format);
    int length = vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    append(&sheet->line, 0, 0, words);
    if (length > 0 && sheet->line.at[sheet->line.count - 1] == '\n')
        write_line(sheet);
}
