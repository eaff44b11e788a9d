/* The text of a function's source file, for those who show its lines. */
#ifndef VMT_OUTPUT_SOURCE_H
#define VMT_OUTPUT_SOURCE_H

#include "profile/profile.h"

#include <stdio.h>

enum { VMT_SOURCE_COLUMNS = 400 };

/* Where a recording says that a function's source lies. It starts as zeros; free `path`. */
struct vmt_source_place {
    char *path;
    bool several;
};

void vmt_source_place_add(struct vmt_source_place *place, const char *path);

/* A file that is read from its start, one line at a time. Close `file` if there is one. */
struct vmt_source_text {
    FILE *file;
    uint32_t number; /* of `text` */
    char text[VMT_SOURCE_COLUMNS + 1];
};

/* Returns a remark on the file, or NULL. The recording names it, so it may be anything. */
const char *vmt_source_open(struct vmt_source_text *source, const struct vmt_source_place *place,
                            const struct vmt_profile *profile);
/* "" for a line that has been passed, or is not there. */
const char *vmt_source_line(struct vmt_source_text *source, uint32_t number);

#endif
