#include "format/snapshot.h"

#include <string.h>

static uint8_t *put_list(uint8_t *at, const uint64_t *numbers, size_t count, uint64_t near)
{
    at = vmt_put_varint(at, count);
    for (size_t next = 0; next < count; near = numbers[next++])
        at = vmt_put_varint(at, vmt_zigzag(numbers[next] - near));
    return at;
}

static const uint8_t *get_list(const uint8_t *at, const uint8_t *end, uint64_t *numbers,
                               size_t *count, size_t limit, uint64_t near)
{
    uint64_t number;
    at = vmt_get_varint(at, end, &number);
    if (!at || number > limit)
        return NULL;
    *count = (size_t)number;
    for (size_t next = 0; next < *count; near = numbers[next++]) {
        if (!(at = vmt_get_varint(at, end, &number)))
            return NULL;
        numbers[next] = near + vmt_unzigzag(number);
    }
    return at;
}

static bool is_unchanged(const struct vmt_snapshot *snapshot, const struct vmt_stack_copy *last,
                         size_t offset)
{
    uint64_t older = snapshot->address + offset - last->address;
    return last->serial && older < last->size &&
           memcmp(snapshot->bytes + offset, last->bytes + older, VMT_COPY_UNIT) == 0;
}

/* The bytes are runs: how many units are as before, how many are new, and the new ones. */
void vmt_snapshot_encode(const struct vmt_snapshot *snapshot, struct vmt_stack_copy *last,
                         uint8_t room[VMT_SNAPSHOT_ROOM], struct vmt_record *record)
{
    uint8_t *at = put_list(room, snapshot->registers, snapshot->register_count, 0);
    at = put_list(at, snapshot->entered, snapshot->depth, snapshot->address);
    for (size_t offset = 0; offset < snapshot->size;) {
        size_t kept = offset;
        while (offset < snapshot->size && is_unchanged(snapshot, last, offset))
            offset += VMT_COPY_UNIT;
        size_t fresh = offset;
        while (offset < snapshot->size && !is_unchanged(snapshot, last, offset))
            offset += VMT_COPY_UNIT;
        at = vmt_put_varint(at, (fresh - kept) / VMT_COPY_UNIT);
        at = vmt_put_varint(at, (offset - fresh) / VMT_COPY_UNIT);
        memcpy(at, snapshot->bytes + fresh, offset - fresh);
        at += offset - fresh;
    }
    record->as.native.serial = ++last->serial;
    record->as.native.address = last->address = snapshot->address;
    record->as.native.size = last->size = snapshot->size;
    memcpy(last->bytes, snapshot->bytes, snapshot->size);
    record->text = (const char *)room;
    record->count = (size_t)(at - room);
}

/* Moves the bytes that both copies cover to their new places, and returns which those are. */
static void slide(struct vmt_stack_copy *last, uint64_t address, size_t size, size_t *from,
                  size_t *to)
{
    uint64_t low = address > last->address ? address : last->address;
    uint64_t high = address + size;
    if (high > last->address + last->size)
        high = last->address + last->size;
    *from = *to = 0;
    if (low < high) {
        *from = (size_t)(low - address);
        *to = (size_t)(high - address);
        memmove(last->bytes + *from, last->bytes + (low - last->address), *to - *from);
    }
    last->address = address;
    last->size = size;
}

static bool get_runs(const uint8_t *at, const uint8_t *end, struct vmt_stack_copy *last,
                     size_t known_from, size_t known_to)
{
    for (size_t offset = 0; offset < last->size;) {
        uint64_t kept, fresh;
        uint64_t left = (last->size - offset) / VMT_COPY_UNIT;
        if (!(at = vmt_get_varint(at, end, &kept)) || !(at = vmt_get_varint(at, end, &fresh)) ||
            kept > left || fresh > left - kept || fresh * VMT_COPY_UNIT > (size_t)(end - at))
            return false;
        if (kept && (offset < known_from || offset + kept * VMT_COPY_UNIT > known_to))
            return false;
        offset += kept * VMT_COPY_UNIT;
        memcpy(last->bytes + offset, at, fresh * VMT_COPY_UNIT);
        offset += fresh * VMT_COPY_UNIT;
        at += fresh * VMT_COPY_UNIT;
    }
    return true;
}

bool vmt_snapshot_decode(const struct vmt_record *record, struct vmt_stack_copy *last,
                         struct vmt_snapshot_room *room, struct vmt_snapshot *snapshot)
{
    const uint8_t *at = (const uint8_t *)record->text;
    const uint8_t *end = at + record->count;
    uint64_t address = record->as.native.address, size = record->as.native.size;
    if (last->serial == 0 || record->as.native.serial != last->serial + 1)
        last->size = 0;
    last->serial = 0;
    if (size > VMT_MAX_COPY || address + size < address)
        return false;
    *snapshot = (struct vmt_snapshot){.registers = room->registers,
                                      .entered = room->entered,
                                      .address = address,
                                      .bytes = last->bytes,
                                      .size = (size_t)size};
    at = get_list(at, end, room->registers, &snapshot->register_count, VMT_MAX_REGISTERS, 0);
    if (at)
        at = get_list(at, end, room->entered, &snapshot->depth, VMT_MAX_DEPTH, address);
    size_t known_from, known_to;
    slide(last, address, (size_t)size, &known_from, &known_to);
    if (!at || !get_runs(at, end, last, known_from, known_to))
        return false;
    last->serial = record->as.native.serial;
    return true;
}
