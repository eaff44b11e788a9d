#include "table.h"

#include <stdint.h>
#include <stdlib.h>

static size_t home_of(const struct vmt_py_table *table, const void *key)
{
    return (size_t)((uint64_t)(uintptr_t)key * 0x9e3779b97f4a7c15U >> 32) & (table->room - 1);
}

static struct vmt_py_entry *slot_for(const struct vmt_py_table *table, const void *key)
{
    size_t slot = home_of(table, key);
    while (table->slots[slot].key && table->slots[slot].key != key)
        slot = (slot + 1) & (table->room - 1);
    return &table->slots[slot];
}

struct vmt_py_entry *vmt_py_table_find(const struct vmt_py_table *table, const void *key)
{
    struct vmt_py_entry *entry = table->count ? slot_for(table, key) : NULL;
    return entry && entry->key ? entry : NULL;
}

bool vmt_py_table_add(struct vmt_py_table *table, struct vmt_py_entry entry)
{
    if (table->count >= table->room / 2) {
        struct vmt_py_table grown = {.count = table->count,
                                     .room = table->room ? 2 * table->room : 16};
        grown.slots = calloc(grown.room, sizeof *grown.slots);
        if (!grown.slots)
            return false;
        for (size_t slot = 0; slot < table->room; slot++)
            if (table->slots[slot].key)
                *slot_for(&grown, table->slots[slot].key) = table->slots[slot];
        free(table->slots);
        *table = grown;
    }
    *slot_for(table, entry.key) = entry;
    table->count++;
    return true;
}

/* Later entries of the run move back into the hole, unless that would put them before their home.
 */
void vmt_py_table_remove(struct vmt_py_table *table, struct vmt_py_entry *entry)
{
    size_t mask = table->room - 1;
    size_t hole = (size_t)(entry - table->slots);
    for (size_t slot = (hole + 1) & mask; table->slots[slot].key; slot = (slot + 1) & mask) {
        if (((slot - home_of(table, table->slots[slot].key)) & mask) >= ((slot - hole) & mask)) {
            table->slots[hole] = table->slots[slot];
            hole = slot;
        }
    }
    table->slots[hole].key = NULL;
    table->count--;
}
