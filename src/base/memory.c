#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void vmt_out_of_memory(void)
{
    fputs("vmtap: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

void *vmt_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        vmt_out_of_memory();
    return memory;
}

char *vmt_copy_text(const char *text, size_t length)
{
    return memcpy(vmt_allocate(length + 1, 1), text, length);
}

void *vmt_reserve(void *array, size_t *room, size_t count, size_t size)
{
    if (array && count <= *room)
        return array;
    /* Spare room is zeroed, and so costs memory; a large array is cheap to grow by remapping. */
    size_t wish = count + (count < (16 << 20) / size ? count / 2 : count / 16) + 2;
    if (wish < count || wish > SIZE_MAX / size)
        vmt_out_of_memory();
    char *grown = realloc(array, wish * size);
    if (!grown)
        vmt_out_of_memory();
    memset(grown + *room * size, 0, (wish - *room) * size);
    *room = wish;
    return grown;
}

static size_t home(const struct vmt_map *map, uint64_t key, uint32_t subkey)
{
    uint64_t hash = (key ^ key >> 29 ^ (uint64_t)subkey << 32) * 0x9e3779b97f4a7c15U;
    return (size_t)((hash ^ hash >> 32) * 0xd6e8feb86659fd93U >> 32) & (map->room - 1);
}

static struct vmt_slot *find(const struct vmt_map *map, uint64_t key, uint32_t subkey)
{
    size_t at = home(map, key, subkey);
    while (map->slots[at].value && (map->slots[at].key != key || map->slots[at].subkey != subkey))
        at = (at + 1) & (map->room - 1);
    return &map->slots[at];
}

uint32_t vmt_map_get(const struct vmt_map *map, uint64_t key, uint32_t subkey)
{
    return map->count ? find(map, key, subkey)->value : 0;
}

static void grow(struct vmt_map *map)
{
    struct vmt_map old = *map;
    map->room = old.room ? old.room * 2 : 8;
    map->slots = vmt_allocate(map->room, sizeof *map->slots);
    for (size_t at = 0; at < old.room; at++)
        if (old.slots[at].value)
            *find(map, old.slots[at].key, old.slots[at].subkey) = old.slots[at];
    free(old.slots);
}

/* Moves back the slots that a search would no longer reach past the hole. */
static void empty_slot(struct vmt_map *map, size_t hole)
{
    size_t mask = map->room - 1;
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        size_t wanted = home(map, map->slots[at].key, map->slots[at].subkey);
        if (((at - wanted) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

void vmt_map_set(struct vmt_map *map, uint64_t key, uint32_t subkey, uint32_t value)
{
    if (map->count * 2 >= map->room)
        grow(map);
    struct vmt_slot *slot = find(map, key, subkey);
    if (value) {
        map->count += !slot->value;
        *slot = (struct vmt_slot){key, subkey, value};
    } else if (slot->value) {
        empty_slot(map, (size_t)(slot - map->slots));
    }
}

uint32_t vmt_map_number(struct vmt_map *map, uint64_t key, uint32_t subkey)
{
    uint32_t value = vmt_map_get(map, key, subkey);
    if (!value) {
        value = (uint32_t)map->count + 1;
        vmt_map_set(map, key, subkey, value);
    }
    return value - 1;
}

void *vmt_index_get(const struct vmt_index *index, uint64_t key)
{
    uint32_t place = vmt_map_get(&index->places, key, 0);
    return place ? index->at[place - 1].item : NULL;
}

void *vmt_index_add(struct vmt_index *index, uint64_t key, size_t size)
{
    *VMT_APPEND(*index) = (struct vmt_entry){key, vmt_allocate(1, size)};
    vmt_map_set(&index->places, key, 0, (uint32_t)index->count);
    return index->at[index->count - 1].item;
}

void vmt_index_remove(struct vmt_index *index, uint64_t key)
{
    uint32_t place = vmt_map_get(&index->places, key, 0);
    free(index->at[place - 1].item);
    index->at[place - 1] = index->at[--index->count];
    vmt_map_set(&index->places, index->at[place - 1].key, 0, place);
    vmt_map_set(&index->places, key, 0, 0);
}

void vmt_index_clear(struct vmt_index *index)
{
    while (index->count)
        free(index->at[--index->count].item);
    free(index->at);
    free(index->places.slots);
    *index = (struct vmt_index){0};
}

uint32_t vmt_intern(struct vmt_interner *interner, const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (size_t at = 0; at < length; at++)
        hash = (hash ^ ((const unsigned char *)bytes)[at]) * 0x100000001b3U;
    uint32_t collisions = 0;
    for (uint32_t found; (found = vmt_map_get(&interner->numbers, hash, collisions));
         collisions++) {
        const struct vmt_interned *known = &interner->texts.at[found - 1];
        if (known->length == length && memcmp(known->text, bytes, length) == 0)
            return found - 1;
    }
    *VMT_APPEND(interner->texts) = (struct vmt_interned){vmt_copy_text(bytes, length), length};
    vmt_map_set(&interner->numbers, hash, collisions, (uint32_t)interner->texts.count);
    return (uint32_t)interner->texts.count - 1;
}

void vmt_interner_clear(struct vmt_interner *interner)
{
    for (size_t at = 0; at < interner->texts.count; at++)
        free(interner->texts.at[at].text);
    free(interner->texts.at);
    free(interner->numbers.slots);
    *interner = (struct vmt_interner){0};
}
