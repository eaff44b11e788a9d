/* The memory in a Linux core file of this machine's kind. For space.c. */
#ifndef VMT_ATTACH_CORE_H
#define VMT_ATTACH_CORE_H

#include "base/memory.h"

#include <stdbool.h>
#include <sys/types.h>

/* Addresses whose bytes lie in a file. */
struct vmt_extent {
    uint64_t start, end;
    uint64_t offset;
    int descriptor;
    bool is_data; /* writable, and of a binary */
};

typedef VMT_ARRAY(struct vmt_extent) vmt_extents;

struct vmt_core {
    pid_t pid;
    vmt_extents dumped; /* by address */
    vmt_extents mapped; /* code and constants, which a core leaves to the binaries; by address */
    VMT_ARRAY(int) descriptors;
    char *gap; /* a clause on what it lacks, or NULL */
};

/* NULL after reporting. */
struct vmt_core *vmt_core_open(const char *path);
void vmt_core_free(struct vmt_core *core);
bool vmt_core_read(const struct vmt_core *core, void *to, uint64_t from, size_t size);

#endif
