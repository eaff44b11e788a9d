/* Records a process by driving its own recorder. That takes only the right to debug it. */
#ifndef VMT_ATTACH_DRIVE_DRIVER_H
#define VMT_ATTACH_DRIVE_DRIVER_H

#include "attach/drive/ticker.h"
#include "attach/target.h"

/* A process's recorder, as it is found. */
struct vmt_found_recorder {
    enum vmt_recorder_state {
        VMT_RECORDER_FREE,
        VMT_RECORDER_UNUSED,  /* free, and the process has made no context yet */
        VMT_RECORDER_HELD,    /* by another command */
        VMT_RECORDER_OWN,     /* the process records itself */
        VMT_RECORDER_FOREIGN, /* of another version */
        VMT_RECORDER_NONE,
    } state;
    uint64_t mailbox;
    struct vmt_mail mail;
};

/* Of several copies of libvmtap, it takes the first that has an engine. */
void vmt_find_recorder(const struct vmt_space *space, struct vmt_found_recorder *found);

/* "is being recorded by ...". Free it. */
char *vmt_describe_holder(const struct vmt_mail *mail);

/* The recording's clock, by the process's monotonic one. */
uint64_t vmt_about_now(const struct vmt_about *about, uint64_t monotonic);

/* Takes `space`, which is writable. Returns an exit status. */
int vmt_drive_attach(struct vmt_target *target, struct vmt_space *space,
                     const struct vmt_found_recorder *found, struct vmt_ticker *ticker,
                     const struct vmt_attach_options *options);

#endif
