/* Turning a child into one that can only read a space, and write to its parent. */
#ifndef VMT_ATTACH_CONFINE_H
#define VMT_ATTACH_CONFINE_H

#include "attach/space.h"

enum { VMT_CONFINED_CPU_SECONDS = 2 };

/*
 * Closes all other descriptors, gives up root and every capability, and forbids the system calls
 * that reading and malloc() do not need. False if it still has a privilege.
 */
bool vmt_confine(const struct vmt_space *space, int output);

#endif
