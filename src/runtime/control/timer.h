/*
 * The timer thread. It hands a recording's settings to every context, ticks, does the chores, and
 * at the end withdraws the settings. It never waits for I/O. While no engine reaches a site it
 * rests, as sample/rest.h tells.
 */
#ifndef VMT_RUNTIME_CONTROL_TIMER_H
#define VMT_RUNTIME_CONTROL_TIMER_H

#include "runtime/record/output.h"
#include "runtime/record/settings.h"

struct vmt_timer {
    struct vmt_record_settings settings; /* at the start */
    uint64_t duration;                   /* or 0 */
    struct vmt_output *output;
    bool (*goes_on)(void); /* or NULL. Asked at least every 100 ms, with no lock held. */
    struct vmt_own_thread thread;
    int starters_cpu;
    struct vmt_bell started;
    /* It ends by itself after the duration, by `goes_on`, or at an error that ends the file. */
    _Atomic enum { VMT_TIMER_STARTING, VMT_TIMER_RUNS, VMT_TIMER_STOPPING, VMT_TIMER_ENDED } status;
};

/* The first four members are set. Returns 0 once contexts record, or a negative errno. */
int vmt_timer_start(struct vmt_timer *timer);
/* Once this returns, no context records, and the output is finishing. */
void vmt_timer_stop(struct vmt_timer *timer);

/* Under the session's lock. */
void vmt_timer_pause(struct vmt_timer *timer, bool paused);

#endif
