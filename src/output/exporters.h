/* What writes each format of `vmtap export`. */
#ifndef VMT_OUTPUT_EXPORTERS_H
#define VMT_OUTPUT_EXPORTERS_H

#include "profile/profile.h"

#include <stdio.h>

struct vmt_export {
    FILE *out; /* may be a pipe; the caller checks it for errors and closes it */
    struct vmt_source *source;
    struct vmt_source *before; /* set only to draw a diff, from this to `source` */
    enum vmt_value value;      /* for a format that shows one value; VMT_TIME by default */
    bool with_source;          /* a page may hold source text */
    const char *title;         /* users' text */
    /* Tells the user why the export fails, or of a reader's limit that it exceeds. */
    __attribute__((format(printf, 1, 2))) void (*say)(const char *format, ...);
};

/* Returns false after a failure that it, or the source, has reported on stderr. */
typedef bool vmt_write_export(const struct vmt_export *job);

vmt_write_export vmt_export_folded;
vmt_write_export vmt_export_html;
vmt_write_export vmt_export_firefox;
vmt_write_export vmt_export_chrome;
vmt_write_export vmt_export_pprof;
vmt_write_export vmt_export_svg;

#endif
