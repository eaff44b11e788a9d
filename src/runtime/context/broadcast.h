/* Changes that reach every context. Under the registry's lock. */
#ifndef VMT_RUNTIME_CONTEXT_BROADCAST_H
#define VMT_RUNTIME_CONTEXT_BROADCAST_H

#include "runtime/context/words.h"
#include "runtime/record/settings.h"

void vmt_broadcast_settings(const struct vmt_record_settings *settings);

/* If it was the last ticker, engines stop reporting, so their stacks can no longer be trusted. */
void vmt_broadcast_ticker_gone(enum vmt_ticker ticker);

#endif
