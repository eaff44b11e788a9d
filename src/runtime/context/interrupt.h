/* Tells the engines that have no site at each call of a tick. */
#ifndef VMT_RUNTIME_CONTEXT_INTERRUPT_H
#define VMT_RUNTIME_CONTEXT_INTERRUPT_H

#include <stdbool.h>

/* Both under the registry's lock. */

/* After the words have ticked. */
void vmt_interrupt_engines(void);
/* Whether any context's engine needs that. It visits them all. */
bool vmt_interrupt_is_needed(void);

#endif
