/* Runs a command with every event recorded, then verifies the recordings. */
#ifndef VMT_CHECK_CHECK_H
#define VMT_CHECK_CHECK_H

/* Returns an exit status. */
int vmt_check(char *const *command);

#endif
