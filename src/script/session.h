/* One tracer, attached to one process. */
#ifndef VMT_SCRIPT_SESSION_H
#define VMT_SCRIPT_SESSION_H

#include "attach/follow.h"
#include "script/job.h"
#include "script/own.h"

enum { VMT_SCRIPT_OUTPUT, VMT_SCRIPT_ERRORS, VMT_SCRIPT_PIPES };

struct vmt_script_session {
    struct vmt_script_job *job;
    struct vmt_held target;
    bool holding;
    pid_t tracer; /* 0 once it has exited */
    int status;
    bool stopping;
    bool announced;
    bool explained; /* the user has been shown an error in the script */
    struct {
        int descriptor; /* -1 at its end */
        VMT_ARRAY(char) text;
    } pipes[VMT_SCRIPT_PIPES];
    VMT_ARRAY(char *) noise;
    struct vmt_script_results results;
    struct vmt_bpftrace_program *program; /* NULL for the other tracers */
    struct vmt_own_reader reader;
};

/* Starts the tracer, for the job and target that are set. Returns an exit status. */
int vmt_script_session_start(struct vmt_script_session *session);
/* Reads what a pipe has. Releases the target once the script is ready. */
void vmt_script_session_read(struct vmt_script_session *session, int pipe);
/* Asks the tracer to print its maps and exit. */
void vmt_script_session_stop(struct vmt_script_session *session);
bool vmt_script_session_is_over(const struct vmt_script_session *session);
/* Hands the results to the job. Returns an exit status. */
int vmt_script_session_finish(struct vmt_script_session *session);

#endif
