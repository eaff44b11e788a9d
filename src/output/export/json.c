#include "output/export/json.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct vmt_figure vmt_decimal(uint64_t number, unsigned places)
{
    struct vmt_figure figure;
    char reversed[sizeof figure.text];
    size_t length = 0;
    for (unsigned place = 0; place < places; place++, number /= 10)
        if (length > 0 || number % 10 != 0)
            reversed[length++] = (char)('0' + number % 10);
    if (length > 0)
        reversed[length++] = '.';
    do
        reversed[length++] = (char)('0' + number % 10);
    while ((number /= 10) != 0);
    for (size_t at = 0; at < length; at++)
        figure.text[at] = reversed[length - 1 - at];
    figure.text[length] = '\0';
    return figure;
}

static inline void put(struct vmt_json *json, char byte)
{
    if (json->text.count == json->text.room)
        json->text.at = vmt_reserve(json->text.at, &json->text.room, json->text.count + 1, 1);
    json->text.at[json->text.count++] = byte;
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '<' &&
           byte != '>' && byte != '&';
}

static void put_text(struct vmt_json *json, const char *text, bool escape)
{
    while (*text && (!escape || is_plain(*text)))
        put(json, *text++);
    char *rest = *text ? vmt_escaped(VMT_AS_JSON, text, strlen(text)) : NULL;
    for (const char *at = rest; at && *at; at++)
        put(json, *at);
    free(rest);
}

/* `at` follows a percent sign. Returns the conversion's last letter. */
static const char *convert(struct vmt_json *json, const char *at, va_list *arguments, bool quoted)
{
    size_t longs = strspn(at, "lz");
    at += longs;
    if (*at == 's') {
        put_text(json, va_arg(*arguments, const char *), quoted);
    } else if (*at == 'c') {
        put(json, (char)va_arg(*arguments, int));
    } else {
        uint64_t number = longs == 2   ? va_arg(*arguments, unsigned long long)
                          : longs == 1 ? va_arg(*arguments, unsigned long)
                                       : va_arg(*arguments, unsigned);
        uint64_t sign = UINT64_C(1) << (longs ? 63 : 31);
        if (*at == 'd' && number & sign) {
            put(json, '-');
            number = 2 * sign - number;
        }
        put_text(json, vmt_decimal(number, 0).text, false);
    }
    return at;
}

static bool ends_word(char byte)
{
    return !byte || byte == ' ' || byte == ':' || byte == '\n' || byte == ']' || byte == '}';
}

/* Writes a key, a string or another value, and returns what follows it. */
static const char *put_token(struct vmt_json *json, const char *at, va_list *arguments)
{
    bool quoted = *at == '\'';
    const char *end = at += quoted;
    while (quoted ? *end != '\'' : !ends_word(*end))
        end++;
    bool key = *end == ':';
    if (quoted || key)
        put(json, '"');
    for (; at < end; at++) {
        if (*at == '%')
            at = convert(json, at + 1, arguments, quoted);
        else
            put(json, *at);
    }
    if (quoted || key)
        put(json, '"');
    if (key)
        put(json, ':');
    json->after_value = !key;
    return end + (quoted || key);
}

void vmt_json(struct vmt_json *json, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *at = format; *at;) {
        if (*at == ' ' || *at == '\n') {
            json->new_line |= *at++ == '\n';
            continue;
        }
        bool closes = *at == ']' || *at == '}';
        if (json->after_value && !closes)
            put(json, ',');
        if (json->new_line)
            put(json, '\n');
        json->new_line = false;
        json->after_value = closes;
        if (closes || *at == '[' || *at == '{')
            put(json, *at++);
        else
            at = put_token(json, at, &arguments);
    }
    va_end(arguments);
    if (json->out && json->text.count >= VMT_JSON_PAGE)
        vmt_json_flush(json);
}

void vmt_json_flush(struct vmt_json *json)
{
    if (json->new_line)
        put(json, '\n');
    json->new_line = false;
    fwrite(json->text.at, 1, json->text.count, json->out);
    json->text.count = 0;
}
