/*
 * How the processes of a command tell what no recording can: that one could not be made. Each
 * appends "PID began PATH" or "PID failed WORDS", and a NUL, to the file that VMTAP_JOURNAL names.
 */
#ifndef VMT_RECORD_JOURNAL_H
#define VMT_RECORD_JOURNAL_H

#include "input/family.h"

#include <stddef.h>

struct vmt_journal {
    size_t engines; /* entries, each a sign of one */
    size_t losses;
    vmt_paths others; /* each "VERB WORDS" of another verb; only `vmtap check` gets any */
};

/* Sets the variable. Without a temporary folder there is no journal, and this is NULL. */
char *vmt_journal_open(void);
/* Reports each loss, removes the file and frees `path`. */
struct vmt_journal vmt_journal_close(char *path);

#endif
