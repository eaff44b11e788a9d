/* One recording: its options, its writer thread and its timer thread. */
#ifndef VMT_RUNTIME_CONTROL_RECORDING_H
#define VMT_RUNTIME_CONTROL_RECORDING_H

#include "runtime/control/timer.h"

struct vmt_recording {
    struct vmtap_options options; /* with the defaults filled in; its path is `asked_path` */
    char asked_path[PATH_MAX];
    struct vmt_output output;
    struct vmt_timer timer;
    char command[1024];
    char host[256];
};

/*
 * Both return 0 or a negative errno. `beside` is that of vmt_file_open(); with it, the journal is
 * told the outcome.
 */
int vmt_recording_begin(struct vmt_recording **recording, const struct vmtap_options *options,
                        bool beside);
/* Finishes the file, frees the recording, and returns the first error in writing. */
int vmt_recording_end(struct vmt_recording *recording);

/* In the child of a fork, which has neither thread. */
void vmt_recording_free(struct vmt_recording *recording);

#endif
