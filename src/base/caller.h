/*
 * The user who called sudo. Tracing needs root, but what the command makes is that user's, and a
 * link that the user or anyone else left must not lead root's write elsewhere. Without sudo these
 * do nothing and succeed.
 */
#ifndef VMT_BASE_CALLER_H
#define VMT_BASE_CALLER_H

#include <stdbool.h>

bool vmt_under_sudo(void);

/* Between the two, this process has only the caller's rights. Pairs nest, and keep errno. */
void vmt_act_as_caller(void);
void vmt_act_as_self(void);

/* For good, with HOME and USER: for a child that is about to exec. Sets errno if it fails. */
bool vmt_become_caller(void);

#endif
