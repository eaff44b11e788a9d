/* An engine of two files, with event counts that are known. */
#ifndef ENGINE_H
#define ENGINE_H

#include <vmtap.h>

/* Makes 100 calls, of frames 1 to 100. Fires 7 marks and 3 publishes if their semaphores are up. */
__attribute__((visibility("default"))) int run_engine(void);

void fire_guarded(struct vmtap_context *context);
void never_called(struct vmtap_context *context);

#endif
