/* xorshift64*: for jitter and sampling. */
#ifndef VMT_FORMAT_RANDOM_H
#define VMT_FORMAT_RANDOM_H

#include <stdint.h>

static inline uint64_t vmt_random_seed(uint64_t any)
{
    return any * 0x9e3779b97f4a7c15U | 1;
}

static inline uint64_t vmt_random_below(uint64_t *state, uint64_t limit)
{
    *state ^= *state >> 12;
    *state ^= *state << 25;
    *state ^= *state >> 27;
    return (*state * 0x2545f4914f6cdd1dU >> 8) % limit;
}

#endif
