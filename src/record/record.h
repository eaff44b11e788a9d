/* Recording a command or a running process. Each call that gives an int gives an exit status. */
#ifndef VMT_RECORD_RECORD_H
#define VMT_RECORD_RECORD_H

#include "attach/target.h"
#include "input/family.h"
#include "record/engines.h"
#include "record/journal.h"

#include <sys/types.h>
#include <vmtap/control.h>

struct vmt_record_job {
    struct vmtap_options options;
    struct vmt_launch launch;
    bool keep_dispatch, finish_later;
};

int vmt_record_command(char *const *command, const struct vmt_record_job *job);
/* Until the processes exit, the duration ends or Ctrl-C. */
int vmt_record_processes(const struct vmt_attach_options *options,
                         const struct vmt_record_job *job);
/* Copies a flight recorder. `path` may be NULL. */
int vmt_dump_process(pid_t pid, const char *path);

struct vmt_recorded {
    bool ran; /* if not, the reason was reported */
    int status;
    struct vmt_journal journal;
    vmt_paths files; /* that it and its children wrote; clear them */
};

/* Only runs `command`, with the environment that asks for `options`. */
struct vmt_recorded vmt_run_recorded(char *const *command, const struct vmtap_options *options);

#endif
