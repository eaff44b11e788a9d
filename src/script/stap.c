/* Runs a script with SystemTap. docs/tracers.md explains the options. */
#include "script/tracer.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* SystemTap matches mappings by their path, so prefer the one that the process itself used. */
static const char *probed_path(const struct vmt_probe_file *file)
{
    struct stat by_name;
    struct stat by_path;
    bool same = stat(file->name, &by_name) == 0 && stat(file->path, &by_path) == 0 &&
                by_name.st_dev == by_path.st_dev && by_name.st_ino == by_path.st_ino;
    return same ? file->name : file->path;
}

static void exec_stap(const struct vmt_trace *trace)
{
    char tapset[PATH_MAX];
    char pid[16];
    char entries[64];
    char threshold[64];
    const char *slash = strrchr(trace->script, '/');
    if (!trace->file || !slash) {
        errno = ENOTSUP;
        return;
    }
    if (trace->file_count > 1)
        fprintf(stderr, "the probes of other files than %s are left out\n", trace->file->name);
    snprintf(tapset, sizeof tapset, "%.*s/tapset", (int)(slash - trace->script), trace->script);
    snprintf(pid, sizeof pid, "%d", (int)trace->pid);
    snprintf(entries, sizeof entries, "-DMAXMAPENTRIES=%" PRIu64, trace->max_keys);
    snprintf(threshold, sizeof threshold, "threshold_us=%" PRIu64, trace->threshold_us);

    const char *argv[24] = {trace->program,
                            "-I",
                            tapset,
                            entries,
                            "-DMAXACTION=10000000",
                            "-DMAXTRYLOCK=100000",
                            "-DMAXSKIPPED=0",
                            "-DSTP_NO_OVERLOAD",
                            "-s",
                            "16",
                            "-x",
                            pid,
                            trace->script,
                            probed_path(trace->file)};
    const char **next = argv + 1;
    while (*next)
        next++;
    if (trace->from_start) {
        *next++ = "-G";
        *next++ = "vmtap_from_start=1";
    }
    /* The kernel logs a parameter that the module does not have. */
    if (strcmp(slash, "/gc.stp") != 0) {
        *next++ = "-G";
        *next++ = "vmtap_numbered=1";
    }
    if (strcmp(slash, "/slow.stp") == 0) {
        *next++ = "-G";
        *next = threshold;
    }
    execv(trace->program, (char *const *)argv);
}

const struct vmt_script_tracer vmt_stap = {
    .name = "stap",
    .folder = "systemtap",
    .suffix = ".stp",
    .package = "systemtap",
    .leaves_semaphores = true,
    .abort_signal = SIGTERM,
    .exec = exec_stap,
    .read_line = vmt_script_results_read_line,
};
