/* The executables and libraries of a recording: the name and the unwinding rule at each address. */
#ifndef VMT_NATIVE_BINARY_H
#define VMT_NATIVE_BINARY_H

#include "native/names.h"
#include "native/opener.h"

#include <elfutils/libdw.h>

struct vmt_binary;

struct vmt_address {
    const char *label;
    bool named;         /* otherwise the label is the file's */
    Dwarf_Frame *rules; /* NULL if there are none */
    uint64_t saved;     /* a bit for each register that the function may have moved */
    /* Whether the label is one of the names in `dispatch_list`, if that is set. */
    const char *dispatch_list;
    bool dispatches;
};

/* Empty when zeroed, but for the first three members. */
struct vmt_binaries {
    struct vmt_names *names;
    uint64_t recorded_at;            /* Unix time, in nanoseconds */
    const struct vmt_opener *opener; /* or NULL */
    struct vmt_index table;
};

/* Finds or adds a file, and does not yet open it. */
struct vmt_binary *vmt_binary_get(struct vmt_binaries *binaries, const char *path,
                                  const void *build_id, size_t build_id_size);

/* `address` is the file's own. A file that is gone or has changed gives no names and no rules. */
struct vmt_address *vmt_binary_address(struct vmt_binary *binary, uint64_t address);

void vmt_binaries_clear(struct vmt_binaries *binaries);

#endif
