/* Writes an export to its file, and shows a page in a browser. */
#ifndef VMT_VIEW_VIEW_H
#define VMT_VIEW_VIEW_H

#include "base/file.h"
#include "input/input.h"
#include "output/formats.h"

/*
 * Writes the open `input` to `path`, or to standard output for NULL or `-`. `before` is NULL but
 * for a diff. A failure leaves an older file as it was. Each call returns an exit status.
 */
int vmt_export_to(const struct vmt_exporter *exporter, const char *path, mode_t mode,
                  struct vmt_input *input, struct vmt_input *before);

struct vmt_view {
    const char *output; /* NULL: beside the first file */
    bool diff, stay;
    struct vmt_input input;
};

int vmt_view_files(struct vmt_view *view, int count, char *const *files);
/* With `stay`, it only says where the page is. */
int vmt_show_page(const char *page, bool stay);

#endif
