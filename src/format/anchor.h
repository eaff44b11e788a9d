/*
 * How the command finds libvmtap's data in a process or a core file.
 *
 * An anchor is a static variable with an initial value, so it lies in the writable data of whatever
 * binary libvmtap is linked into. The command searches that for the magic text, followed by its own
 * address. This takes no symbol and no file, so it works on a stripped, deleted or chrooted binary.
 */
#ifndef VMT_FORMAT_ANCHOR_H
#define VMT_FORMAT_ANCHOR_H

#include <stdint.h>

enum { VMT_MAGIC_BYTES = 16 };

struct vmt_anchor {
    _Alignas(16) char magic[VMT_MAGIC_BYTES]; /* padded with NULs */
    const struct vmt_anchor *self;
    uint64_t version; /* of what follows it */
};

#define VMT_CONTEXTS_MAGIC "vmtap contexts"
enum { VMT_CONTEXTS_VERSION = 1 };

/* The list of contexts, newest first. With offsets, the library may move its nodes' fields. */
struct vmt_contexts_anchor {
    struct vmt_anchor anchor;
    const void *first;   /* the address of the pointer to the first node */
    uint32_t next;       /* a pointer */
    uint32_t context;    /* a pointer to the vmtap_context */
    uint32_t walker;     /* a pointer to the vmtap_walker, or NULL */
    uint32_t life;       /* 32 bits: 0 if it is open, 1 if forbidden, more if it is gone */
    uint32_t executions; /* 32 bits */
    uint32_t os_thread;  /* 64 bits; it holds while there are executions */
    uint32_t name;       /* the text itself, which comes last */
};

#define VMT_THREADS_MAGIC "vmtap threads"

/* The list of OS threads, which alone knows of an execution that began inline. */
struct vmt_threads_anchor {
    struct vmt_anchor anchor; /* with VMT_CONTEXTS_VERSION */
    const void *first;
    uint32_t next;
    uint32_t entered; /* a pointer to that context's node, or a small number */
    uint32_t id;      /* 64 bits */
};

#endif
