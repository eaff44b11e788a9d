/* A line of progress on stderr, if that is a terminal and the work has taken a second. */
#ifndef VMT_CLI_INPUT_PROGRESS_H
#define VMT_CLI_INPUT_PROGRESS_H

#include <stdint.h>

/* The first call starts the clock; with `all` at 0 it does no more. */
void cli_progress(uint64_t done, uint64_t all);
/* Call it before anything else is printed. */
void cli_progress_clear(void);

#endif
