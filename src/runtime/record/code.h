/* Generated code: a list that a later recording can start from, and perf's map of it. */
#ifndef VMT_RUNTIME_CODE_H
#define VMT_RUNTIME_CODE_H

#include "runtime/context/state.h"

void vmt_code_load(vmt_state *state, uint64_t address, uint64_t bytes, const char *label);
void vmt_code_unload(vmt_state *state, uint64_t address, uint64_t bytes, const char *label);

/* Writes all loaded code to a recording that has just begun. */
void vmt_code_replay(vmt_state *state);
void vmt_code_free(vmt_state *state);

/* From now on, code is also named in /tmp/perf-PID.map. */
void vmt_code_enable_perf_map(void);

#endif
