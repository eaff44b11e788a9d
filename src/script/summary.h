/* The maps of a bundled script, as tables or folded stacks. */
#ifndef VMT_SCRIPT_SUMMARY_H
#define VMT_SCRIPT_SUMMARY_H

#include "script/catalog.h"
#include "script/results.h"

struct vmt_script_summary {
    const struct vmt_script *script;
    const char *folded; /* the map to print as folded stacks, or NULL */
    bool contexts;      /* a folded stack begins with its context */
    size_t limit;       /* of rows in a table; 0 for none */
};

/* Adds up the results of several tracers. */
void vmt_script_summarize(const struct vmt_script_summary *summary,
                          const struct vmt_script_results *results, size_t count, FILE *out);

#endif
