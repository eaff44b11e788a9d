/* What every timer's thread asks of Linux's scheduler. */
#ifndef VMT_FORMAT_PUNCTUAL_H
#define VMT_FORMAT_PUNCTUAL_H

#include <sched.h>
#include <stdint.h>
#include <unistd.h>

#ifdef VMT_LINUX
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

/* Since Linux 6.12, a thread that asks for a short slice preempts others when it wakes. */
static inline void vmt_be_punctual(void)
{
#ifdef VMT_LINUX
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes;
    prctl(PR_SET_TIMERSLACK, 1UL);
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.size = sizeof attributes;
        attributes.runtime = 100000;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
#endif
}

#endif
