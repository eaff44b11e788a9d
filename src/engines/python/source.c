#include "source.h"

static char *put_character(char *at, uint32_t character)
{
    /* A byte of a file's name that was no UTF-8 is kept as a surrogate. */
    if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
        *at++ = (char)(character ? character : '?');
        return at;
    }
    int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    *at++ = (char)(0xff80U >> more | character >> 6 * more);
    while (more--)
        *at++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return at;
}

bool vmt_py_text(struct vmtap_walk *walk, const PyObject *string, char *text, size_t size)
{
    enum { LONGEST_CHARACTER = 4 };
    PyASCIIObject head;
    if (!vmt_py_read(walk, &head, string, sizeof head))
        return false;
    size_t width = head.state.kind;
    const char *data = (const char *)string +
                       (head.state.ascii ? sizeof(PyASCIIObject) : sizeof(PyCompactUnicodeObject));
    if ((width != 1 && width != 2 && width != 4) ||
        (!head.state.compact &&
         !vmt_py_read(walk, &data, &((const PyUnicodeObject *)string)->data, sizeof data)))
        return false;
    const char *end = text + size - LONGEST_CHARACTER;
    for (Py_ssize_t index = 0; index < head.length && text < end; index++, data += width) {
        union {
            uint8_t one;
            uint16_t two;
            uint32_t four;
        } unit = {0};
        if (!vmt_py_read(walk, &unit, data, width))
            return false;
        text = put_character(text, width == 1 ? unit.one : width == 2 ? unit.two : unit.four);
    }
    *text = '\0';
    return true;
}

struct cursor {
    struct vmtap_walk *walk;
    const char *at, *end;
};

/* -1 at the end. */
static int next_byte(struct cursor *cursor)
{
    uint8_t byte;
    if (cursor->at >= cursor->end || !vmt_py_read(cursor->walk, &byte, cursor->at++, 1))
        return -1;
    return byte;
}

/* Six bits a byte, least first, with the sign in the lowest. */
static int64_t next_signed(struct cursor *cursor)
{
    int64_t value = 0;
    int byte = 64;
    for (int shift = 0; (byte & 64) && shift < 36; shift += 6) {
        byte = next_byte(cursor);
        value |= (int64_t)(byte & 63) << shift;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has its high bit set. It holds the form, and a length less 1. */
uint32_t vmt_py_line(struct vmtap_walk *walk, const PyCodeObject *code, intptr_t position)
{
    const PyBytesObject *table = (const PyBytesObject *)code->co_linetable;
    Py_ssize_t size;
    if (!vmt_py_read(walk, &size, &table->ob_base.ob_size, sizeof size))
        return 0;
    struct cursor cursor = {walk, table->ob_sval, table->ob_sval + size};
    int64_t line = code->co_firstlineno;
    for (int byte; (byte = next_byte(&cursor)) >= 0;) {
        int form = byte >> 3 & 15;
        if (!(byte & 128))
            continue;
        if (form == PY_CODE_LOCATION_INFO_NO_COLUMNS || form == PY_CODE_LOCATION_INFO_LONG)
            line += next_signed(&cursor);
        else if (form >= PY_CODE_LOCATION_INFO_ONE_LINE0 && form <= PY_CODE_LOCATION_INFO_ONE_LINE2)
            line += form - PY_CODE_LOCATION_INFO_ONE_LINE0;
        position -= (byte & 7) + 1;
        if (position < 0)
            return form == PY_CODE_LOCATION_INFO_NONE || line < 0 ? 0 : (uint32_t)line;
    }
    return 0;
}
