/*
 * `vmtap check`, inside the process: judges each event before the rest of the library sees it, and
 * tells the first fault of each context through the journal. So a crash or an _exit() loses
 * nothing, and a forked child goes on from its parent's stacks. Call these only if vmt_checking is
 * set.
 *
 * One mutex guards it all. It is taken with no other lock held, and the registry's or a context's
 * may be taken under it.
 */
#ifndef VMT_RUNTIME_CHECK_CHECKER_H
#define VMT_RUNTIME_CHECK_CHECKER_H

#include "runtime/check/checking.h"
#include "runtime/check/finding.h"

/* After the library's own part. */
void vmt_check_context_new(struct vmtap_context *context, uint64_t thread,
                           const struct vmtap_engine *engine);
/* Before the library's own part, and after it. */
void vmt_check_context_free(struct vmtap_context *context);
void vmt_check_keep_listening(struct vmtap_context *context);

/* False at a fault, after which the library must not trust the context's labels or walker. */
bool vmt_check_event(struct vmtap_context *context, unsigned type, uint64_t thread, uint64_t first,
                     uint64_t second, const char *name);

#endif
