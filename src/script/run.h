/* Waits for the command, the tracers and the user at once. Each probed process gets a tracer. */
#ifndef VMT_SCRIPT_RUN_H
#define VMT_SCRIPT_RUN_H

#include "script/job.h"

/* Returns the command's exit status, or that of a failure that it has reported. */
int vmt_script_run(struct vmt_script_job *job);

#endif
