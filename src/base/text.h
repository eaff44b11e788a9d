/* Users' text, made safe for each place where it is shown, and numbers for people to read. */
#ifndef VMT_BASE_TEXT_H
#define VMT_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/*
 * Each gives valid UTF-8, with a byte that is not part of a character as the four characters \xNN,
 * so that names which differ stay apart and read the same in every format.
 */
enum vmt_escape {
    VMT_AS_UTF8,      /* nothing more */
    VMT_AS_TERMINAL,  /* control characters as \xNN; those that reorder or break a line as \uNNNN */
    VMT_AS_JSON,      /* the inside of a string; also safe inside HTML's <script> */
    VMT_AS_JSON_TEXT, /* as safe, for what is JSON already */
    VMT_AS_XML,       /* as for a terminal, with entities; for content and quoted attributes */
    VMT_AS_FOLDED,    /* as for a terminal; also `;`, and a space that a reader would misread */
};

void vmt_write_text(FILE *out, enum vmt_escape escape, const char *text);
void vmt_write_bytes(FILE *out, enum vmt_escape escape, const char *text, size_t length);
/* Free the result. */
char *vmt_escaped(enum vmt_escape escape, const char *text, size_t length);
/* With its quotes. */
void vmt_write_json(FILE *out, const char *text);

/* Controls, line separators, the marks that reorder text, the BOM, and what XML forbids. */
bool vmt_unprintable(uint32_t code);

/* As asprintf(). Free the result. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *vmt_format(const char *format, ...);

/* Returned by value, for use in a call: printf("%s", vmt_duration(time).text). */
struct vmt_figure {
    char text[32];
};

typedef struct vmt_figure vmt_show(uint64_t number);

struct vmt_figure vmt_duration(uint64_t nanoseconds); /* 1.25 ms */
struct vmt_figure vmt_moment(uint64_t nanoseconds);   /* 1.250000s, which --from and --to take */
struct vmt_figure vmt_size(uint64_t bytes);           /* 1.25 MiB */
struct vmt_figure vmt_count(uint64_t count);          /* 1,250 */
struct vmt_figure vmt_id(uint64_t id);    /* 1250, or in hexadecimal if it is an address */
struct vmt_figure vmt_rate(double hertz); /* 1.25 kHz */
struct vmt_figure vmt_percent(double part, double whole); /* 12.5% */

#endif
