/* What the system tells of this process. Where it cannot tell, the answer is empty. */
#ifndef VMT_RUNTIME_OS_PROC_H
#define VMT_RUNTIME_OS_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* getenv(), but NULL in a set-uid or set-gid program and for an empty value. */
const char *vmt_getenv(const char *name);

/* Reads the start of a small file, and ends it with a NUL. Returns its length. */
size_t vmt_read_text(const char *path, char *text, size_t size);
/* The same for /proc/self/task/OS_THREAD/NAME. */
size_t vmt_read_task(uint64_t os_thread, const char *name, char *text, size_t size);

/* The path of the file whose mapping holds `address`. Returns whether there is one. */
bool vmt_path_of_mapping(uint64_t address, char *path, size_t size);

/* The command line, with spaces between its words. */
void vmt_command_line(char *text, size_t size);

/* How many threads the process has, without a main thread that has exited. 0 if unknown. */
unsigned vmt_count_threads(void);

#endif
