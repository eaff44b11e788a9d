/* The part of `vmtap export` that `diff` and `view` share. */
#ifndef VMT_CLI_EXPORT_H
#define VMT_CLI_EXPORT_H

#include "cli/input.h"
#include "output/exporters.h"

/*
 * Writes the open `input` to `path`, or to standard output for NULL or `-`. `before` is NULL but
 * for a diff. A failure leaves an older file as it was. Returns an exit status.
 */
int cli_export_to(const struct vmt_exporter *exporter, const char *path, struct cli_input *input,
                  struct cli_input *before);

#endif
