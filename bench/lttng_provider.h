/* An LTTng-UST tracepoint with a frame and a label. LTTng reads this file many times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER peer
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_provider.h"

#if !defined(BENCH_LTTNG_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_LTTNG_PROVIDER_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT(peer, event, LTTNG_UST_TP_ARGS(uint64_t, frame, const char *, label),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, frame, frame)
                                                   lttng_ust_field_integer(uint64_t, label,
                                                                           (uintptr_t)label)))

#endif

#include <lttng/tracepoint-event.h>
