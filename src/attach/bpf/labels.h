/*
 * The target's labels, copied. A copy has the head of <vmtap/label.h> and lives as long as the
 * table. Equal texts share one, so memory follows the distinct names, up to a limit.
 */
#ifndef VMT_ATTACH_BPF_LABELS_H
#define VMT_ATTACH_BPF_LABELS_H

#include "base/memory.h"
#include "format/label.h"

/* Starts zeroed. */
struct vmt_labels {
    struct vmt_index copies, keys, old_keys;
    size_t bytes;
    uint64_t refused; /* for lack of room */
};

void vmt_labels_clear(struct vmt_labels *labels);

/* At most VMTAP_LABEL_MAX bytes of `text` are kept. Without room, returns the unknown label. */
const char *vmt_labels_copy(struct vmt_labels *labels, enum vmt_kind kind, const char *text);

/* The same for a function with a place: `COLUMN:PATH`, or "" for none. */
const char *vmt_labels_copy_at(struct vmt_labels *labels, enum vmt_kind kind, const char *text,
                               const char *place);

void vmt_labels_define(struct vmt_labels *labels, uint64_t key, const char *label);
/* NULL for a key that is not defined. */
const char *vmt_labels_find(const struct vmt_labels *labels, uint64_t key);

/*
 * Keys are never withdrawn, so they pile up. If there are many, this forgets those from before the
 * last time that it returned true, and returns true: the sender must then define keys anew.
 */
bool vmt_labels_age(struct vmt_labels *labels);

#endif
