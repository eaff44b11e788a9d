/* libvmtap's part in the life of the process: its environment, its threads, its forks, its exit. */
#ifndef VMT_RUNTIME_CONTROL_PROCESS_H
#define VMT_RUNTIME_CONTROL_PROCESS_H

#include <stdbool.h>

/* Makes sure that the library hears of forks, and of the end of the calling OS thread. */
void vmt_process_join(void);

/*
 * Before each new context. The first time, it starts the recording that the environment asks for.
 */
void vmt_process_prepare(void);

/*
 * Around the work of an exit or an unload. The first brings the recording up to the present, and
 * returns whether a signal handler may have interrupted the thread, in the engine or in malloc().
 */
bool vmt_process_begin_leaving(void);
void vmt_process_end_leaving(bool in_handler);

#endif
