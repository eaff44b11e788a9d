/* One tracer, attached to one process. */
#ifndef VMT_CLI_SCRIPT_SESSION_H
#define VMT_CLI_SCRIPT_SESSION_H

#include "attach/follow.h"
#include "cli/script.h"

enum { CLI_OUTPUT, CLI_ERRORS, CLI_PIPES };

struct cli_session {
    struct cli_job *job;
    struct vmt_held target;
    bool holding;
    pid_t tracer; /* 0 once it has exited */
    int status;
    bool stopping;
    bool announced;
    struct {
        int descriptor; /* -1 at its end */
        VMT_ARRAY(char) text;
    } pipes[CLI_PIPES];
    VMT_ARRAY(char *) noise;
    struct cli_results results;
};

/* Starts the tracer, for the job and target that are set. Returns an exit status. */
int cli_session_start(struct cli_session *session);
/* Reads what a pipe has. Releases the target once the script is ready. */
void cli_session_read(struct cli_session *session, int pipe);
/* Asks the tracer to print its maps and exit. */
void cli_session_stop(struct cli_session *session);
bool cli_session_is_over(const struct cli_session *session);
/* Adds the results to the job, and frees them. Returns an exit status. */
int cli_session_finish(struct cli_session *session);

#endif
