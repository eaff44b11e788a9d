/* The data of a page, as web/data.js reads it. Both come from one build, so it has no version. */
#ifndef VMT_OUTPUT_PAGE_PAYLOAD_H
#define VMT_OUTPUT_PAGE_PAYLOAD_H

#include "output/page/side.h"

#include <stdio.h>

enum { VMT_MAX_SIDES = 2 };

/* What the page calls each value, or NULL if it cannot show it. */
extern const char *const vmt_page_values[VMT_VALUES];

/* `value` is the one that the page shows first. */
void vmt_write_payload(FILE *out, const struct vmt_side *sides, size_t count, enum vmt_value value,
                       bool with_source);

#endif
