/* `vmtap serve`: Go's pprof endpoints, fed by one continuous attach. */
#ifndef VMT_SERVE_SERVE_H
#define VMT_SERVE_SERVE_H

#include "attach/group.h"

struct vmt_serve_options {
    struct vmt_attach_options attach;
    const char *address;
    const char *password_file; /* or NULL */
};

/* Runs until a signal comes or no process is left. Returns an exit status. */
int vmt_serve(const struct vmt_serve_options *options);

#endif
