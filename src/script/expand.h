/* Turns a script and the library into the tokens of a plain bpftrace program. */
#ifndef VMT_SCRIPT_EXPAND_H
#define VMT_SCRIPT_EXPAND_H

#include "script/source.h"

struct vmt_expansion {
    vmt_token_array tokens; /* `source` holds their text */
    /* What the library's @parent, @label and so on begin with: "_" if the script has such a map. */
    const char *table_prefix;
};

/* Returns an exit status, after reporting. Free `expansion->tokens.at` either way. */
int vmt_expand(struct vmt_script_source *source, const struct vmt_engine_fit *fit,
               struct vmt_expansion *expansion);

#endif
