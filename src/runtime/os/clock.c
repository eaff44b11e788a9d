#include "runtime/os/clock.h"

#include "format/lock.h"
#include "runtime/os/proc.h"

#include <string.h>

#if defined(__x86_64__) && defined(VMT_LINUX)

struct reading {
    uint64_t time, cycles;
};

static bool kernel_uses_cycles(void)
{
    char name[8];
    vmt_read_text("/sys/devices/system/clocksource/clocksource0/current_clocksource", name,
                  sizeof name);
    return strcmp(name, "tsc\n") == 0;
}

/* Keeps the try that was least disturbed. */
static struct reading read_both(void)
{
    struct reading best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int tries = 0; tries < 16; tries++) {
        uint64_t before = __builtin_ia32_rdtsc();
        uint64_t time = vmt_now();
        uint64_t width = __builtin_ia32_rdtsc() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct reading){time, before + width / 2};
        }
    }
    return best;
}

/* 0 if the readings are too close, or if either clock has not moved on. */
static uint64_t scale_between(struct reading first, struct reading last)
{
    if (last.time < first.time + 2 * VMT_MILLISECOND || last.cycles <= first.cycles)
        return 0;
    return (uint64_t)(((unsigned __int128)(last.time - first.time) << 32) /
                      (last.cycles - first.cycles));
}

struct vmt_clock vmt_cycle_clock(void)
{
    /* Each later call measures from the same first reading, and so more closely. */
    static struct reading first;
    static uint64_t known;
    struct reading last = read_both();
    uint64_t scale = scale_between(first, last);
    /* A scale that has moved shows a clock that has jumped, as in another time namespace. */
    if (!known || scale < known - known / 4096 || scale > known + known / 4096) {
        first = last;
        scale = 0;
        for (int tries = 0; tries < 20 && !scale; tries++) {
            vmt_nap(VMT_MILLISECOND);
            last = read_both();
            scale = scale_between(first, last);
        }
    }
    known = scale;
    return (struct vmt_clock){last.time - (uint64_t)((unsigned __int128)last.cycles * scale >> 32),
                              scale};
}

#else

static bool kernel_uses_cycles(void)
{
    return false;
}

struct vmt_clock vmt_cycle_clock(void)
{
    return (struct vmt_clock){0};
}

#endif

struct vmt_clock vmt_fast_clock(void)
{
    return kernel_uses_cycles() ? vmt_cycle_clock() : (struct vmt_clock){0};
}
