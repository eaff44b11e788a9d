/* The bundled scripts, and how their maps are shown. */
#ifndef VMT_SCRIPT_CATALOG_H
#define VMT_SCRIPT_CATALOG_H

#include <stdbool.h>
#include <stdint.h>

enum vmt_script_unit {
    VMT_SCRIPT_COUNT,
    VMT_SCRIPT_TIME,
    VMT_SCRIPT_LONGEST,
    VMT_SCRIPT_BYTES,
    VMT_SCRIPT_SIGNED
};

/* What a map's key holds. */
enum vmt_script_key {
    VMT_KEY_TEXT,
    VMT_KEY_NODE,      /* a node, perhaps after its tree; shown as its innermost label */
    VMT_KEY_BUCKET,    /* the lower bound of a power of two of microseconds */
    VMT_KEY_STACK,     /* a tree, a resumer and a node */
    VMT_KEY_SYSCALL,   /* its number, then a node */
    VMT_KEY_WAIT,      /* a node, then the node whose label is a native stack */
    VMT_KEY_ZONE_TEXT, /* the rest hold a number, then text */
    VMT_KEY_CONTEXT_TEXT,
    VMT_KEY_CAUSE_TEXT,
};

enum { VMT_SCRIPT_TABLES = 3, VMT_SCRIPT_COLUMNS = 6 };

/* Maps that have the same keys. Rows are sorted by the first column. */
struct vmt_script_table {
    const char *title;
    enum vmt_script_key key;
    const char *key_heading;
    struct vmt_script_column {
        const char *map;
        const char *heading;
        enum vmt_script_unit unit;
    } columns[VMT_SCRIPT_COLUMNS];
};

struct vmt_script {
    const char *name;
    const char *summary;
    const char *probe;  /* without it the script has nothing to say */
    const char *file;   /* the script that it runs, if that has another name */
    const char *folded; /* the map that it prints as folded stacks */
    bool by_function;   /* its tables are sums over the call tree */
    bool streams;
    bool has_threshold;
    uint64_t max_keys; /* if it needs more than most */
    struct vmt_script_table tables[VMT_SCRIPT_TABLES];
};

/* It ends with a NULL name. */
extern const struct vmt_script vmt_scripts[];

#endif
