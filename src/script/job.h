/* One run of `vmtap script`. */
#ifndef VMT_SCRIPT_JOB_H
#define VMT_SCRIPT_JOB_H

#include "script/program.h"
#include "script/summary.h"
#include "script/tracer.h"

struct vmt_script_job {
    /* From the options. */
    const char *name;                       /* of a bundled script; a user's file; or -e */
    const char *text;                       /* the program of -e; later that of any for bpftrace */
    const struct vmt_script_tracer *tracer; /* NULL for the first that is installed */
    struct vmt_trace trace;                 /* without what depends on the process, but for -p */
    struct vmt_script_summary summary;      /* its script is NULL for a user's */
    char *const *command;
    uint64_t duration_ns;
    const char *output;

    FILE *out;
    /* Of each tracer that ran to its end. */
    VMT_ARRAY(struct vmt_script_results) results;
    VMT_ARRAY(struct vmt_bpftrace_program *) programs;
};

#endif
