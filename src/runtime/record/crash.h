/* Writes a flight recorder's file when a signal is about to end the process. */
#ifndef VMT_RUNTIME_CRASH_H
#define VMT_RUNTIME_CRASH_H

#include "runtime/control/recording.h"

/* The caller holds the session's lock. */
void vmt_crash_watch(struct vmt_recording *recording);
/* Puts back the handlers that were there, and waits for one of ours that is running. */
void vmt_crash_unwatch(void);

#endif
