/* A row of a summary's table. */
#ifndef VMT_CLI_SCRIPT_ROW_H
#define VMT_CLI_SCRIPT_ROW_H

#include "cli/script.h"

#include <uthash.h>

struct cli_row {
    char *key; /* as it is shown, so already escaped; it may have several lines */
    int64_t values[CLI_COLUMNS];
    int64_t bucket;
    const struct cli_entry *counted; /* the last stack that added to its total time */
    UT_hash_handle hh;
};

#endif
