/* The bytes of a recording: integers, checksums, and the headers of the file and its chunks. */
#ifndef VMT_FORMAT_WIRE_H
#define VMT_FORMAT_WIRE_H

#include "format/records.h"

#include <string.h>

enum { VMT_MAX_VARINT = 10 };

/* Compilers merge the stores of single bytes only now and then. */
static inline void vmt_put16(uint8_t *at, uint32_t value)
{
    uint16_t bytes = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap16((uint16_t)value)
                                                            : (uint16_t)value;
    memcpy(at, &bytes, sizeof bytes);
}

static inline void vmt_put32(uint8_t *at, uint32_t value)
{
    uint32_t bytes = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? __builtin_bswap32(value) : value;
    memcpy(at, &bytes, sizeof bytes);
}

static inline uint32_t vmt_get16(const uint8_t *at)
{
    return at[0] | (uint32_t)at[1] << 8;
}

static inline uint32_t vmt_get32(const uint8_t *at)
{
    return vmt_get16(at) | vmt_get16(at + 2) << 16;
}

static inline uint8_t *vmt_put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Returns the byte after the number, or NULL if it does not end before `end`. */
static inline const uint8_t *vmt_get_varint(const uint8_t *at, const uint8_t *end, uint64_t *value)
{
    uint64_t sum = 0;
    for (unsigned shift = 0; at < end && shift < 64; shift += 7) {
        uint8_t byte = *at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = sum;
            return at;
        }
    }
    return NULL;
}

static inline uint64_t vmt_zigzag(uint64_t value)
{
    return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t vmt_unzigzag(uint64_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}

/* CRC-32C. Safe in a signal handler, as are the two writers below. */
uint32_t vmt_checksum(const uint8_t *bytes, size_t size);

/* Both return 0 or a negative errno. `offset` is the chunk's place in its block. */
int vmt_write_file_header(int fd);
int vmt_write_chunk(int fd, uint32_t stream, uint32_t offset, const uint8_t *bytes, size_t size);

#endif
