#include "attach/bpf/labels.h"

#include <stdio.h>

/* Every key here is a hash already. */
#define HASH_FUNCTION(key, length, hash)                                                           \
    ((hash) = (unsigned)(*(const uint64_t *)(key)*UINT64_C(0x9e3779b97f4a7c15) >> 32))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { MAX_BYTES = 256 << 20, MANY_KEYS = 1 << 17 };

struct vmt_copied_label {
    UT_hash_handle hh;
    struct vmtap_label_head_ head;
    char text[];
};

struct vmt_label_key {
    UT_hash_handle hh;
    uint64_t key;
    const char *label;
};

static const char *keep(struct vmt_labels *labels, enum vmt_kind kind, const char *text,
                        size_t length)
{
    uint64_t id = vmt_label_hash(kind, text, length);
    struct vmt_copied_label *copy;
    HASH_FIND(hh, labels->copies, &id, sizeof id, copy);
    if (copy)
        return copy->text;
    size_t bytes = sizeof *copy + length + 1;
    if (labels->bytes + bytes <= MAX_BYTES && (copy = calloc(1, bytes))) {
        copy->head = (struct vmtap_label_head_){(uint32_t)length, kind, id};
        memcpy(copy->text, text, length);
        HASH_ADD(hh, labels->copies, head.id, sizeof id, copy);
    }
    if (!copy || !copy->hh.tbl) {
        free(copy);
        labels->refused++;
        return vmtap_label_unknown();
    }
    labels->bytes += bytes;
    return copy->text;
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
    struct vmt_label_key *entry;
    HASH_FIND(hh, labels->keys, &key, sizeof key, entry);
    if (!entry && (entry = calloc(1, sizeof *entry))) {
        entry->key = key;
        HASH_ADD(hh, labels->keys, key, sizeof key, entry);
    }
    if (entry && entry->hh.tbl) {
        entry->label = label;
    } else {
        free(entry);
        labels->refused++;
    }
}

const char *vmt_labels_find(const struct vmt_labels *labels, uint64_t key)
{
    struct vmt_label_key *entry;
    HASH_FIND(hh, labels->keys, &key, sizeof key, entry);
    if (!entry)
        HASH_FIND(hh, labels->old_keys, &key, sizeof key, entry);
    return entry ? entry->label : NULL;
}

static void free_keys(struct vmt_label_key *keys)
{
    struct vmt_label_key *entry = keys;
    HASH_CLEAR(hh, keys);
    for (struct vmt_label_key *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
}

bool vmt_labels_age(struct vmt_labels *labels)
{
    if (HASH_COUNT(labels->keys) < MANY_KEYS)
        return false;
    free_keys(labels->old_keys);
    labels->old_keys = labels->keys;
    labels->keys = NULL;
    return true;
}

void vmt_labels_clear(struct vmt_labels *labels)
{
    struct vmt_copied_label *copy = labels->copies;
    free_keys(labels->keys);
    free_keys(labels->old_keys);
    HASH_CLEAR(hh, labels->copies);
    for (struct vmt_copied_label *next; copy; copy = next) {
        next = copy->hh.next;
        free(copy);
    }
    *labels = (struct vmt_labels){0};
}
