/* Compares two sets of files, and judges the change against a limit. */
#ifndef VMT_DIFF_DIFF_H
#define VMT_DIFF_DIFF_H

#include "input/input.h"
#include "output/report/diff.h"

/* Each pair holds before, then after. The first of each has the options. */
struct vmt_diff {
    struct vmt_input inputs[2];
    struct vmt_report sides[2];
    char **paths;
    int path_count, first_after;
    const char *output; /* a page, in place of the tables */
    bool events, gated;
    bool repeated;  /* each named file is one run */
    double allowed; /* growth, in percent */
};

/* Returns an exit status. */
int vmt_diff(struct vmt_diff *diff);

#endif
