/* Reads what bpftrace prints for a bundled script. */
#ifndef VMT_SCRIPT_BPFTRACE_READ_H
#define VMT_SCRIPT_BPFTRACE_READ_H

#include "script/results.h"

/* NULL ends the lines. */
void vmt_bpftrace_read_line(struct vmt_script_results *results, char *line);

/* Adds a line to the record in `results->partial`. */
void vmt_bpftrace_extend_record(struct vmt_script_results *results, const char *line);
/* The record without its last newlines, or NULL. It lasts until the next one begins. */
char *vmt_bpftrace_take_record(struct vmt_script_results *results);

/* Takes `vmtap: ` messages, and bpftrace's own of lost events. False: the line is neither. */
bool vmt_bpftrace_read_message(struct vmt_script_results *results, char *line);

#endif
