#include "attach/bpf/labels.h"

#include <stdio.h>

enum { MAX_BYTES = 256 << 20, MANY_KEYS = 1 << 17 };

struct copy {
    struct vmtap_label_head_ head;
    char text[];
};

static const char *keep(struct vmt_labels *labels, enum vmt_kind kind, const char *text,
                        size_t length)
{
    enum { BYTES_IN_INDEX = 64 };
    uint64_t id = vmt_label_hash(kind, text, length);
    struct copy *copy = vmt_index_get(&labels->copies, id);
    if (copy)
        return copy->text;
    size_t bytes = sizeof *copy + length + 1;
    if (labels->bytes + bytes > MAX_BYTES) {
        labels->refused++;
        return vmtap_label_unknown();
    }
    labels->bytes += bytes + BYTES_IN_INDEX;
    copy = vmt_index_add(&labels->copies, id, bytes);
    copy->head = (struct vmtap_label_head_){(uint32_t)length, kind, id};
    return memcpy(copy->text, text, length);
}

const char *vmt_labels_copy(struct vmt_labels *labels, enum vmt_kind kind, const char *text)
{
    return keep(labels, kind, text, strnlen(text, VMTAP_LABEL_MAX));
}

const char *vmt_labels_copy_at(struct vmt_labels *labels, enum vmt_kind kind, const char *text,
                               const char *place)
{
    char bytes[VMTAP_LABEL_BYTES_];
    int length = snprintf(bytes, sizeof bytes, "%.*s%c%s", VMTAP_LABEL_MAX, text, '\0', place);
    if (!*place || length >= (int)sizeof bytes)
        return vmt_labels_copy(labels, kind, text);
    return keep(labels, kind, bytes, (size_t)length + 1);
}

void vmt_labels_define(struct vmt_labels *labels, uint64_t key, const char *label)
{
    const char **known = vmt_index_get(&labels->keys, key);
    if (!known)
        known = vmt_index_add(&labels->keys, key, sizeof *known);
    *known = label;
}

const char *vmt_labels_find(const struct vmt_labels *labels, uint64_t key)
{
    const char **known = vmt_index_get(&labels->keys, key);
    if (!known)
        known = vmt_index_get(&labels->old_keys, key);
    return known ? *known : NULL;
}

bool vmt_labels_age(struct vmt_labels *labels)
{
    if (labels->keys.count < MANY_KEYS)
        return false;
    vmt_index_clear(&labels->old_keys);
    labels->old_keys = labels->keys;
    labels->keys = (struct vmt_index){0};
    return true;
}

void vmt_labels_clear(struct vmt_labels *labels)
{
    vmt_index_clear(&labels->copies);
    vmt_index_clear(&labels->keys);
    vmt_index_clear(&labels->old_keys);
    *labels = (struct vmt_labels){0};
}
