#include "profile/values.h"

#include <string.h>

#define SAMPLE "record without --trace"
#define ALLOC "record with --alloc"

const struct vmt_value_name vmt_value_names[VMT_VALUES] = {
    [VMT_TIME] = {"time", "time_ns", "time", "leave out --value"},
    [VMT_CPU] = {"cpu", "cpu_ns", "CPU time", SAMPLE},
    [VMT_WAIT] = {"wait", "wait_ns", "waiting time", SAMPLE},
    [VMT_COMPILED] = {"compiled", "compiled_ns", "time in compiled code",
                      "sample an engine with a JIT"},
    [VMT_SAMPLES] = {"samples", "samples", "samples", SAMPLE},
    [VMT_CALLS] = {"calls", "calls", "calls", "record with --trace"},
    [VMT_BYTES] = {"bytes", "bytes", "allocated bytes", ALLOC},
    [VMT_OBJECTS] = {"objects", "objects", "allocated objects", ALLOC},
    [VMT_LIVE_BYTES] = {"live", "live_bytes", "live bytes", ALLOC},
    [VMT_LIVE_OBJECTS] = {"live-objects", "live_objects", "live objects", ALLOC},
};

vmt_show *vmt_unit_of(const struct vmt_profile *profile, enum vmt_value value)
{
    if (value <= VMT_COMPILED && !profile->unitless)
        return vmt_duration;
    return value == VMT_BYTES || value == VMT_LIVE_BYTES ? vmt_size : vmt_count;
}

bool vmt_profile_tells_waits(const struct vmt_profile *profile)
{
    for (size_t at = 0; at < profile->processes.count; at++)
        if (!vmt_process_has(&profile->processes.at[at], VMT_WAIT))
            return false;
    return true;
}

unsigned vmt_profile_values(const struct vmt_profile *profile)
{
    unsigned chosen = 0;
    for (int value = 0; value < VMT_VALUES; value++)
        chosen |= (unsigned)vmt_profile_has(profile, (enum vmt_value)value) << value;
    return chosen;
}

bool vmt_explains_drops(const char *note, size_t length)
{
    static const char start[] = "dropped ";
    return length >= strlen(start) && memcmp(note, start, strlen(start)) == 0;
}

char *vmt_not_sampled_warning(uint64_t not_sampled_time, uint64_t sampled_time)
{
    if (not_sampled_time <= sampled_time / 20)
        return NULL;
    return vmt_format("%s of the time is [not sampled]: the sampler got no CPU in time, or could "
                      "not read the stack",
                      vmt_percent((double)not_sampled_time, (double)sampled_time).text);
}
