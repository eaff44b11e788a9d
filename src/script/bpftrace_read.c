/*
 * bpftrace escapes nothing, so a name may hold newlines, and a record goes on
 * until a line begins another. Its JSON is no way out: some versions mangle spaces and UTF-8.
 */
#include "script/bpftrace_read.h"

#include "base/message.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool begins(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static size_t map_name_length(const char *line)
{
    size_t length = line[0] == '@' ? 1 + vmt_script_map_length(line) : 0;
    return length > 1 && (line[length] == '[' || line[length] == ':') ? length : 0;
}

/* The lines of `flow`, `stat` and `counters` begin with a time and another number. */
static bool is_timed(const char *line)
{
    char *end;
    line += strspn(line, " ");
    if (!isdigit((unsigned char)*line))
        return false;
    strtoull(line, &end, 10);
    line = end + strspn(end, " ");
    return *end == ' ' && (isdigit((unsigned char)*line) || *line == '-');
}

/* `[4K, 8K)   3 |@@@   |` for each bucket. */
static void add_histogram(struct vmt_script_results *results, const char *record,
                          size_t name_length)
{
    static const char units[] = "KMGT";
    for (const char *line = record; (line = strstr(line, "\n["));) {
        char entry[128];
        char *end;
        uint64_t low = strtoull(line += 2, &end, 10);
        const char *unit = *end ? strchr(units, *end) : NULL;
        if (unit)
            low <<= 10 * (unit - units + 1);
        end += strcspn(end, ")]");
        snprintf(entry, sizeof entry, "%.*s[%" PRIu64 "]: %llu", (int)name_length, record, low,
                 strtoull(end + (*end != '\0'), NULL, 10));
        vmt_script_results_add(results, entry);
    }
}

/* `native NUMBER`, then a line for each frame. */
static void add_native(struct vmt_script_results *results, const char *record)
{
    int64_t number = vmt_script_key_number(&record);
    char *entry = vmt_format("@label[%" PRId64 "]: %s", number, record);
    vmt_script_results_add(results, entry);
    free(entry);
}

char *vmt_bpftrace_take_record(struct vmt_script_results *results)
{
    char *record = results->partial.at;
    size_t length = results->partial.count;
    while (length > 0 && record[length - 1] == '\n')
        length--;
    results->partial.count = 0;
    if (length == 0)
        return NULL;
    record[length] = '\0';
    return record;
}

static void end_record(struct vmt_script_results *results)
{
    const char *record = vmt_bpftrace_take_record(results);
    if (!record)
        return;
    size_t name = map_name_length(record);
    if (!name)
        add_native(results, record + strlen("native "));
    else if (record[name] == ':' && strchr(record, '\n'))
        add_histogram(results, record, name);
    else
        vmt_script_results_add(results, record);
}

void vmt_bpftrace_extend_record(struct vmt_script_results *results, const char *line)
{
    size_t at = results->partial.count;
    size_t length = strlen(line);
    VMT_EXTEND(results->partial, at + length + 1);
    memcpy(results->partial.at + at, line, length + 1);
    results->partial.at[at + length] = '\n';
}

/* The rest of a name that held a newline. */
static void extend_line(struct vmt_script_line *last, const char *line)
{
    char *text = vmt_format("%s\n%s", last->text, line);
    free(last->text);
    last->text = text;
}

bool vmt_bpftrace_read_message(struct vmt_script_results *results, char *line)
{
    if (begins(line, "Lost ") && strstr(line, " events"))
        vmt_note("warning: bpftrace lost %s; its buffer was full", line + strlen("Lost "));
    else if (begins(line, "vmtap: "))
        vmt_script_results_read_line(results, line);
    else
        return false;
    return true;
}

void vmt_bpftrace_read_line(struct vmt_script_results *results, char *line)
{
    /* Maps come last, and nothing else comes among them. */
    bool in_maps = results->partial.count > 0 && results->partial.at[0] == '@';
    if (!line) {
        end_record(results);
    } else if (map_name_length(line) ||
               (!in_maps && begins(line, "native ") && isdigit((unsigned char)line[7]))) {
        end_record(results);
        vmt_bpftrace_extend_record(results, line);
    } else if (!in_maps && vmt_bpftrace_read_message(results, line)) {
        return;
    } else if (results->partial.count > 0) {
        vmt_bpftrace_extend_record(results, line);
    } else if (is_timed(line)) {
        /* Each CPU has its own buffer, so lines overtake each other when a thread moves. */
        vmt_script_results_hold(results, strtoull(line, NULL, 10), line);
    } else if (*line && results->lines.count > 0) {
        extend_line(&results->lines.at[results->lines.count - 1], line);
    } else if (*line) {
        vmt_script_results_hold(results, 0, line);
    }
}
