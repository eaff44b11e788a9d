/* A continuous attach that hands over records as they come, and writes no file. */
#ifndef VMT_ATTACH_LISTEN_H
#define VMT_ATTACH_LISTEN_H

#include "attach/group.h"
#include "format/reader.h"

/*
 * Each attach to a process reads as one recording: VMT_PROCESS first, and a VMT_STATUS about every
 * 50 ms. A process is attached anew after this command was stopped for long, once it has made so
 * many labels that the reader must start afresh, and with `children` after an exec.
 */
struct vmt_listener {
    void *data;
    /* Returns what the other two are given. `reader` has the labels, and lasts through `end`. */
    void *(*begin)(void *data, pid_t pid, struct vmt_reader *reader);
    void (*record)(void *process, const struct vmt_record *record);
    void (*end)(void *process);
};

/* Both arguments must outlive the group. NULL after reporting. */
struct vmt_group *vmt_listen(const struct vmt_attach_options *options,
                             struct vmt_listener *listener);

#endif
