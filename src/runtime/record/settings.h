/* What the recording asks of every context. All zeros while nothing is recorded. */
#ifndef VMT_RUNTIME_RECORD_SETTINGS_H
#define VMT_RUNTIME_RECORD_SETTINGS_H

#include "format/spool.h"
#include "runtime/os/clock.h"

struct vmt_record_settings {
    struct vmt_spool *spool;
    uint64_t mode;     /* enum vmt_mode */
    uint64_t interval; /* 0 without a sampler */
    uint64_t alloc_bytes;
    struct vmt_clock clock; /* of every time in the recording */
    bool paused;
    uint64_t since; /* the start, or the latest pause or resume */
};

#define VMT_ANY_MODE UINT64_MAX

/* Whether it records in one of `modes`, and is not paused. */
static inline bool vmt_records(const struct vmt_record_settings *settings, uint64_t modes)
{
    return (settings->mode & modes) && !settings->paused;
}

#endif
