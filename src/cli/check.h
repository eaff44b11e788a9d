/* The parts of `vmtap check`. */
#ifndef VMT_CLI_CHECK_H
#define VMT_CLI_CHECK_H

#include "format/reader.h"

struct cli_check_totals {
    uint64_t contexts, events, calls, switches, executions, pauses;
    uint64_t faults; /* contexts that do not balance */
};

/* Verifies the events of one context, and prints its first fault. */
struct cli_balance;

/* `context` is the stream's first record. NULL: no memory. */
struct cli_balance *cli_balance_new(const struct vmt_reader *reader, uint64_t pid,
                                    const struct vmt_record *context,
                                    struct cli_check_totals *totals);
void cli_balance_free(struct cli_balance *balance);

/* The context ran before its first record, as in a forked child: what it left open is unknown. */
void cli_balance_join_late(struct cli_balance *balance);
void cli_balance_event(struct cli_balance *balance, const struct vmt_record *record);

#endif
