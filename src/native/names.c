#include "native/names.h"

#include "base/text.h"

struct vmt_named {
    struct vmtap_label_head_ head;
    char text[];
};

static const char *keep(struct vmt_names *names, enum vmt_kind kind, const char *text,
                        size_t length)
{
    uint64_t id = vmt_label_hash(kind, text, length);
    struct vmt_named *named = vmt_index_get(&names->by_id, id);
    if (!named) {
        named = vmt_index_add(&names->by_id, id, sizeof *named + length + 1);
        named->head = (struct vmtap_label_head_){(uint32_t)length, kind, id};
        memcpy(named->text, text, length);
    }
    return named->text;
}

const char *vmt_names_get(struct vmt_names *names, enum vmt_kind kind, const char *text)
{
    return keep(names, kind, text, strlen(text));
}

const char *vmt_names_copy(struct vmt_names *names, struct vmt_text label)
{
    return keep(names, label.kind, label.key, label.key_length);
}

const char *vmt_names_native(struct vmt_names *names, const char *before, const char *text,
                             const char *after)
{
    char *whole = vmt_format("%s%s%s", before, text, after);
    if (strlen(whole) > VMTAP_LABEL_MAX)
        vmtap_label_shorten_(whole, strlen(whole));
    const char *label = vmt_names_get(names, VMT_KIND_NATIVE, whole);
    free(whole);
    return label;
}
