/* Runs a script with DTrace. Each script sets its own options. */
#include "cli/tracer.h"

#include <inttypes.h>
#include <stdio.h>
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

static void exec_dtrace(const struct cli_trace *trace)
{
    char pid[16];
    char room[64];
    snprintf(pid, sizeof pid, "%d", (int)trace->pid);
    snprintf(room, sizeof room, "dynvarsize=%" PRIu64, trace->max_keys * BYTES_PER_NODE);
    execl(trace->program, trace->program, "-x", room, "-s", trace->script, "-p", pid, (char *)NULL);
}

const struct cli_tracer cli_dtrace = {
    .name = "dtrace",
    .folder = "dtrace",
    .suffix = ".d",
    .package = "dtrace",
    .grabs = true,
    .is_real = is_dtrace,
    .exec = exec_dtrace,
};
