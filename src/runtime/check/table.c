#include "runtime/check/table.h"

#include "format/heap.h"

static size_t home_of_pair(const struct vmt_pairs *pairs, uint64_t key, uint64_t subkey)
{
    uint64_t mixed = (key ^ subkey * 0xbf58476d1ce4e5b9U) * 0x9e3779b97f4a7c15U;
    return (size_t)(mixed >> 32) & (pairs->room - 1);
}

static struct vmt_pair *find_pair(const struct vmt_pairs *pairs, uint64_t key, uint64_t subkey)
{
    for (size_t at = home_of_pair(pairs, key, subkey);; at = (at + 1) & (pairs->room - 1)) {
        struct vmt_pair *slot = &pairs->slots[at];
        if (!slot->value || (slot->key == key && slot->subkey == subkey))
            return slot;
    }
}

uint64_t vmt_pairs_get(const struct vmt_pairs *pairs, uint64_t key, uint64_t subkey)
{
    return pairs->count ? find_pair(pairs, key, subkey)->value : 0;
}

static bool double_room(struct vmt_pairs *pairs)
{
    struct vmt_pairs grown = {.count = pairs->count, .room = pairs->room ? 2 * pairs->room : 16};
    grown.slots = vmt_heap_zeroed(grown.room, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t at = 0; at < pairs->room; at++)
        if (pairs->slots[at].value)
            *find_pair(&grown, pairs->slots[at].key, pairs->slots[at].subkey) = pairs->slots[at];
    vmt_heap_free(pairs->slots);
    *pairs = grown;
    return true;
}

bool vmt_pairs_put(struct vmt_pairs *pairs, uint64_t key, uint64_t subkey, uint64_t value)
{
    if (pairs->count >= pairs->room / 2 && !double_room(pairs))
        return false;
    struct vmt_pair *slot = find_pair(pairs, key, subkey);
    pairs->count += !slot->value;
    *slot = (struct vmt_pair){key, subkey, value};
    return true;
}

uint64_t vmt_pairs_take(struct vmt_pairs *pairs, uint64_t key, uint64_t subkey)
{
    const struct vmt_pair *taken = pairs->count ? find_pair(pairs, key, subkey) : NULL;
    if (!taken || !taken->value)
        return 0;
    uint64_t value = taken->value;
    size_t mask = pairs->room - 1;
    size_t hole = (size_t)(taken - pairs->slots);
    /* Those that the hole would hide from a search move back into it. */
    for (size_t at = (hole + 1) & mask; pairs->slots[at].value; at = (at + 1) & mask) {
        size_t home = home_of_pair(pairs, pairs->slots[at].key, pairs->slots[at].subkey);
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            pairs->slots[hole] = pairs->slots[at];
            hole = at;
        }
    }
    pairs->slots[hole].value = 0;
    pairs->count--;
    return value;
}

void vmt_pairs_free(struct vmt_pairs *pairs)
{
    vmt_heap_free(pairs->slots);
    *pairs = (struct vmt_pairs){0};
}
