/* What one tracer printed; tracer.h has the form of its lines. */
#ifndef VMT_SCRIPT_RESULTS_H
#define VMT_SCRIPT_RESULTS_H

#include "base/memory.h"

#include <stdbool.h>
#include <stdio.h>

struct vmt_script_entry {
    char *map; /* holds the other two */
    char *key; /* NULL in a line of a user's script that waits its turn; `map` is the line */
    char *value;
};

struct vmt_script_line {
    uint64_t time;
    size_t arrival;
    char *text;
};

struct vmt_script_results {
    FILE *out;
    bool ready;
    VMT_ARRAY(struct vmt_script_entry) entries;
    VMT_ARRAY(struct vmt_script_line) lines; /* held back, to be put in order */
    size_t old_lines;
    size_t arrivals;
    VMT_ARRAY(char) partial; /* for a tracer's read_line() */
    /* What the maps of the node table and @lost begin with; NULL for nothing. */
    const char *table_prefix;
};

void vmt_script_results_read_line(struct vmt_script_results *results, char *line);
/* `text` is `@MAP[KEY]: VALUE` without escapes. Returns false if it is not. */
bool vmt_script_results_add(struct vmt_script_results *results, const char *text);
/* Whether the first `length` bytes of `map` are the library's map `name`, such as "label". */
bool vmt_script_results_is(const struct vmt_script_results *results, const char *map, size_t length,
                           const char *name);
/* How many updates found a map full. */
int64_t vmt_script_results_lost(const struct vmt_script_results *results);
/* Shows the line a little later, in the order of `time`. */
void vmt_script_results_hold(struct vmt_script_results *results, uint64_t time, const char *text);
/* Shows as many lines as were held at the last call, or all of them. */
void vmt_script_results_flush(struct vmt_script_results *results, bool all);
void vmt_script_results_drop_entries(struct vmt_script_results *results);
void vmt_script_results_free(struct vmt_script_results *results);

/* The length of the name that follows the @ at the start of `text`. */
size_t vmt_script_map_length(const char *text);
/* Reads a number of a key, and steps past it. */
int64_t vmt_script_key_number(const char **key);

#endif
