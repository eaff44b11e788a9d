/*
 * The address space of another process, or of a core file.
 *
 * Nothing in it is trusted: a read either fills its buffer or fails. A process is reached through
 * one descriptor and never by its id, so after an exec or an exit every read and write fails.
 */
#ifndef VMT_ATTACH_SPACE_H
#define VMT_ATTACH_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct vmt_space;

/*
 * NULL sets errno: ESRCH if there is no such process or it has exited, EACCES or EPERM without the
 * right to debug it, ENOTSUP outside Linux. The main thread need not be alive.
 */
struct vmt_space *vmt_space_of_process(pid_t pid, bool writable);
/* One sentence for that errno, which names what is missing and the way out. Free it. */
char *vmt_space_refusal(pid_t pid, int error);
/* NULL after reporting. */
struct vmt_space *vmt_space_of_core(const char *path);
void vmt_space_free(struct vmt_space *space);

bool vmt_space_read(const struct vmt_space *space, void *to, uint64_t from, size_t size);
bool vmt_space_write(const struct vmt_space *space, uint64_t to, const void *from, size_t size);
/* The write-only descriptor of a writable space, for pwritev(). */
int vmt_space_writer(const struct vmt_space *space);
/* Whether the process has exited or called exec. */
bool vmt_space_is_gone(const struct vmt_space *space);

/*
 * Finds the anchors (format/anchor.h) with that text, one for each copy of libvmtap that is loaded
 * now. Returns how many addresses it stored.
 */
size_t vmt_space_find(const struct vmt_space *space, const char *magic, uint64_t *found,
                      size_t room);
/* Whether that anchor is still there, which after dlclose() it is not. */
bool vmt_space_holds(const struct vmt_space *space, const char *magic, uint64_t anchor);

/* For a core, the process that it was taken of. */
pid_t vmt_space_pid(const struct vmt_space *space);
/* NULL for a process. For a core, a clause on what it lacks, or "". */
const char *vmt_space_core_gap(const struct vmt_space *space);

/* For a child that is to read, and closes every other descriptor. */
bool vmt_space_reads_through(const struct vmt_space *space, int descriptor);

#endif
