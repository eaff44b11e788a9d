/* Reads the flight recorder of another process. It writes nothing there. */
#ifndef VMT_ATTACH_DRIVE_FLIGHT_H
#define VMT_ATTACH_DRIVE_FLIGHT_H

#include "attach/target.h"

/* A target with no recorder, whose spool has it all, and the status for it. NULL after reporting.
 */
struct vmt_target *vmt_read_flight(pid_t pid, struct vmt_record *status);

#endif
