#include "format/units.h"

#include <stddef.h>
#include <strings.h>

struct unit {
    const char *name;
    double scale;
};

/* Not strtod(), whose decimal point follows the host program's locale. */
static const char *parse_number(const char *text, double *value)
{
    double divisor = 0;
    bool digits = false;
    for (*value = 0;; text++) {
        if (*text == '.' && divisor == 0) {
            divisor = 1;
        } else if (*text >= '0' && *text <= '9') {
            *value = *value * 10 + (*text - '0');
            divisor *= 10;
            digits = true;
        } else {
            break;
        }
    }
    if (divisor > 0)
        *value /= divisor;
    return digits ? text + (*text == ' ') : NULL;
}

static bool parse(const char *text, const struct unit *units, double *value)
{
    text = parse_number(text, value);
    for (; text && units->name; units++) {
        if (strcasecmp(text, units->name) == 0) {
            *value *= units->scale;
            return true;
        }
    }
    return false;
}

static bool round_to(double value, uint64_t *result)
{
    if (!(value < 0x1p62))
        return false;
    *result = (uint64_t)value + (value - (double)(uint64_t)value >= 0.5);
    return true;
}

bool vmt_parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {{"ns", 1},        {"us", 1e3},   {"\u00b5s", 1e3},
                                        {"\u03bcs", 1e3}, {"ms", 1e6},   {"s", 1e9},
                                        {"min", 60e9},    {"h", 3600e9}, {NULL, 0}};
    double value = 0;
    return (strcasecmp(text, "0") == 0 || parse(text, units, &value)) &&
           round_to(value, nanoseconds);
}

bool vmt_parse_interval(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {{"Hz", 1}, {"kHz", 1e3}, {"MHz", 1e6}, {NULL, 0}};
    double hertz;
    if (parse(text, units, &hertz))
        return hertz > 0 && round_to(1e9 / hertz, nanoseconds);
    return vmt_parse_duration(text, nanoseconds);
}

bool vmt_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {{"", 1},        {"B", 1},        {"k", 0x1p10},
                                        {"kB", 0x1p10}, {"KiB", 0x1p10}, {"M", 0x1p20},
                                        {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},
                                        {"GB", 0x1p30}, {"GiB", 0x1p30}, {NULL, 0}};
    double value;
    return parse(text, units, &value) && round_to(value, bytes);
}
