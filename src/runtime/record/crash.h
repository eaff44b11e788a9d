/* Writes a flight recorder's file when a signal is about to end the process. */
#ifndef VMT_RUNTIME_RECORD_CRASH_H
#define VMT_RUNTIME_RECORD_CRASH_H

#include "runtime/record/output.h"

/* Both under the session's lock. */
void vmt_crash_watch(struct vmt_output *output);
/* Puts back the handlers that were there, and waits for one of ours that is writing. */
void vmt_crash_unwatch(void);

#endif
