/* A recording's options as text: on the command line, in the environment and in scripts. */
#ifndef VMT_FORMAT_OPTIONS_H
#define VMT_FORMAT_OPTIONS_H

#include <stdbool.h>
#include <vmtap/control.h>

#define VMT_DEFAULT_PATH "vmtap.rec"

struct vmt_option {
    const char *name;
    const char *variable;
    const char *takes; /* what a value must be, for an error message */
    uint64_t flag;     /* 0 for an option with a value */
};

/* Ends with a NULL name. */
extern const struct vmt_option vmt_options[];

/* As vmtap_options_set(). */
int vmt_options_set(struct vmtap_options *options, const char *name, const char *text);

/* The text that vmt_options_set() reads back, in `buffer` or not. NULL if the option is not set. */
const char *vmt_options_get(const struct vmtap_options *options, const struct vmt_option *option,
                            char buffer[32]);

/*
 * Copies `asked`, which may be NULL, with the defaults filled in. Returns what is wrong, or NULL.
 */
const char *vmt_options_complete(struct vmtap_options *options, const struct vmtap_options *asked);

#endif
