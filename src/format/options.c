#include "format/options.h"

#include "format/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_INTERVAL = 1000, LEAST_BUFFER = 64 << 10, DEFAULT_BUFFER = 64 << 20 };
enum { LEAST_ROTATION = 100000000 };

/* The options with values come first, in this order. */
enum { PATH, INTERVAL, ALLOC, BUFFER, LAST, DURATION, ROTATE, KEEP };

const struct vmt_option vmt_options[] = {
    {"path", "VMTAP_RECORD", "a file's name", 0},
    {"interval", "VMTAP_INTERVAL", "a time of at least 1us or a rate, such as 0.5ms or 2kHz", 0},
    {"alloc", "VMTAP_ALLOC", "a size, such as 512k", 0},
    {"buffer", "VMTAP_BUFFER", "a size of at least 64k, such as 16M", 0},
    {"last", "VMTAP_LAST", "a time such as 30s or 5min, or a size of at least 64k such as 16MB", 0},
    {"duration", "VMTAP_DURATION", "a time, such as 30s or 5min", 0},
    {"rotate", "VMTAP_ROTATE", "a time of at least 100ms, such as 10min or 1h", 0},
    {"keep", "VMTAP_KEEP", "a number of files such as 24, or a size such as 500MB", 0},
    {"trace", "VMTAP_TRACE", "1, 0 or coarse", VMTAP_TRACE},
    {"check", "VMTAP_CHECK", "1 or 0", VMTAP_CHECK},
    {"native", "VMTAP_NATIVE", "1 or 0", VMTAP_NATIVE},
    {"lines", "VMTAP_LINES", "1 or 0", VMTAP_LINES},
    {"perf_map", "VMTAP_PERF_MAP", "1 or 0", VMTAP_PERF_MAP},
    {NULL, NULL, NULL, 0},
};

static bool set_flag(struct vmtap_options *options, uint64_t flag, const char *text)
{
    bool on = !strcmp(text, "1") || !strcmp(text, "true");
    if (flag == VMTAP_TRACE) {
        bool coarse = !strcmp(text, "coarse");
        options->flags =
            coarse ? options->flags | VMTAP_COARSE : options->flags & ~(uint64_t)VMTAP_COARSE;
        on |= coarse;
    }
    options->flags = on ? options->flags | flag : options->flags & ~flag;
    return on || !strcmp(text, "0") || !strcmp(text, "false");
}

static bool set_last(struct vmtap_options *options, const char *text)
{
    if (vmt_parse_duration(text, &options->last_ns))
        return options->last_ns > 0;
    /* "5m" could mean minutes as well as megabytes. */
    return *text && text[strlen(text) - 1] != 'm' && vmt_parse_size(text, &options->last_bytes) &&
           options->last_bytes >= LEAST_BUFFER;
}

static bool set_keep(struct vmtap_options *options, const char *text)
{
    size_t digits = strspn(text, "0123456789.");
    options->keep_files = options->keep_bytes = 0;
    if (!text[digits])
        return !strchr(text, '.') && vmt_parse_size(text, &options->keep_files) &&
               options->keep_files > 0;
    /* As for `last`, "5m" could be meant as minutes. */
    return text[strlen(text) - 1] != 'm' && vmt_parse_size(text, &options->keep_bytes) &&
           options->keep_bytes > 0;
}

static bool set_value(struct vmtap_options *options, ptrdiff_t which, const char *text)
{
    switch (which) {
    case PATH:
        options->path = text;
        return *text;
    case INTERVAL:
        return vmt_parse_interval(text, &options->interval_ns) &&
               options->interval_ns >= LEAST_INTERVAL;
    case ALLOC:
        return vmt_parse_size(strcmp(text, "true") ? text : "1", &options->alloc_bytes);
    case BUFFER:
        return vmt_parse_size(text, &options->buffer_bytes) &&
               options->buffer_bytes >= LEAST_BUFFER;
    case LAST:
        return set_last(options, text);
    case ROTATE:
        return vmt_parse_duration(text, &options->rotate_ns) &&
               options->rotate_ns >= LEAST_ROTATION;
    case KEEP:
        return set_keep(options, text);
    default:
        return vmt_parse_duration(text, &options->duration_ns) && options->duration_ns > 0;
    }
}

int vmt_options_set(struct vmtap_options *options, const char *name, const char *text)
{
    for (const struct vmt_option *option = vmt_options; option->name; option++) {
        if (strcmp(option->name, name) != 0)
            continue;
        struct vmtap_options changed = *options;
        if (option->flag ? !set_flag(&changed, option->flag, text)
                         : !set_value(&changed, option - vmt_options, text))
            return -EINVAL;
        *options = changed;
        return 0;
    }
    return -ENOENT;
}

static const char *number(char buffer[32], uint64_t value, const char *unit)
{
    snprintf(buffer, 32, "%" PRIu64 "%s", value, unit);
    return value ? buffer : NULL;
}

const char *vmt_options_get(const struct vmtap_options *options, const struct vmt_option *option,
                            char buffer[32])
{
    switch (option - vmt_options) {
    case PATH:
        return options->path;
    case INTERVAL:
        return number(buffer, options->interval_ns, "ns");
    case ALLOC:
        return number(buffer, options->alloc_bytes, "");
    case BUFFER:
        return number(buffer, options->buffer_bytes, "");
    case LAST:
        return options->last_ns ? number(buffer, options->last_ns, "ns")
                                : number(buffer, options->last_bytes, "");
    case DURATION:
        return number(buffer, options->duration_ns, "ns");
    case ROTATE:
        return number(buffer, options->rotate_ns, "ns");
    case KEEP:
        return options->keep_files ? number(buffer, options->keep_files, "")
                                   : number(buffer, options->keep_bytes, "B");
    default:
        if (option->flag == VMTAP_TRACE && (options->flags & VMTAP_COARSE))
            return "coarse";
        return options->flags & option->flag ? "1" : NULL;
    }
}

static const char *find_problem(const struct vmtap_options *options)
{
    uint64_t known = VMTAP_COARSE;
    for (const struct vmt_option *option = vmt_options; option->name; option++)
        known |= option->flag;
    if (options->flags & ~known)
        return "a flag is unknown to this version";
    if (options->interval_ns < LEAST_INTERVAL)
        return "the interval is below 1 us";
    if (options->buffer_bytes < LEAST_BUFFER || options->buffer_bytes > SIZE_MAX / 2 ||
        (options->last_bytes && options->last_bytes < LEAST_BUFFER))
        return "a buffer must have at least 64 KiB, and fit in memory";
    if ((options->interval_ns | options->alloc_bytes | options->duration_ns | options->rotate_ns) >>
        62)
        return "a value is too large";
    if (options->rotate_ns && options->rotate_ns < LEAST_ROTATION)
        return "files cannot rotate more often than every 100 ms";
    if (options->rotate_ns && (options->last_ns || options->last_bytes))
        return "a flight recorder (last) writes one file, so it cannot rotate";
    if (options->rotate_ns && (options->flags & VMTAP_CHECK))
        return "a check needs one whole file, so it cannot rotate";
    if (!options->rotate_ns && (options->keep_files || options->keep_bytes))
        return "keep removes files that were rotated, so it needs rotate";
    if ((options->flags & VMTAP_TRACE) && (options->flags & (VMTAP_NATIVE | VMTAP_LINES)))
        return "a trace has no native frames or lines";
    return NULL;
}

const char *vmt_options_complete(struct vmtap_options *options, const struct vmtap_options *asked)
{
    *options = (struct vmtap_options){0};
    if (asked && asked->size < sizeof asked->size)
        return "the options' size is not set";
    if (asked)
        memcpy(options, asked, asked->size < sizeof *options ? asked->size : sizeof *options);
    for (size_t at = sizeof *options; asked && at < asked->size; at++)
        if (((const char *)asked)[at])
            return "an option is unknown to this version";
    options->size = sizeof *options;
    if (!options->path)
        options->path = VMT_DEFAULT_PATH;
    if (options->flags & VMTAP_COARSE)
        options->flags |= VMTAP_TRACE;
    if (!options->interval_ns)
        options->interval_ns = 1000000;
    if (!options->buffer_bytes)
        options->buffer_bytes =
            options->last_bytes > DEFAULT_BUFFER ? options->last_bytes : DEFAULT_BUFFER;
    return find_problem(options);
}
