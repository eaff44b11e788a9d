/* JSON of any size, written as it comes. */
#ifndef VMT_OUTPUT_EXPORT_JSON_H
#define VMT_OUTPUT_EXPORT_JSON_H

#include "base/memory.h"
#include "base/text.h"

enum { VMT_JSON_PAGE = 32768 };

/* Empty when zeroed. Without `out`, the text stays here. Free `text.at`. */
struct vmt_json {
    FILE *out;
    VMT_ARRAY(char) text;
    bool after_value, new_line;
};

/*
 * Goes on with what `format` spells: JSON with spaces for commas, bare keys, and 'single quotes'.
 * An object or array may stay open for the next call. It takes %s, %c, and %u or %d of any size.
 * Between quotes %s is any text, and is escaped; elsewhere it is a key or a value as it stands.
 */
__attribute__((format(printf, 2, 3))) void vmt_json(struct vmt_json *json, const char *format, ...);

/* Passes the text on to `out`. */
void vmt_json_flush(struct vmt_json *json);

/* `number` in a unit of 10^`places`, exactly, with no trailing zeros. */
struct vmt_figure vmt_decimal(uint64_t number, unsigned places);

static inline const char *vmt_json_truth(bool truth)
{
    return truth ? "true" : "false";
}

#endif
