/* The two ends of the signal sampler's signal: the tick that sends it, and its handler. */
#ifndef VMT_RUNTIME_CONTROL_SIGNALLER_H
#define VMT_RUNTIME_CONTROL_SIGNALLER_H

#include "runtime/context/os_thread.h"

/* Before and after a recording, under the session's lock. -ENOTSUP where there is no sampler. */
int vmt_signaller_begin(void);
void vmt_signaller_end(void);

/* Under the registry's lock. It takes the place of vmt_meter_tick(), and returns what that does. */
bool vmt_signaller_tick(struct vmt_os_thread *thread, uint64_t now, uint64_t late_gap,
                        uint64_t *random);

#endif
