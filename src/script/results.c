#include "script/results.h"

#include "base/message.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int64_t vmt_script_key_number(const char **key)
{
    char *end;
    /* This takes both a negative number and the unsigned one that has its bits. */
    int64_t number = (int64_t)strtoull(*key, &end, 10);
    end += *end == ',';
    *key = end + (*end == ' ');
    return number;
}

size_t vmt_script_map_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[1 + length]) || text[1 + length] == '_')
        length++;
    return length;
}

bool vmt_script_results_is(const struct vmt_script_results *results, const char *map, size_t length,
                           const char *name)
{
    const char *prefix = results->table_prefix ? results->table_prefix : "";
    return length == strlen(prefix) + strlen(name) && !strncmp(map, prefix, strlen(prefix)) &&
           !strncmp(map + strlen(prefix), name, strlen(name));
}

bool vmt_script_results_add(struct vmt_script_results *results, const char *text)
{
    if (text[0] != '@')
        return false;
    char *map = vmt_copy_text(text + 1, strlen(text + 1));
    size_t length = vmt_script_map_length(text);
    char *key = map + length;
    char *end = *key == '[' ? strstr(key, "]: ") : NULL;
    /* The value of a label or a path is text; in any other map the key may be. */
    bool of_text = vmt_script_results_is(results, map, length, "label") ||
                   vmt_script_results_is(results, map, length, "path");
    for (char *later; end && !of_text && (later = strstr(end + 1, "]: "));)
        end = later;
    if (end) {
        *key = *end = '\0';
        *VMT_APPEND(results->entries) = (struct vmt_script_entry){map, key + 1, end + 3};
    } else if (key[0] == ':' && key[1] == ' ') {
        *key = '\0';
        *VMT_APPEND(results->entries) = (struct vmt_script_entry){map, key, key + 2};
    } else {
        free(map);
        return false;
    }
    return true;
}

int64_t vmt_script_results_lost(const struct vmt_script_results *results)
{
    int64_t lost = 0;
    for (size_t at = 0; at < results->entries.count; at++) {
        const struct vmt_script_entry *entry = &results->entries.at[at];
        if (entry->key && vmt_script_results_is(results, entry->map, strlen(entry->map), "lost"))
            lost += strtoll(entry->value, NULL, 10);
    }
    return lost;
}

static uint32_t read_digits(const char **from, int most, int base)
{
    uint32_t value = 0;
    for (; most > 0 && isxdigit((unsigned char)**from); most--, ++*from) {
        int digit = isdigit((unsigned char)**from) ? **from - '0' : (**from | 0x20) - 'a' + 10;
        if (digit >= base)
            break;
        value = value * (uint32_t)base + (uint32_t)digit;
    }
    return value;
}

static char *write_utf8(char *to, uint32_t code)
{
    static const unsigned char first[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(first[more] | code >> 6 * more);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return to;
}

/* No escape is shorter than what it stands for. */
static void unescape(char *to)
{
    static const char letters[] = "abfnrtv";
    for (const char *from = to; (*to = *from++);) {
        if (*to != '\\' || !*from) {
            to++;
        } else if (*from >= '0' && *from <= '7') {
            *to++ = (char)read_digits(&from, 3, 8);
        } else {
            char letter = *from++;
            const char *known = strchr(letters, letter);
            if (letter == 'x')
                *to++ = (char)read_digits(&from, 2, 16);
            else if (letter == 'u' || letter == 'U')
                to = write_utf8(to, read_digits(&from, letter == 'u' ? 4 : 8, 16));
            else
                *to++ = (char)(known ? "\a\b\f\n\r\t\v"[known - letters] : letter);
        }
    }
}

static void show(const struct vmt_script_results *results, const char *line)
{
    vmt_write_text(results->out, VMT_AS_TERMINAL, line);
    fputc('\n', results->out);
}

void vmt_script_results_read_line(struct vmt_script_results *results, char *line)
{
    static const char message[] = "vmtap: ";
    if (!line || !*line)
        return;
    if (!strcmp(line, "vmtap: ready")) {
        results->ready = true;
    } else if (!strncmp(line, message, sizeof message - 1)) {
        vmt_note("%s", line + sizeof message - 1);
    } else {
        if (line[0] == '@')
            unescape(line);
        if (!vmt_script_results_add(results, line))
            show(results, line);
    }
}

void vmt_script_results_hold(struct vmt_script_results *results, uint64_t time, const char *text)
{
    *VMT_APPEND(results->lines) =
        (struct vmt_script_line){time, results->arrivals++, vmt_copy_text(text, strlen(text))};
}

static int compare_lines(const void *left, const void *right)
{
    const struct vmt_script_line *one = left;
    const struct vmt_script_line *other = right;
    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return (one->arrival > other->arrival) - (one->arrival < other->arrival);
}

void vmt_script_results_flush(struct vmt_script_results *results, bool all)
{
    struct vmt_script_line *lines = results->lines.at;
    size_t due = all ? results->lines.count : results->old_lines;
    if (due > 0) {
        qsort(lines, results->lines.count, sizeof *lines, compare_lines);
        for (size_t at = 0; at < due; at++) {
            show(results, lines[at].text);
            free(lines[at].text);
        }
        results->lines.count -= due;
        memmove(lines, lines + due, results->lines.count * sizeof *lines);
    }
    results->old_lines = results->lines.count;
    fflush(results->out);
}

void vmt_script_results_drop_entries(struct vmt_script_results *results)
{
    while (results->entries.count > 0)
        free(results->entries.at[--results->entries.count].map);
}

void vmt_script_results_free(struct vmt_script_results *results)
{
    vmt_script_results_drop_entries(results);
    for (size_t at = 0; at < results->lines.count; at++)
        free(results->lines.at[at].text);
    free(results->entries.at);
    free(results->lines.at);
    free(results->partial.at);
}
