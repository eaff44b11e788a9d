/* The name of a recording. */
#ifndef VMT_RECORD_CLAIM_H
#define VMT_RECORD_CLAIM_H

/*
 * Frees `path` for this run, or another name if a vmtap that still runs has it. Returns the name,
 * to be freed, or NULL after reporting.
 */
char *vmt_claim_name(const char *path);

#endif
