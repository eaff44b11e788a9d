/* libvmtap's own threads, and what it asks about the calling one. */
#ifndef VMT_RUNTIME_OS_THREAD_H
#define VMT_RUNTIME_OS_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* The calling thread. */

uint64_t vmt_thread_id(void);
/* How often it has left the CPU by itself, and by force. -1 if unknown. Safe in a signal handler.
 */
struct vmt_switches {
    long sleeps, preemptions;
};

struct vmt_switches vmt_thread_switches(void);
/* Under a seccomp filter any call may kill, so the library makes only those that it must. */
bool vmt_thread_is_filtered(void);
/* A signal handler blocks its own signal, unless it asked not to. */
bool vmt_thread_may_be_in_handler(void);
/* -1 if unknown. */
int vmt_thread_cpu(void);
bool vmt_thread_has_spare_cpu(void);

/* The library's own. Set the first four members. */
struct vmt_own_thread {
    const char *name;
    void (*run)(void *argument);
    void *argument;
    enum vmt_thread_kind {
        /* A small stack, no use of malloc(), and where possible descriptors of its own. */
        VMT_APART,
        VMT_PUNCTUAL, /* the same, and it asks to wake on time */
        /* It may be the process's last thread, on which exit() runs the host's handlers. */
        VMT_LIKE_THE_HOSTS,
    } kind;
    pthread_t handle;
    bool isolated; /* for itself to read: it has its own descriptors, and none is open yet */
};

/* It takes none of the host's signals. Returns 0 or a negative errno. */
int vmt_own_thread_start(struct vmt_own_thread *thread);
/* Moves the calling thread off a CPU, without binding it to another. */
void vmt_own_thread_leave_cpu(int cpu);

/* How many have been started and have not returned. A forked child must reset that. */
unsigned vmt_own_threads(void);
void vmt_own_threads_forget(void);

#endif
