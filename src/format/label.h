/* Labels as recorders hold them: the layout of <vmtap/label.h>, with a kind. */
#ifndef VMT_FORMAT_LABEL_H
#define VMT_FORMAT_LABEL_H

#include "format/records.h"

#include <vmtap/label.h>

/* Room for a label inside another structure. */
struct vmt_label {
    struct vmtap_label_head_ head;
    char text[VMTAP_LABEL_BYTES_ + 1];
};

extern const struct vmt_label vmt_unknown, vmt_cut, vmt_not_sampled, vmt_gc, vmt_compile;

static inline const struct vmtap_label_head_ *vmt_label_head(const char *label)
{
    return (const struct vmtap_label_head_ *)(const void *)label - 1;
}

/* Whether the `length` bytes of a label, read from memory that is not trusted, are well formed. */
static inline bool vmt_label_is_sound(const char *label, size_t length)
{
    size_t text = strnlen(label, length + 1);
    return text <= VMTAP_LABEL_MAX &&
           (text == length ||
            (text < length && text + 1 + strnlen(label + text + 1, length - text) == length - 1));
}

/* An id that follows from the content. It never equals an id that the library counts out. */
uint64_t vmt_label_hash(enum vmt_kind kind, const char *text, size_t length);

/* Makes the label of the frame that stands for a GC phase. */
void vmt_label_phase(struct vmt_label *label, const char *phase);

#endif
