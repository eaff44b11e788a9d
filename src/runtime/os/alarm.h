/* The signal sampler's timers and its handler, which passes on every signal that is not its own. */
#ifndef VMT_RUNTIME_ALARM_H
#define VMT_RUNTIME_ALARM_H

#include <stdbool.h>
#include <stdint.h>

struct vmt_alarm;

/* Runs in the handler, with the ucontext_t. Returns the time until the next call, or 0 for none. */
typedef uint64_t vmt_ring(void *data, const void *interrupted);

/* Both are for one thread at a time. Removing leaves a handler that the host has set since. */
int vmt_alarm_install(vmt_ring *ring);
void vmt_alarm_remove(void);

/* An alarm for the calling OS thread. NULL if the process can have no more. */
struct vmt_alarm *vmt_alarm_new(uint64_t os_thread, void *data);
/* Once this returns, no handler uses the alarm's data. Any thread, and the child of a fork. */
void vmt_alarm_free(struct vmt_alarm *alarm);
void vmt_alarm_set(struct vmt_alarm *alarm, uint64_t delay);

/* Whether the signal came at the very end of a system call that changed the signal mask. */
bool vmt_alarm_was_blocked(const void *interrupted);

enum vmt_obstacle { VMT_SIGNAL_COMING, VMT_SIGNAL_LOST, VMT_SIGNAL_BLOCKED, VMT_SIGNAL_TAKEN };

/*
 * Why a signal has not come. `ran`: the thread has used the CPU since it was due. If the host has
 * only reset the handler, this puts it back.
 */
enum vmt_obstacle vmt_alarm_obstacle(uint64_t os_thread, bool ran);

#endif
