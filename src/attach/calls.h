/*
 * Refusing what needs a probe for each call, for an engine that has none: LuaJIT. Such an engine
 * also has no stack that stands published. `needer` is the option or the script, as the user typed
 * it.
 *
 * Each call returns an exit status, after an error that names what works. What cannot be looked
 * into passes: the library then refuses in its turn.
 */
#ifndef VMT_ATTACH_CALLS_H
#define VMT_ATTACH_CALLS_H

#include "attach/probes.h"

int vmt_need_calls(const struct vmt_probe_files *found, const char *needer);
int vmt_need_calls_of_process(pid_t pid, const char *needer);

/* For an executable. With `replaced`, it is about to be given the probed Lua for its own. */
int vmt_need_calls_of_program(const char *path, bool replaced, const char *needer);

/* The option among these flags of struct vmtap_options that needs calls, or NULL. */
const char *vmt_option_needing_calls(uint64_t flags);

#endif
