/*
 * Finding USDT probes in ELF files and in running processes.
 *
 * Files and processes are untrusted: names and operands are NUL-terminated, and may hold any other
 * byte. Each call returns 0 or a negative errno; -ENOTSUP in a build without libelf or Linux.
 */
#ifndef VMT_ATTACH_PROBES_H
#define VMT_ATTACH_PROBES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* One note. A probe has as many as it has call sites. */
struct vmt_site {
    char *provider;
    char *name;
    char *operands; /* as the assembler wrote them: `8@%rdi -8@16(%rsp)` */
    uint64_t address;
    uint64_t semaphore; /* its address in the file, or 0 */
};

struct vmt_probe_file {
    char *path; /* opens the file from here; for a process, maybe only while it lives */
    char *name; /* what the user or the process calls it */
    struct vmt_site *sites;
    size_t site_count, site_room;
    uint64_t code_shift; /* the address of its code, less the offset of that in the file */
    uint64_t bias;       /* in a process: what to add to an address of the file */
};

struct vmt_probe_files {
    struct vmt_probe_file *files;
    size_t count, room;
    size_t unreadable; /* mapped files that could not be opened, and may hold more */
};

/*
 * Appends the file to `found`, which starts zeroed, if it has a probe of `provider` (NULL: of any).
 * Other providers' sites are left out. -ENOEXEC: it is not an ELF file.
 */
int vmt_probes_of_file(const char *path, const char *provider, struct vmt_probe_files *found);

/*
 * The same for the executable and the libraries of a process, also in another mount namespace or
 * deleted. -ESRCH: there is no such process, or it has exited. -EACCES: it is not ours to read.
 */
int vmt_probes_of_process(pid_t pid, const char *provider, struct vmt_probe_files *found);

void vmt_probe_files_free(struct vmt_probe_files *found);

/* The number of sites of the probe `name`. */
size_t vmt_probe_sites(const struct vmt_probe_file *file, const char *name);

#endif
