/* Durations, rates and sizes as users write them, in options and in the environment alike. */
#ifndef VMT_FORMAT_UNITS_H
#define VMT_FORMAT_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* Each returns false for text that it does not understand, or a value that does not fit. */

/* `1.5s`, `10us`: a number and one of ns, us, µs, ms, s, min, h. Only 0 needs no unit. */
bool vmt_parse_duration(const char *text, uint64_t *nanoseconds);
/* A duration, or a rate in Hz, kHz or MHz. */
bool vmt_parse_interval(const char *text, uint64_t *nanoseconds);
/* `4096`, `512k`, `64MB`, `1GiB`: k, M and G are powers of 1024. */
bool vmt_parse_size(const char *text, uint64_t *bytes);

#endif
