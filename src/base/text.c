#include "base/text.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

/* Returns the length of the character at `at`, or 0 if it is not valid UTF-8. */
static size_t decode(const unsigned char *at, size_t left, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = *at;
    if (*at < 0x80)
        return 1;
    size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    if (*at < 0xc0 || *at > 0xf4 || length > left)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t next = 1; next < length; next++) {
        if ((at[next] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[next] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

/* Readers trim a frame, and flamegraph.pl takes a number that ends one for a second count. */
static bool misleads_folded(const char *text, size_t at, size_t length)
{
    if (text[at] != ' ')
        return text[at] == ';';
    size_t end = at + 1;
    while (end < length && ((text[end] >= '0' && text[end] <= '9') || text[end] == '.'))
        end++;
    return at == 0 || end == length || (at == 1 && text[0] == '#');
}

bool vmt_unprintable(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfeff || code == 0xfffe || code == 0xffff;
}

static bool is_markup(uint32_t code)
{
    return code == '<' || code == '>' || code == '&' || code == '"';
}

void vmt_write_bytes(FILE *out, enum vmt_escape escape, const char *text, size_t length)
{
    size_t written = 0;
    for (size_t at = 0; at < length;) {
        uint32_t code;
        size_t size = decode((const unsigned char *)text + at, length - at, &code);
        const char *format = NULL;
        if (size == 0) {
            code = (unsigned char)text[at];
            format = escape == VMT_AS_JSON ? "\\\\x%02x" : "\\x%02x";
            size = 1;
        } else if (escape == VMT_AS_JSON || escape == VMT_AS_JSON_TEXT) {
            if (code == '"' || code == '\\')
                format = escape == VMT_AS_JSON ? "\\%c" : NULL;
            else if (is_markup(code) || vmt_unprintable(code))
                format = "\\u%04x";
        } else if (escape != VMT_AS_UTF8 && vmt_unprintable(code)) {
            format = code < 0x80 ? "\\x%02x" : "\\u%04x";
        } else if (escape == VMT_AS_XML && (is_markup(code) || code == '\'')) {
            format = "&#%u;";
        } else if (escape == VMT_AS_FOLDED && misleads_folded(text, at, length)) {
            format = "\\x%02x";
        }
        if (format) {
            fwrite(text + written, 1, at - written, out);
            fprintf(out, format, (unsigned)code);
            written = at + size;
        }
        at += size;
    }
    fwrite(text + written, 1, length - written, out);
}

void vmt_write_text(FILE *out, enum vmt_escape escape, const char *text)
{
    vmt_write_bytes(out, escape, text, strlen(text));
}

char *vmt_escaped(enum vmt_escape escape, const char *text, size_t length)
{
    size_t plain = 0;
    while (plain < length && text[plain] >= ' ' && text[plain] <= '~')
        plain++;
    if (plain == length && escape <= VMT_AS_TERMINAL)
        return vmt_copy_text(text, length);
    char *result = NULL;
    size_t size;
    FILE *out = open_memstream(&result, &size);
    if (!out)
        vmt_out_of_memory();
    vmt_write_bytes(out, escape, text, length);
    if (ferror(out) || fclose(out) != 0)
        vmt_out_of_memory();
    return result;
}

void vmt_write_json(FILE *out, const char *text)
{
    putc('"', out);
    vmt_write_text(out, VMT_AS_JSON, text);
    putc('"', out);
}

char *vmt_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        vmt_out_of_memory();
    return text;
}

/* Three significant digits, in the largest of `units` that leaves the number at least 1. */
static struct vmt_figure scaled(double value, double step, const char *const *units, bool whole)
{
    struct vmt_figure figure;
    for (; units[1] && value >= step - 0.5; units++, whole = false)
        value /= step;
    int decimals = whole || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, *units);
    return figure;
}

struct vmt_figure vmt_duration(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return nanoseconds ? scaled((double)nanoseconds, 1000, units, true) : vmt_count(0);
}

struct vmt_figure vmt_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", NULL};
    return bytes ? scaled((double)bytes, 1024, units, true) : vmt_count(0);
}

struct vmt_figure vmt_rate(double hertz)
{
    static const char *const units[] = {"Hz", "kHz", "MHz", NULL};
    return scaled(hertz, 1000, units, false);
}

struct vmt_figure vmt_count(uint64_t count)
{
    struct vmt_figure figure = {""};
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    char *to = figure.text;
    for (int at = 0; at < length; at++) {
        if (at > 0 && (length - at) % 3 == 0)
            *to++ = ',';
        *to++ = digits[at];
    }
    return figure;
}

struct vmt_figure vmt_id(uint64_t id)
{
    struct vmt_figure figure;
    snprintf(figure.text, sizeof figure.text, id >> 24 ? "%#" PRIx64 : "%" PRIu64, id);
    return figure;
}

struct vmt_figure vmt_percent(double part, double whole)
{
    struct vmt_figure figure;
    snprintf(figure.text, sizeof figure.text, "%.1f%%", whole > 0 ? 100 * part / whole : 0);
    return figure;
}

struct vmt_figure vmt_moment(uint64_t nanoseconds)
{
    struct vmt_figure figure;
    snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%06" PRIu64 "s",
             nanoseconds / 1000000000, nanoseconds / 1000 % 1000000);
    return figure;
}
