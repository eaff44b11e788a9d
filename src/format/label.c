#include "format/label.h"

#define CONSTANT(kind, id, text)                                                                   \
    {                                                                                              \
        {sizeof(text) - 1, kind, id}, text                                                         \
    }

const struct vmt_label vmt_unknown = CONSTANT(VMT_KIND_GAP, 1, "[unknown]");
const struct vmt_label vmt_cut = CONSTANT(VMT_KIND_GAP, 2, "[cut]");
const struct vmt_label vmt_not_sampled = CONSTANT(VMT_KIND_GAP, 3, "[not sampled]");
const struct vmt_label vmt_gc = CONSTANT(VMT_KIND_GC, 4, "[gc]");
const struct vmt_label vmt_compile = CONSTANT(VMT_KIND_COMPILE, 5, "[compile]");

uint64_t vmt_label_hash(enum vmt_kind kind, const char *text, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325U + kind;
    for (size_t at = 0; at < length; at++)
        hash = (hash ^ (unsigned char)text[at]) * 0x100000001b3U;
    return (hash ^ hash >> 32) | UINT64_C(1) << 63;
}

void vmt_label_phase(struct vmt_label *label, const char *phase)
{
    static const char prefix[] = "[gc: ";
    size_t length = sizeof prefix - 1;
    memcpy(label->text, prefix, length);
    while (phase && *phase && length < VMTAP_LABEL_MAX - 1)
        label->text[length++] = *phase++;
    label->text[length++] = ']';
    label->text[length] = '\0';
    label->head.length = (uint32_t)length;
    label->head.kind = VMT_KIND_GC;
    label->head.id = vmt_label_hash(VMT_KIND_GC, label->text, length);
}
