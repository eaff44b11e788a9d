/* What a check has seen, over all of a command's processes. */
#ifndef VMT_CHECK_VERDICT_H
#define VMT_CHECK_VERDICT_H

#include <stdint.h>

/* The numbers of a journal's `checked` entry, in their order. */
enum { CONTEXTS, EVENTS, CALLS, SWITCHES, EXECUTIONS, PAUSES, WALKS, DECLINED, ABANDONED, TOTALS };

struct vmt_verdict {
    uint64_t totals[TOTALS];
    uint64_t faults, doubts;
};

/* Counts a fault, and prints the lines of the first few. */
void vmt_verdict_fault(struct vmt_verdict *verdict, const char *text);

#endif
