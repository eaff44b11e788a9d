/* A hash table from a pair of numbers to a number. It is empty when zeroed. */
#ifndef VMT_RUNTIME_CHECK_TABLE_H
#define VMT_RUNTIME_CHECK_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct vmt_pairs {
    struct vmt_pair {
        uint64_t key, subkey;
        uint64_t value; /* 0 in an empty slot */
    } * slots;
    size_t count, room;
};

/* 0 if the pair is not there. */
uint64_t vmt_pairs_get(const struct vmt_pairs *pairs, uint64_t key, uint64_t subkey);
/* `value` is not 0. False: no memory. */
bool vmt_pairs_put(struct vmt_pairs *pairs, uint64_t key, uint64_t subkey, uint64_t value);
/* Removes the pair, and returns what vmt_pairs_get() did. */
uint64_t vmt_pairs_take(struct vmt_pairs *pairs, uint64_t key, uint64_t subkey);
void vmt_pairs_free(struct vmt_pairs *pairs);

#endif
