/* The kernel's recorder on one process. */
#ifndef VMT_ATTACH_KERNEL_H
#define VMT_ATTACH_KERNEL_H

#include "attach/target.h"

/* What keeps this command from using it, as in "but not without CAP_BPF", or NULL. */
const char *vmt_kernel_lack(void);

/* Returns an exit status. */
int vmt_kernel_attach(struct vmt_target *target, const struct vmt_attach_options *options);

#endif
