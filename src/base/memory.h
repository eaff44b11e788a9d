/* Memory for the command. None of these fails: without memory the process says so and exits. */
#ifndef VMT_BASE_MEMORY_H
#define VMT_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/* Zeroed. */
__attribute__((returns_nonnull)) void *vmt_allocate(size_t count, size_t size);
/* A copy with a NUL after it. */
__attribute__((returns_nonnull)) char *vmt_copy_text(const char *text, size_t length);
/* Makes room for `count` elements in an array that has `*room`. New elements are zero. */
__attribute__((returns_nonnull)) void *vmt_reserve(void *array, size_t *room, size_t count,
                                                   size_t size);
_Noreturn void vmt_out_of_memory(void);

/* For what src/format makes, which is NULL without memory. */
static inline void *vmt_must(void *made)
{
    if (!made)
        vmt_out_of_memory();
    return made;
}

/* A growing array, empty when zeroed. Free `at`. The macros below may move it. */
#define VMT_ARRAY(type)                                                                            \
    struct {                                                                                       \
        type *at; /* NOLINT(bugprone-macro-parentheses) */                                         \
        size_t count, room;                                                                        \
    }

/* Makes the array at least `least` long. Elements that were never used are zero. */
#define VMT_EXTEND(array, least)                                                                   \
    ((array).count = (array).count < (size_t)(least) ? (size_t)(least) : (array).count,            \
     (array).at = vmt_reserve((array).at, &(array).room, (array).count,                            \
                              sizeof *(array).at)) /* NOLINT(bugprone-sizeof-expression) */

/* Adds one element, and points to it. */
#define VMT_APPEND(array) ((array).count++, VMT_EXTEND(array, 1), &(array).at[(array).count - 1])

/* Numbers a pair of integers. Empty when zeroed; free `slots`. */
struct vmt_map {
    struct vmt_slot {
        uint64_t key;
        uint32_t subkey;
        uint32_t value; /* 0 in an empty slot */
    } * slots;
    size_t count, room;
};

/* 0 if the pair is not there. */
uint32_t vmt_map_get(const struct vmt_map *map, uint64_t key, uint32_t subkey);
/* A value of 0 removes the pair. */
void vmt_map_set(struct vmt_map *map, uint64_t key, uint32_t subkey, uint32_t value);
/* Numbers pairs from 0 in the order of their first use, in a map that is used for nothing else. */
uint32_t vmt_map_number(struct vmt_map *map, uint64_t key, uint32_t subkey);

/* Items that it owns and never moves, by key. `at` lists them. Empty when zeroed. */
struct vmt_index {
    struct vmt_entry {
        uint64_t key;
        void *item;
    } * at;
    size_t count, room;
    struct vmt_map places;
};

/* NULL if there is none. */
void *vmt_index_get(const struct vmt_index *index, uint64_t key);
/* A zeroed item, for a key that has none. */
__attribute__((returns_nonnull)) void *vmt_index_add(struct vmt_index *index, uint64_t key,
                                                     size_t size);
/* Frees the key's item. The last of `at` takes its place. */
void vmt_index_remove(struct vmt_index *index, uint64_t key);
void vmt_index_clear(struct vmt_index *index);

struct vmt_interned {
    char *text; /* with a NUL after it; it never moves */
    size_t length;
};

/* Numbers byte strings from 0, in the order of their first use. Empty when zeroed. */
struct vmt_interner {
    VMT_ARRAY(struct vmt_interned) texts;
    struct vmt_map numbers;
};

uint32_t vmt_intern(struct vmt_interner *interner, const void *bytes, size_t length);
void vmt_interner_clear(struct vmt_interner *interner);

#endif
