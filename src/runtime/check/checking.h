/* Whether this process runs under `vmtap check`. All that it costs other modes is this test. */
#ifndef VMT_RUNTIME_CHECK_CHECKING_H
#define VMT_RUNTIME_CHECK_CHECKING_H

#include <stdbool.h>

extern bool vmt_checking;

/* Reads VMTAP_CHECK, once. It runs as a constructor, and before each context for earlier ones. */
void vmt_checking_prepare(void);

#endif
