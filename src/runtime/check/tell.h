/* Where a fault goes. */
#ifndef VMT_RUNTIME_CHECK_TELL_H
#define VMT_RUNTIME_CHECK_TELL_H

#include "runtime/check/finding.h"

/* Tells `vmtap check`, or without it the host's logger. `stack` may be NULL. */
void vmt_finding_tell(const struct vmt_finding *finding, const char *where,
                      const struct vmt_told_stack *stack);

#endif
