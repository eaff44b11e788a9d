/*
 * Loading the plug-in that an engine names.
 *
 * The name comes from untrusted memory, so it only selects among the files of vmtap's own folder
 * and of the user's option.
 */
#ifndef VMT_ATTACH_PLUGINS_H
#define VMT_ATTACH_PLUGINS_H

#include <vmtap/walk.h>

/*
 * `wanted` is a copy of the engine's. `option` is a plug-in, a folder of them or NULL. The result
 * stays loaded. NULL sets `*why`, which the caller frees.
 */
const struct vmtap_walker *vmt_load_plugin(const struct vmtap_walker *wanted, const char *option,
                                           char **why);

#endif
