/* What the kernel tells about other processes. Outside Linux there is nothing. */
#ifndef VMT_ATTACH_PROCESS_H
#define VMT_ATTACH_PROCESS_H

#include "base/memory.h"

#include <stdbool.h>
#include <sys/types.h>

/* Reads a short file of its folder, with spaces for NULs and no last newline. "" if it cannot. */
void vmt_process_text(pid_t pid, const char *name, char *text, size_t size);

/* What to add to our monotonic clock to have that of the process, which may be in a namespace. */
uint64_t vmt_process_clock_offset(pid_t pid);

/* A number for the namespace in which our process ids hold. */
uint64_t vmt_own_pid_namespace(void);

/* A thread that still has the process's memory and files, as the main one may not. Else `pid`. */
pid_t vmt_process_live_thread(pid_t pid);

/* Our id for the thread that the process knows as `os_thread`. 0 if it has none such. */
pid_t vmt_process_thread(pid_t pid, uint64_t os_thread);

/* A descriptor for vmt_thread_cpu_time(), or -1. */
int vmt_thread_clock(pid_t pid, pid_t thread);
/* Nanoseconds; for a thread that is running, up to a scheduler's tick too few. 0 if unknown. */
uint64_t vmt_thread_cpu_time(int clock);
bool vmt_thread_sleeps(pid_t pid, pid_t thread);

/* An id names one process only together with its start. */
struct vmt_relative {
    pid_t pid, parent;
    uint64_t start;
};

typedef VMT_ARRAY(struct vmt_relative) vmt_relatives;

/* False if there is no such process. */
bool vmt_process_identify(pid_t pid, struct vmt_relative *process);

/* Whether it still lives in its parent's memory, as between vfork() and exec. */
bool vmt_process_is_borrower(pid_t pid);

/* Drops those that have ended, and adds all below the others, but for this process and its own. */
void vmt_add_descendants(vmt_relatives *family);

#endif
