/* Telling a live label from a freed one, and from any other text. */
#ifndef VMT_RUNTIME_CHECK_LABELS_H
#define VMT_RUNTIME_CHECK_LABELS_H

#include "runtime/check/finding.h"

#include <stdatomic.h>

/* The id of the next label that is made. */
extern _Atomic uint64_t vmt_next_label_id;

/* Returns the id of a live label, or else 0 after a fault. `whose` begins the fault's sentence. */
uint64_t vmt_label_judge(struct vmt_finding *finding, const char *label, const char *whose);

/* vmtap_label_free() under the check. It keeps the memory for a while, so that a use is named. */
void vmt_label_retire(const char *label);

#endif
