/* Labels in the layout that a stream writes, each made once and kept until the set is cleared. */
#ifndef VMT_NATIVE_NAMES_H
#define VMT_NATIVE_NAMES_H

#include "base/memory.h"
#include "format/label.h"
#include "format/reader.h"

/* Empty when zeroed. Clear `by_id`. */
struct vmt_names {
    struct vmt_index by_id;
};

const char *vmt_names_get(struct vmt_names *names, enum vmt_kind kind, const char *text);
/* A label that was read, with its place. */
const char *vmt_names_copy(struct vmt_names *names, struct vmt_text label);
/* The label of a native frame, shortened as an engine's would be. */
const char *vmt_names_native(struct vmt_names *names, const char *before, const char *text,
                             const char *after);

#endif
