/*
 * One model of a result, written as text or as JSON. A report puts each field of a row once, and
 * says in that call how both show it:
 *
 *   key      its name in JSON; NULL leaves it out of JSON
 *   heading  NULL leaves it out of the text
 *   width    above 0: a column, aligned right. Below 0: aligned left, and VMT_REST for the last.
 *            VMT_PROSE: no column; `heading` is the words that come before the value.
 *
 * The headings of a table come from its first row. Memory follows one row, not the table.
 */
#ifndef VMT_OUTPUT_TABLE_H
#define VMT_OUTPUT_TABLE_H

#include "base/text.h"

enum { VMT_PROSE = 0, VMT_REST = -1 };

struct vmt_sheet;

/* The whole output; in JSON, an object. */
struct vmt_sheet *vmt_sheet_open(FILE *out, bool json);
void vmt_sheet_close(struct vmt_sheet *sheet);

/* vmt_end() ends each. A group is an object, a table is an array, and a row is a line of text. */
void vmt_begin_group(struct vmt_sheet *sheet, const char *key);
void vmt_begin_table(struct vmt_sheet *sheet, const char *key);
void vmt_begin_row(struct vmt_sheet *sheet);
/* A row that stands before a table: in the text its first, and in JSON a group beside it. */
void vmt_begin_totals(struct vmt_sheet *sheet, const char *key);
void vmt_end(struct vmt_sheet *sheet);

void vmt_put_number(struct vmt_sheet *sheet, const char *key, const char *heading, int width,
                    vmt_show *show, uint64_t number);
void vmt_put_signed(struct vmt_sheet *sheet, const char *key, const char *heading, int width,
                    int64_t number);
/* Escapes the text, which may be a user's. */
void vmt_put_text(struct vmt_sheet *sheet, const char *key, const char *heading, int width,
                  const char *text);
/* The text has `words` if the flag is set. */
void vmt_put_flag(struct vmt_sheet *sheet, const char *key, const char *words, bool flag);

/* Only in JSON. Directly inside a table, the key is unused. */
void vmt_put_member(struct vmt_sheet *sheet, const char *key, uint64_t number);
void vmt_put_real(struct vmt_sheet *sheet, const char *key, double number, int decimals);
void vmt_put_null(struct vmt_sheet *sheet, const char *key);

/* Only in text: a column of percentages, and vmtap's own words, which are not escaped. */
void vmt_put_share(struct vmt_sheet *sheet, uint64_t part, uint64_t whole);
__attribute__((format(printf, 2, 3))) void vmt_put_words(struct vmt_sheet *sheet,
                                                         const char *format, ...);

#endif
