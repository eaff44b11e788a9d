/* Runs a script with DTrace. */
#include "script/tracer.h"

#include "base/file.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What DTrace needs for the longest key, a label, and for the two entries that a node has. */
enum { BYTES_PER_NODE = 2 * 256 };

/* SystemTap installs a Python program of this name, which only generates headers. */
static bool is_dtrace(const char *program)
{
    char line[256] = "";
    FILE *file = fopen(program, "r");
    if (!file)
        return true;
    bool generator =
        fgets(line, sizeof line, file) && strncmp(line, "#!", 2) == 0 && strstr(line, "python");
    fclose(file);
    return !generator;
}

/*
 * Copies the script with the room that was asked for, nodes for functions, and the pid in place of
 * $target. `dtrace -p` would define that, but also take the process with ptrace(), and Oracle's
 * never lets go of one that has not yet reached main().
 */
static FILE *script_for(const struct vmt_trace *trace)
{
    static const char target[] = "$target";
    static const char room_option[] = "#pragma D option dynvarsize=";
    char *line = NULL;
    size_t room = 0;
    FILE *script = fopen(trace->script, "r");
    FILE *copy = script ? vmt_temporary_file() : NULL;
    while (copy && getline(&line, &room, script) > 0) {
        const char *rest = line;
        if (!strncmp(line, room_option, strlen(room_option))) {
            fprintf(copy, "%s%" PRIu64 "\n", room_option, trace->max_keys * BYTES_PER_NODE);
            continue;
        }
        if (!strcmp(line, "inline int LABELS = 0;\n"))
            rest = "inline int LABELS = 1;\n";
        for (const char *found; (found = strstr(rest, target)); rest = found + strlen(target))
            fprintf(copy, "%.*s%d", (int)(found - rest), rest, (int)trace->pid);
        fputs(rest, copy);
    }
    free(line);
    if (script)
        fclose(script);
    return copy;
}

static void exec_dtrace(const struct vmt_trace *trace)
{
    FILE *script = script_for(trace);
    if (!script || fseek(script, 0, SEEK_SET) != 0 || dup2(fileno(script), STDIN_FILENO) < 0)
        return;
    execl(trace->program, trace->program, "-s", "/dev/stdin", (char *)NULL);
}

/*
 * %S ends each text with `\0`. Lines of `flow` begin with their time, and come one CPU at a time.
 */
static void read_line(struct vmt_script_results *results, char *line)
{
    char *to = line;
    if (!line)
        return;
    for (const char *from = line; *from;) {
        if (from[0] == '\\' && from[1] == '0' && (from[2] == '\0' || from[2] == ']')) {
            from += 2;
            continue;
        }
        if (from[0] == '\\' && from[1])
            *to++ = *from++;
        *to++ = *from++;
    }
    *to = '\0';
    uint64_t time = strtoull(line, &to, 10);
    if (to == line)
        vmt_script_results_read_line(results, line);
    else
        vmt_script_results_hold(results, time, line);
}

const struct vmt_script_tracer vmt_dtrace = {
    .name = "dtrace",
    .folder = "dtrace",
    .suffix = ".d",
    .package = "dtrace",
    .abort_signal = SIGTERM,
    .is_real = is_dtrace,
    .exec = exec_dtrace,
    .read_line = read_line,
};
