/* Runs a command whose libvmtap checks its engine (src/runtime/check), and gives the verdict. */
#ifndef VMT_CHECK_CHECK_H
#define VMT_CHECK_CHECK_H

/* Returns an exit status. */
int vmt_check(char *const *command);

#endif
