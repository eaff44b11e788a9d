/* Ticks that come from outside the process, and what they tell an OS thread's meter. */
#ifndef VMT_RUNTIME_CONTROL_OUTSIDE_H
#define VMT_RUNTIME_CONTROL_OUTSIDE_H

#include <stdint.h>

/* Before a site: does for the calling thread what the timer thread would have done at the ticks. */
void vmt_outside_meter(uint64_t token);

#endif
