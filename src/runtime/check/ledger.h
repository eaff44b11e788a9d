/* What is live by its address or id: objects, generated code, and tasks that wait. */
#ifndef VMT_RUNTIME_CHECK_LEDGER_H
#define VMT_RUNTIME_CHECK_LEDGER_H

#include "runtime/check/finding.h"
#include "runtime/check/table.h"

/* It is empty when zeroed. */
struct vmt_ledger {
    struct vmt_pairs live;
    uint64_t number; /* from the first task that its context schedules */
    bool frees;      /* an engine need not report any */
};

/* Judges the event and applies it. With `late`, things may be older than the context. */
bool vmt_ledger_follow(struct vmt_ledger *ledger, struct vmt_finding *finding, bool late);

#endif
