/* The rules of `vmtap check`, for one context. */
#ifndef VMT_CHECK_BALANCE_H
#define VMT_CHECK_BALANCE_H

#include "format/reader.h"

struct vmt_check_totals {
    uint64_t contexts, events, calls, switches, executions, pauses;
    uint64_t faults; /* contexts that do not balance */
};

/* Verifies the events of one context, and prints its first fault. */
struct vmt_balance;

/* `context` is the stream's first record. */
struct vmt_balance *vmt_balance_new(const struct vmt_reader *reader, uint64_t pid,
                                    const struct vmt_record *context,
                                    struct vmt_check_totals *totals);
void vmt_balance_free(struct vmt_balance *balance);

/* The context ran before its first record, as in a forked child: what it left open is unknown. */
void vmt_balance_join_late(struct vmt_balance *balance);
void vmt_balance_event(struct vmt_balance *balance, const struct vmt_record *record);

#endif
