/* What the two halves of the bpftrace launcher share. */
#ifndef VMT_SCRIPT_BPFTRACE_READ_H
#define VMT_SCRIPT_BPFTRACE_READ_H

#include "script/script.h"

void vmt_bpftrace_read_line(struct vmt_script_results *results, char *line);

#endif
