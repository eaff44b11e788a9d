/* /tmp/perf-PID.map, in which perf looks for the names of generated code. */
#ifndef VMT_RUNTIME_RECORD_PERF_MAP_H
#define VMT_RUNTIME_RECORD_PERF_MAP_H

#include <stdint.h>
#include <sys/types.h>

void vmt_perf_map_enable(void);

/* Does nothing unless it is enabled, or if `*mapped_by` is this process, which it then becomes. */
void vmt_perf_map_add(pid_t *mapped_by, uint64_t address, uint64_t bytes, const char *label);

#endif
