/* The parts of `vmtap script`. */
#ifndef VMT_CLI_SCRIPT_H
#define VMT_CLI_SCRIPT_H

#include "base/memory.h"
#include "cli/tracer.h"

#include <stdio.h>

/* The bundled scripts, and how their maps are shown: script_catalog.c */

enum cli_unit { CLI_COUNT, CLI_TIME, CLI_LONGEST, CLI_BYTES, CLI_SIGNED };

/* What a map's key holds. */
enum cli_key {
    CLI_TEXT,
    CLI_NODE,      /* a node, shown as its label */
    CLI_BUCKET,    /* the lower bound of a power of two of microseconds */
    CLI_STACK,     /* a tree, a resumer and a node */
    CLI_ZONE_TEXT, /* the rest hold a number, then text */
    CLI_CONTEXT_TEXT,
    CLI_SYSCALL_TEXT,
    CLI_CAUSE_TEXT,
    CLI_WAIT /* a node, then the node whose label is a native stack */
};

enum { CLI_TABLES = 3, CLI_COLUMNS = 6 };

/* Maps that have the same keys. Rows are sorted by the first column. */
struct cli_table {
    const char *title;
    enum cli_key key;
    const char *key_heading;
    struct cli_column {
        const char *map;
        const char *heading;
        enum cli_unit unit;
    } columns[CLI_COLUMNS];
};

struct cli_script {
    const char *name;
    const char *summary;
    const char *probe;  /* without it the script has nothing to say */
    const char *file;   /* the script that it runs, if that has another name */
    const char *folded; /* the map that it prints as folded stacks */
    bool by_function;   /* its tables are sums over the call tree */
    bool streams;
    bool has_threshold;
    uint64_t max_keys; /* if it needs more than most */
    struct cli_table tables[CLI_TABLES];
};

/* It ends with a NULL name. */
extern const struct cli_script cli_scripts[];

/* What one tracer printed: script_results.c */

struct cli_entry {
    char *map; /* holds the other two */
    char *key;
    char *value;
};

struct cli_line {
    uint64_t time;
    size_t arrival;
    char *text;
};

struct cli_results {
    FILE *out;
    bool ready;
    VMT_ARRAY(struct cli_entry) entries;
    VMT_ARRAY(struct cli_line) lines; /* held back, to be put in order */
    size_t old_lines;
    size_t arrivals;
    VMT_ARRAY(char) partial; /* for a tracer's read_line() */
};

void cli_results_read_line(struct cli_results *results, char *line);
/* `text` is `@MAP[KEY]: VALUE` without escapes. Returns false if it is not. */
bool cli_results_add(struct cli_results *results, const char *text);
/* Shows the line a little later, in the order of `time`. */
void cli_results_hold(struct cli_results *results, uint64_t time, const char *text);
/* Shows as many lines as were held at the last call, or all of them. */
void cli_results_flush(struct cli_results *results, bool all);
void cli_results_free(struct cli_results *results);
/* Reads a number of a key, and steps past it. */
int64_t cli_key_number(const char **key);

/* The node table: script_nodes.c */

struct cli_nodes;

enum { CLI_DEEPEST = 1024 };

/* Labels, outermost first. They last as long as the results. */
struct cli_path {
    const char *frames[CLI_DEEPEST + 1];
    size_t depth;
};

struct cli_nodes *cli_nodes_new(const struct cli_results *results);
void cli_nodes_path(const struct cli_nodes *nodes, int64_t tree, int64_t resumer, int64_t node,
                    struct cli_path *path);
void cli_nodes_free(struct cli_nodes *nodes);

/* The sum of every tracer's results: script_summary.c and script_print.c */

struct cli_row;

struct cli_summary {
    const struct cli_script *script;
    const char *folded;
    bool contexts; /* a folded stack begins with its context */
    size_t limit;  /* of rows in a table; 0 for none */
    struct cli_row *rows[CLI_TABLES];
    int64_t lost;
};

void cli_summary_add(struct cli_summary *summary, const struct cli_results *results);
void cli_summary_print(struct cli_summary *summary, FILE *out);
void cli_summary_free(struct cli_summary *summary);

/* Running: script_run.c and script_command.c */

struct cli_job {
    const struct cli_tracer *tracer;
    struct cli_trace trace; /* without what depends on the process, but for a pid to attach to */
    char *const *command;
    uint64_t duration_ns;
    FILE *out;
    struct cli_summary summary;
    bool traced; /* a tracer ran to its end */
};

/* The path of the tracer's script of this name, or NULL. Free it. */
char *cli_script_path(const struct cli_tracer *tracer, const char *name, const char *variant);

/* Returns the command's exit status, or that of a failure that it has reported. */
int cli_job_run(struct cli_job *job);

/* Forks `command`, as the user who called sudo. It waits until `*gate` is closed. -1: see errno. */
pid_t cli_start_command(char *const *command, int *gate);

/* Opens a file for writing with the rights of the user who called sudo. */
FILE *cli_create_as_caller(const char *path);

#endif
