/* Finds the native frames of a snapshot by DWARF's rules alone. Where they end it stops. */
#ifndef VMT_NATIVE_UNWIND_H
#define VMT_NATIVE_UNWIND_H

#include "format/snapshot.h"
#include "native/binary.h"
#include "native/ranges.h"

enum { VMT_MAX_NATIVE_DEPTH = 2048 };

/* It holds the stack from `low` up to `high`, where its caller's frame begins. */
struct vmt_native_frame {
    const char *label;        /* NULL where nothing is known */
    struct vmt_address *site; /* NULL there, and in generated code */
    uint64_t low, high;       /* equal if the frame's size is unknown */
};

struct vmt_native_stack {
    struct vmt_native_frame frames[VMT_MAX_NATIVE_DEPTH]; /* innermost first */
    size_t depth;
    bool whole; /* it reaches the start of its OS thread */
};

struct vmt_address_space {
    struct vmt_ranges modules; /* each owned by a struct vmt_binary */
    struct vmt_ranges code;    /* each owned by a label */
};

/* `machine` is ELF's number. An unknown one gives no frames. */
void vmt_unwind(struct vmt_address_space *space, uint64_t time, uint64_t machine,
                const struct vmt_snapshot *snapshot, struct vmt_native_stack *stack);

#endif
