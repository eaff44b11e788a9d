/* The Luas that vmtap has probed builds of, and what to tell the user of a stock one. */
#ifndef VMT_ATTACH_SERVED_H
#define VMT_ATTACH_SERVED_H

#include "attach/stock.h"

struct vmt_served {
    const char *title;       /* as in vmt_stock */
    const char *name;        /* of Debian's interpreter */
    const char *library;     /* Debian's soname */
    const char *interpreter; /* vmtap's */
};

/* It ends with a row of NULLs. */
extern const struct vmt_served vmt_served[];

/* NULL if that version is not served. */
const struct vmt_served *vmt_served_for(const struct vmt_stock *stock);

/*
 * The real path of the folder that holds the probed libraries, or NULL. Free it. Below it, for PATH
 * to find, bin/NAME/NAME and bin/NAME/plain/lua are links to each probed interpreter.
 */
char *vmt_probed_folder(void);

/* Whether this vmtap came with what takes the place of `stock`. */
bool vmt_can_replace(const struct vmt_stock *stock);

/*
 * One sentence on what `who` has and on what to do, or NULL if there is no stock. Free it. `remedy`
 * says how to ask for --lua.
 */
char *vmt_advice(const struct vmt_stock *stock, const char *who, const char *remedy);

/* The same for a process in which no probes were found. */
char *vmt_advice_for_process(pid_t pid);

#endif
