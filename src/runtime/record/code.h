/* Generated code: a list that a later recording can start from. */
#ifndef VMT_RUNTIME_RECORD_CODE_H
#define VMT_RUNTIME_RECORD_CODE_H

#include "runtime/record/emitter.h"

/* NULL until the first load. */
struct vmt_code;

/* With `for_perf`, the code may also be named in the perf map. */
void vmt_code_load(struct vmt_code **code, struct vmt_emitter *emitter, uint64_t address,
                   uint64_t bytes, const char *label, bool for_perf);
void vmt_code_unload(struct vmt_code *code, struct vmt_emitter *emitter, uint64_t address,
                     uint64_t bytes, const char *label);

/* Writes all loaded code to a recording that has just begun. */
void vmt_code_replay(struct vmt_code *code, struct vmt_emitter *emitter, bool for_perf);
void vmt_code_free(struct vmt_code *code);

#endif
