/* One table of a bundled script. */
#ifndef VMT_SCRIPT_PRINT_H
#define VMT_SCRIPT_PRINT_H

#include "script/rows.h"

/* Sorts the rows, and prints `limit` of them; 0 is all. */
void vmt_script_print_table(FILE *out, const struct vmt_script_table *table,
                            struct vmt_script_rows *rows, size_t limit);

#endif
