/*
 * What a signal's handler copied, as the tail of a VMT_NATIVE record. Neighbouring samples share
 * most of their stack, so a record may hold only the bytes that differ from the one before.
 */
#ifndef VMT_FORMAT_SNAPSHOT_H
#define VMT_FORMAT_SNAPSHOT_H

#include "format/wire.h"

/* The path in the VMT_MODULE record of the kernel's own library. */
#define VMT_VDSO "vdso"

enum {
    VMT_MAX_REGISTERS = 33,
    VMT_MAX_COPY = 256 << 10,
    VMT_COPY_UNIT = 32, /* a copy's address and size are multiples of this */
    VMT_SNAPSHOT_ROOM = VMT_MAX_VARINT * (2 + VMT_MAX_REGISTERS + VMT_MAX_DEPTH) + VMT_MAX_COPY +
                        VMT_MAX_COPY / VMT_COPY_UNIT * 2,
    /* Set in an address of `entered` if the frame is no call: a GC phase, or a host's frame. */
    VMT_NO_CALL = 1,
    /* Set if the frame came with a resume, so that the C function which placed it may be gone. */
    VMT_BY_RESUME = 2,
};

struct vmt_snapshot {
    /* In DWARF's order, with the program counter last. */
    const uint64_t *registers;
    size_t register_count;
    /* For each frame of the record's stack, the native stack address at its entry, or 0. */
    const uint64_t *entered;
    size_t depth;
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
};

/* The latest copy of a stream, which the next may build on. Empty when zeroed. */
struct vmt_stack_copy {
    uint64_t serial; /* 0: there is none */
    uint64_t address;
    size_t size;
    uint8_t bytes[VMT_MAX_COPY];
};

/* Sets the tail, in `room`, and the fields that describe the copy. Brings `last` up to date. */
void vmt_snapshot_encode(const struct vmt_snapshot *snapshot, struct vmt_stack_copy *last,
                         uint8_t room[VMT_SNAPSHOT_ROOM], struct vmt_record *record);

struct vmt_snapshot_room {
    uint64_t registers[VMT_MAX_REGISTERS];
    uint64_t entered[VMT_MAX_DEPTH];
};

/*
 * The result points into `room` and `last`. Returns false, and empties `last`, if the record is
 * malformed or builds on a copy that is not `last`.
 */
bool vmt_snapshot_decode(const struct vmt_record *record, struct vmt_stack_copy *last,
                         struct vmt_snapshot_room *room, struct vmt_snapshot *snapshot);

#endif
