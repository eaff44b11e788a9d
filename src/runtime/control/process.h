/* libvmtap's part in the life of the process: its environment, its forks and its exit. */
#ifndef VMT_RUNTIME_PROCESS_H
#define VMT_RUNTIME_PROCESS_H

void vmt_process_watch_forks(void);

/*
 * Before each new context. The first time, it starts the recording that the environment asks for.
 */
void vmt_process_prepare(void);

#endif
