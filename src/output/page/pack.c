#include "output/page/pack.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

/* A whole number of base64's groups, so that only the last line is padded. */
enum { LINE_BYTES = 3 * 1024 };

struct vmt_pack {
    FILE *out;
    size_t used;
    uint8_t plain[LINE_BYTES];
#ifdef HAVE_ZLIB
    z_stream deflater;
    uint8_t deflated[LINE_BYTES];
#endif
};

static void write_line(FILE *out, const uint8_t *bytes, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char text[LINE_BYTES / 3 * 4 + 1];
    size_t written = 0;
    for (size_t at = 0; at < length; at += 3) {
        uint32_t group = 0;
        for (size_t byte = at; byte < at + 3; byte++)
            group = group << 8 | (byte < length ? bytes[byte] : 0);
        for (size_t digit = 0; digit < 4; digit++)
            text[written++] =
                (char)(at + digit <= length ? digits[group >> (18 - 6 * digit) & 63] : '=');
    }
    text[written++] = '\n';
    fwrite(text, 1, written, out);
}

static void drain(struct vmt_pack *pack, bool last)
{
#ifdef HAVE_ZLIB
    z_stream *deflater = &pack->deflater;
    deflater->next_in = pack->plain;
    deflater->avail_in = (uInt)pack->used;
    for (bool ended = false; !ended;) {
        ended = deflate(deflater, last ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_END;
        if (!ended && deflater->avail_out > 0)
            break;
        write_line(pack->out, pack->deflated, LINE_BYTES - deflater->avail_out);
        deflater->next_out = pack->deflated;
        deflater->avail_out = LINE_BYTES;
    }
    if (last)
        deflateEnd(deflater);
#else
    (void)last;
    write_line(pack->out, pack->plain, pack->used);
#endif
    pack->used = 0;
}

struct vmt_pack *vmt_pack_open(FILE *out)
{
    struct vmt_pack *pack = vmt_allocate(1, sizeof *pack);
    pack->out = out;
#ifdef HAVE_ZLIB
    if (deflateInit(&pack->deflater, 2) != Z_OK)
        vmt_out_of_memory();
    pack->deflater.next_out = pack->deflated;
    pack->deflater.avail_out = LINE_BYTES;
#endif
    return pack;
}

void vmt_pack_close(struct vmt_pack *pack)
{
    drain(pack, true);
    free(pack);
}

static void put(struct vmt_pack *pack, uint8_t byte)
{
    if (pack->used == sizeof pack->plain)
        drain(pack, false);
    pack->plain[pack->used++] = byte;
}

void vmt_pack_number(struct vmt_pack *pack, uint64_t number)
{
    for (; number > 127; number >>= 7)
        put(pack, (uint8_t)(number | 128));
    put(pack, (uint8_t)number);
}

void vmt_pack_integer(struct vmt_pack *pack, int64_t integer)
{
    vmt_pack_number(pack, integer < 0);
    vmt_pack_number(pack, integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
}

void vmt_pack_text(struct vmt_pack *pack, const char *text)
{
    vmt_pack_number(pack, strlen(text));
    for (; *text; text++)
        put(pack, (uint8_t)*text);
}

void vmt_pack_name(struct vmt_pack *pack, const char *name)
{
    char *shown = vmt_escaped(VMT_AS_TERMINAL, name, strlen(name));
    vmt_pack_text(pack, shown);
    free(shown);
}
