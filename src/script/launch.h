/* What `vmtap script` can do. Each returns an exit status, after reporting. */
#ifndef VMT_SCRIPT_LAUNCH_H
#define VMT_SCRIPT_LAUNCH_H

#include "script/job.h"

/* NULL if there is none of that name. */
const struct vmt_script_tracer *vmt_tracer_named(const char *name);

int vmt_script_list(void);

/* Writes the plain bpftrace program; for the process of -p, if there is one. */
int vmt_script_write_plain(struct vmt_script_job *job, bool probes_only);

int vmt_script_launch(struct vmt_script_job *job);

#endif
