/* A row of a summary's table. */
#ifndef VMT_SCRIPT_ROW_H
#define VMT_SCRIPT_ROW_H

#include "script/script.h"

#include <uthash.h>

struct vmt_script_row {
    char *key; /* as it is shown, so already escaped; it may have several lines */
    int64_t values[VMT_SCRIPT_COLUMNS];
    int64_t bucket;
    const struct vmt_script_entry *counted; /* the last stack that added to its total time */
    UT_hash_handle hh;
};

#endif
