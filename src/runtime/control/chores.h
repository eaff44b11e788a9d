/* What contexts cannot do for themselves, because they are idle or inside one long call. */
#ifndef VMT_RUNTIME_CONTROL_CHORES_H
#define VMT_RUNTIME_CONTROL_CHORES_H

#include <stdbool.h>
#include <stdint.h>

/* All take the registry's lock. */

/* From the timer: the contexts that run, and a bounded number of the others in turn. */
void vmt_chores_routine(uint64_t now, bool seldom);
/* Where there is no timer: only the counters and the idle streams, of some contexts or of `all`. */
void vmt_chores_tidy(uint64_t now, bool all);

/*
 * Brings the recording up to the present. With `final`, time that cannot be attributed yet becomes
 * [not sampled]. With `own_site`, the context of the calling OS thread answers for itself.
 */
void vmt_chores_complete(bool final, bool own_site);

#endif
