/*
 * The signal sampler's signal, and its handler, which passes on every signal that is not its own.
 *
 * It is SIGURG, whose default action is none, so one that arrives after an exec or an unload harms
 * nobody.
 */
#ifndef VMT_RUNTIME_OS_ALARM_H
#define VMT_RUNTIME_OS_ALARM_H

#include <stdbool.h>
#include <stdint.h>

#if defined(VMT_LINUX) && (defined(__x86_64__) || defined(__aarch64__)) && defined(__LP64__)
#define VMT_SIGNALS 1
#endif

/* Runs in the handler, with the data that was sent and the ucontext_t. */
typedef void vmt_ring(void *data, const void *interrupted);

/* Both are for one thread at a time. Removing leaves a handler that the host has set since. */
int vmt_alarm_install(vmt_ring *ring);
/* `stray`: a signal may still be pending, and must not reach the host's handler. */
void vmt_alarm_remove(bool stray);

bool vmt_alarm_send(uint64_t os_thread, void *data);

/* Whether the signal came at the very end of a system call that changed the signal mask. */
bool vmt_alarm_was_blocked(const void *interrupted);
/* Whether it made a system call fail with EINTR. */
bool vmt_alarm_cut_a_sleep(const void *interrupted);

enum vmt_obstacle { VMT_SIGNAL_COMING, VMT_SIGNAL_LOST, VMT_SIGNAL_BLOCKED, VMT_SIGNAL_TAKEN };

/*
 * Why a signal has not come. `ran`: the thread has used the CPU since it was sent. If the host has
 * only reset the handler, this puts it back.
 */
enum vmt_obstacle vmt_alarm_obstacle(uint64_t os_thread, bool ran);

#endif
