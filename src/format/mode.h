/* What a recording's options come to, for libvmtap's recorder however it is started. */
#ifndef VMT_FORMAT_MODE_H
#define VMT_FORMAT_MODE_H

#include "format/records.h"

#include <vmtap/control.h>

/* Bits of enum vmt_mode. */
static inline uint64_t vmt_mode_of(const struct vmtap_options *options)
{
    uint64_t flight = options->last_ns || options->last_bytes ? VMT_MODE_FLIGHT : 0;
    if (options->flags & (VMTAP_NATIVE | VMTAP_LINES))
        return flight | VMT_MODE_SIGNAL | (options->flags & VMTAP_NATIVE ? VMT_MODE_NATIVE : 0) |
               (options->flags & VMTAP_LINES ? VMT_MODE_LINES : 0);
    if (options->flags & VMTAP_COARSE)
        return flight | VMT_MODE_TICK | VMT_MODE_COARSE;
    return flight | (options->flags & VMTAP_TRACE ? VMT_MODE_TRACE : VMT_MODE_TICK);
}

/* 0 without a sampler. */
static inline uint64_t vmt_tick_interval_of(const struct vmtap_options *options)
{
    return vmt_mode_of(options) & (VMT_MODE_TICK | VMT_MODE_SIGNAL) ? options->interval_ns : 0;
}

#endif
