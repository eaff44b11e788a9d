#include "format/wire.h"

#include "format/write.h"

#include <string.h>

/* The table for four bits at a time is small enough for the compiler to work out. */
#define CRC_BIT(crc) ((crc) >> 1 ^ ((crc)&1 ? 0x82f63b78U : 0))
#define CRC_NIBBLE(crc) CRC_BIT(CRC_BIT(CRC_BIT(CRC_BIT(crc))))
#define CRC_ROW(n) CRC_NIBBLE(n), CRC_NIBBLE((n) + 1), CRC_NIBBLE((n) + 2), CRC_NIBBLE((n) + 3)

static uint32_t checksum_portably(uint32_t crc, const uint8_t *bytes, size_t size)
{
    static const uint32_t table[16] = {CRC_ROW(0U), CRC_ROW(4U), CRC_ROW(8U), CRC_ROW(12U)};
    for (size_t at = 0; at < size; at++) {
        crc ^= bytes[at];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return crc;
}

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t checksum_words(uint32_t crc, const uint8_t *bytes,
                                                                 size_t words)
{
    for (size_t at = 0; at < words; at++) {
        uint64_t word;
        memcpy(&word, bytes + at * sizeof word, sizeof word);
        crc = (uint32_t)__builtin_ia32_crc32di(crc, word);
    }
    return crc;
}
#endif

uint32_t vmt_checksum(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    size_t done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2")) {
        crc = checksum_words(crc, bytes, size / 8);
        done = size / 8 * 8;
    }
#endif
    return ~checksum_portably(crc, bytes + done, size - done);
}

int vmt_write_file_header(int fd)
{
    uint8_t header[VMT_FILE_HEADER_SIZE] = VMT_MAGIC;
    vmt_put32(header + 8, VMT_VERSION);
    vmt_put32(header + 12, vmt_checksum(header, 12));
    return vmt_write_all(fd, header, sizeof header);
}

int vmt_write_chunk(int fd, uint32_t stream, uint32_t offset, const uint8_t *bytes, size_t size)
{
    uint8_t header[VMT_CHUNK_HEADER_SIZE];
    vmt_put32(header, (uint32_t)size);
    vmt_put32(header + 4, stream);
    vmt_put32(header + 8, offset);
    vmt_put32(header + 12, vmt_checksum(bytes, size));
    vmt_put32(header + 16, vmt_checksum(header, 16));
    int error = vmt_write_all(fd, header, sizeof header);
    return error ? error : vmt_write_all(fd, bytes, size);
}
