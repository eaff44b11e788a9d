/* The formats of `vmtap export`. Adding one takes a file and a row in exporters.c. */
#ifndef VMT_OUTPUT_EXPORTERS_H
#define VMT_OUTPUT_EXPORTERS_H

#include "profile/profile.h"

#include <stdio.h>

struct vmt_export {
    FILE *out; /* may be a pipe; the caller checks it for errors and closes it */
    struct vmt_source *source;
    struct vmt_source *before; /* set only to draw a diff, from this to `source` */
    enum vmt_value value;      /* for a format that shows one value; VMT_TIME by default */
    const char *title;         /* users' text */
};

/* Returns false after a failure that it, or the source, has reported on stderr. */
typedef bool vmt_write_export(const struct vmt_export *job);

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

vmt_write_export vmt_export_folded;
vmt_write_export vmt_export_html;
vmt_write_export vmt_export_firefox;
vmt_write_export vmt_export_chrome;
vmt_write_export vmt_export_pprof;
vmt_write_export vmt_export_svg;

#endif
