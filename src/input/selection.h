/* The files that a command line means: each once, and with their children if it asks. */
#ifndef VMT_INPUT_SELECTION_H
#define VMT_INPUT_SELECTION_H

#include "input/family.h"

struct vmt_selection {
    vmt_paths files;
    VMT_ARRAY(size_t) runs; /* for each file, the number of the named one that brought it */
};

/* No paths means vmtap.rec. It mentions the files that are named twice, and children left out. */
struct vmt_selection vmt_select_files(int count, char *const *paths, bool children);
void vmt_selection_clear(struct vmt_selection *selection);

#endif
