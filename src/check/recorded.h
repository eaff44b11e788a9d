/*
 * libvmtap 0.1.0 judges nothing itself: under VMTAP_CHECK it records every event with its ids. This
 * holds those records to the library's rules, for an engine that has that version linked in.
 */
#ifndef VMT_CHECK_RECORDED_H
#define VMT_CHECK_RECORDED_H

#include "check/verdict.h"
#include "input/family.h"

/* Passes over other recordings. Returns false, after reporting, if some events were not judged. */
bool vmt_check_recorded(const vmt_paths *files, struct vmt_verdict *verdict);

#endif
