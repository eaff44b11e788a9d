/* The formats by name and by ending. Adding one takes a file and a row in formats.c. */
#ifndef VMT_OUTPUT_FORMATS_H
#define VMT_OUTPUT_FORMATS_H

#include "output/exporters.h"

struct vmt_exporter {
    const char *name;
    const char *endings; /* of the file names that choose it, with spaces between */
    const char *summary;
    bool binary;
    vmt_write_export *write;
};

/* Ends with a NULL name. */
extern const struct vmt_exporter vmt_exporters[];

/* NULL if there is none. */
const struct vmt_exporter *vmt_exporter_named(const char *name);
const struct vmt_exporter *vmt_exporter_for_file(const char *path);

#endif
