/*
 * The output of a user's script. Lines pass through. The entries of a map that is keyed by stacks
 * or functions wait for the node table, and all lines after them wait too, to keep their order.
 */
#ifndef VMT_SCRIPT_OWN_H
#define VMT_SCRIPT_OWN_H

#include "script/keys.h"
#include "script/results.h"

struct vmt_own_reader {
    const vmt_named_maps *maps;
    bool contexts; /* show the context of a vmtap_context_stack */
    uint64_t max_keys;

    bool in_table; /* the open record is one of the node table's */
    bool begun;    /* a line has passed */
    size_t blanks; /* empty lines that have not passed yet */
    char map[64];  /* the one being printed, and how many keys it has had */
    uint64_t keys;
};

/* NULL ends the lines. What still waits then is for vmt_own_print(). */
void vmt_own_read_line(struct vmt_own_reader *reader, struct vmt_script_results *results,
                       char *line);

/* Prints what waits in the results of several tracers, with equal keys as one row. */
void vmt_own_print(const vmt_named_maps *maps, bool contexts,
                   const struct vmt_script_results *results, size_t count);

#endif
