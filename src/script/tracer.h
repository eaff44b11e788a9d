/*
 * A tracer, as `vmtap script` sees it. Each is one file, and a row of the table in launch.c.
 *
 * The tracer always attaches to a process that has its probes mapped; a command is held there until
 * the script prints `vmtap: ready`. SIGINT asks it to print its maps and exit. Its output is lines:
 *
 *   vmtap: TEXT             a message for the user, but for `ready`
 *   @MAP[KEY, ...]: VALUE   an entry of a map, or `@MAP: VALUE`; equal entries add up. Numbers are
 *                           decimal. Only the last key, or the value, is text, with C's escapes.
 *   anything else           shown as it comes
 *
 * vmtap-scripts(7) lists the maps.
 */
#ifndef VMT_SCRIPT_TRACER_H
#define VMT_SCRIPT_TRACER_H

#include "attach/probes.h"
#include "script/results.h"

#include <sys/types.h>

struct vmt_trace {
    const char *program;    /* the tracer's path */
    const char *script;     /* the script's path */
    const char *text;       /* for bpftrace, the expanded script */
    char *const *arguments; /* of a user's script, from $2 on; or NULL */
    pid_t pid;
    const struct vmt_probe_file *file; /* NULL in a build that cannot find probes */
    size_t file_count;                 /* `file` is the first of these */
    bool from_start;                   /* the process has fired no probe yet */
    uint64_t threshold_us;             /* for `slow` and `offcpu`; or 0 */
    uint64_t max_keys;                 /* the room that each map should have */
    bool streams;                      /* the script prints for each event */
};

struct vmt_script_tracer {
    const char *name;   /* of its program, and for --tracer */
    const char *folder; /* under scripts/ */
    const char *suffix;
    const char *package; /* Debian's */
    /* It notices by itself that the process has exited, and SIGINT could cut its output short. */
    bool watches;
    /* It raises the semaphores again for each child that shares the memory, and leaves them so. */
    bool leaves_semaphores;
    /* What ends it before it is ready, and leaves nothing behind. */
    int abort_signal;
    /* Optional: whether `program` is this tracer, and not something else of its name. */
    bool (*is_real)(const char *program);
    /* Runs in a child and becomes the tracer. If it returns, errno says why. */
    void (*exec)(const struct vmt_trace *trace);
    /* Reads a line of a bundled script's output; NULL ends them. */
    void (*read_line)(struct vmt_script_results *results, char *line);
    /* Optional: tells the script itself to ignore events and exit. If it cannot, SIGINT is sent. */
    bool (*end_script)(pid_t tracer);
    /* Optional: whether a line of its standard error is harmless, and hidden unless it fails. */
    bool (*is_noise)(const char *line);
};

extern const struct vmt_script_tracer vmt_bpftrace, vmt_stap, vmt_dtrace;

#endif
