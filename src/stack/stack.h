/* `vmtap stack`: what each context of a process, or of a core file, is running. */
#ifndef VMT_STACK_STACK_H
#define VMT_STACK_STACK_H

#include <stdbool.h>
#include <sys/types.h>

struct vmt_stack_options {
    pid_t pid;
    const char *core;    /* instead of `pid` */
    const char *walkers; /* a plug-in or a folder of them, or NULL */
    bool json;
};

/* Returns an exit status. */
int vmt_show_stacks(const struct vmt_stack_options *options);

#endif
