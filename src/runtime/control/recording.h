/* One recording: its timer thread, which ticks the words and also writes the file. */
#ifndef VMT_RUNTIME_RECORDING_H
#define VMT_RUNTIME_RECORDING_H

#include "runtime/context/state.h"
#include "runtime/os/file.h"

#include <vmtap/control.h>

struct vmt_recording {
    struct vmtap_options options; /* with the defaults filled in; its path is `asked_path` */
    char asked_path[PATH_MAX];
    struct vmt_output output;
    struct vmt_spool *spool;
    struct vmt_settings settings; /* at the start */
    struct vmt_record process;
    char command[1024];
    char host[256];
    pthread_t timer;
    int starters_cpu;

    pthread_mutex_t lock;
    pthread_cond_t wake; /* the timer and those who wait for it */
    atomic_bool ready;
    int start_error;
    atomic_bool stop_asked, dump_asked;
    atomic_bool ended;
    _Atomic int error;

    /* Totals, which a signal handler may read. */
    _Atomic uint64_t ticks, timer_cpu, paused_total, paused_since;
};

/*
 * Starts the timer thread and hands the settings to every context. Returns 0 or a negative errno.
 */
int vmt_recording_begin(struct vmt_recording **recording, const struct vmtap_options *options,
                        bool beside);
/* Finishes the file, frees the recording, and returns the first error in writing. */
int vmt_recording_end(struct vmt_recording *recording);

void vmt_recording_pause(struct vmt_recording *recording, bool paused);
/* Has the timer thread write out what is buffered, and waits for that. */
int vmt_recording_flush(struct vmt_recording *recording);
/* Writes a flight recorder's file to `path`. With `crashing`, it is safe in a signal handler. */
int vmt_recording_dump(struct vmt_recording *recording, const char *path, bool crashing);

/* For the timer thread. */
void *vmt_timer_run(void *recording);
void vmt_recording_write(struct vmt_recording *recording, bool all, bool final);

#endif
