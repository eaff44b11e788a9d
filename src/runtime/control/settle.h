/* Brings the recording up to the present, for contexts that have not come to it by themselves. */
#ifndef VMT_RUNTIME_SETTLE_H
#define VMT_RUNTIME_SETTLE_H

#include <stdbool.h>

/* Routine, from the timer thread: still contexts, and counters that changed or `all_counters`. */
void vmt_settle_routinely(bool all_counters);

/* Accounts for all time up to now. With `final`, what cannot be attributed is [not sampled]. */
void vmt_settle(bool final);

#endif
