/* Chooses the recorder for a process, and attaches it. */
#ifndef VMT_ATTACH_CHOOSE_H
#define VMT_ATTACH_CHOOSE_H

#include "attach/drive/ticker.h"
#include "attach/target.h"

enum vmt_attempt {
    VMT_NAMED,  /* by the user: having no engine is an error */
    VMT_FOUND,  /* among many, of which most have none */
    VMT_GLANCE, /* the same, and it looks for no probes, which takes longer */
};

enum vmt_attached { VMT_ATTACHED, VMT_NO_ENGINE, VMT_REFUSED /* it has said why */ };

/* Starts `*ticker` if it needs one and that is NULL. */
enum vmt_attached vmt_attach(struct vmt_target *target, enum vmt_attempt attempt,
                             const struct vmt_attach_options *options, struct vmt_ticker **ticker);

/* "its workers ... run scripts: ...", for a process that runs none itself, or NULL. Free it. */
char *vmt_name_workers(pid_t pid);

#endif
