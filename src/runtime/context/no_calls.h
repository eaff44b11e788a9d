/*
 * Engines with VMTAP_NO_CALL_SITES. Nothing keeps their pseudo-stack true, so it stays unknown and
 * in need of a seed, except while the engine shows it. Samples then come from the walker.
 */
#ifndef VMT_RUNTIME_CONTEXT_NO_CALLS_H
#define VMT_RUNTIME_CONTEXT_NO_CALLS_H

#include "runtime/record/settings.h"

#include <vmtap/context.h>

/*
 * Whether a recording needs the calls that this engine does not report. It then says so, once for
 * each recording. Under the registry's lock.
 */
bool vmt_lacks_calls(const struct vmtap_engine *engine, const char *name,
                     const struct vmt_record_settings *settings);

#endif
