/* The parts of `vmtap script`. */
#ifndef VMT_SCRIPT_SCRIPT_H
#define VMT_SCRIPT_SCRIPT_H

#include "base/memory.h"
#include "script/tracer.h"

#include <stdio.h>

/* The bundled scripts, and how their maps are shown: script_catalog.c */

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
    VMT_KEY_NODE,      /* a node, shown as its label */
    VMT_KEY_BUCKET,    /* the lower bound of a power of two of microseconds */
    VMT_KEY_STACK,     /* a tree, a resumer and a node */
    VMT_KEY_ZONE_TEXT, /* the rest hold a number, then text */
    VMT_KEY_CONTEXT_TEXT,
    VMT_KEY_SYSCALL_TEXT,
    VMT_KEY_CAUSE_TEXT,
    VMT_KEY_WAIT /* a node, then the node whose label is a native stack */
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

/* What one tracer printed: script_results.c */

struct vmt_script_entry {
    char *map; /* holds the other two */
    char *key;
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
};

void vmt_script_results_read_line(struct vmt_script_results *results, char *line);
/* `text` is `@MAP[KEY]: VALUE` without escapes. Returns false if it is not. */
bool vmt_script_results_add(struct vmt_script_results *results, const char *text);
/* Shows the line a little later, in the order of `time`. */
void vmt_script_results_hold(struct vmt_script_results *results, uint64_t time, const char *text);
/* Shows as many lines as were held at the last call, or all of them. */
void vmt_script_results_flush(struct vmt_script_results *results, bool all);
void vmt_script_results_free(struct vmt_script_results *results);
/* Reads a number of a key, and steps past it. */
int64_t vmt_script_key_number(const char **key);

/* The node table: script_nodes.c */

struct vmt_script_nodes;

enum { VMT_SCRIPT_DEEPEST = 1024 };

/* Labels, outermost first. They last as long as the results. */
struct vmt_script_path {
    const char *frames[VMT_SCRIPT_DEEPEST + 1];
    size_t depth;
};

struct vmt_script_nodes *vmt_script_nodes_new(const struct vmt_script_results *results);
void vmt_script_nodes_path(const struct vmt_script_nodes *nodes, int64_t tree, int64_t resumer,
                           int64_t node, struct vmt_script_path *path);
void vmt_script_nodes_free(struct vmt_script_nodes *nodes);

/* The sum of every tracer's results: script_summary.c and script_print.c */

struct vmt_script_row;

struct vmt_script_summary {
    const struct vmt_script *script;
    const char *folded;
    bool contexts; /* a folded stack begins with its context */
    size_t limit;  /* of rows in a table; 0 for none */
    struct vmt_script_row *rows[VMT_SCRIPT_TABLES];
    int64_t lost;
};

void vmt_script_summary_add(struct vmt_script_summary *summary,
                            const struct vmt_script_results *results);
void vmt_script_summary_print(struct vmt_script_summary *summary, FILE *out);
void vmt_script_summary_free(struct vmt_script_summary *summary);

/* Running: script_run.c and script_command.c */

struct vmt_script_job {
    const struct vmt_tracer *tracer;
    struct vmt_trace trace; /* without what depends on the process, but for a pid to attach to */
    char *const *command;
    uint64_t duration_ns;
    FILE *out;
    struct vmt_script_summary summary;
    bool traced; /* a tracer ran to its end */
};

/* The path of the tracer's script of this name, or NULL. Free it. */
char *vmt_script_path(const struct vmt_tracer *tracer, const char *name, const char *variant);

/* Returns the command's exit status, or that of a failure that it has reported. */
int vmt_script_job_run(struct vmt_script_job *job);

/* Forks `command`, as the user who called sudo. It waits until `*gate` is closed. -1: see errno. */
pid_t vmt_script_start_command(char *const *command, int *gate);

/* Opens a file for writing with the rights of the user who called sudo. */
FILE *vmt_script_create_as_caller(const char *path);

#endif
