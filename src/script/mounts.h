/* Namespaces, and the mounts that bpftrace needs. Call vmt_provide_*() in its process: they give it
 * a mount namespace of its own. */
#ifndef VMT_SCRIPT_MOUNTS_H
#define VMT_SCRIPT_MOUNTS_H

#include "attach/probes.h"

/* A number for the process's pid namespace; 0 for the first one. */
uint64_t vmt_pid_namespace(pid_t pid);

/* Mounts tracefs, where it is missing and can be. */
void vmt_provide_tracefs(void);

/*
 * bpftrace opens each mapped file as /proc/PID/root/NAME. That fails once the process has changed
 * its root or a mount hides the file, and in a chroot once bpftrace has its own namespace. Then
 * this covers /proc/PID with a copy in which it works. False sets errno.
 */
bool vmt_provide_files(pid_t pid, const struct vmt_probe_file *files, size_t count);

#endif
