/* Mends the semaphores that a tracer left raised, which would keep an engine paying for it. */
#ifndef VMT_ATTACH_SEMAPHORES_H
#define VMT_ATTACH_SEMAPHORES_H

#include <sys/types.h>

/*
 * Sets to 0 each vmtap semaphore of the process whose sites are all nops, as no tracer is on them.
 * Returns 0 or a negative errno.
 */
int vmt_lower_idle_semaphores(pid_t pid);

#endif
