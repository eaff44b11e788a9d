#include "native/names.h"

#include <stdio.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct vmt_named {
    UT_hash_handle hh;
    struct vmtap_label_head_ head;
    char text[];
};

static const char *out_of_memory(struct vmt_names *names)
{
    names->failed = true;
    return vmtap_label_unknown();
}

static const char *keep(struct vmt_names *names, enum vmt_kind kind, const char *text,
                        size_t length)
{
    uint64_t id = vmt_label_hash(kind, text, length);
    struct vmt_named *named;
    HASH_FIND(hh, names->table, &id, sizeof id, named);
    if (named)
        return named->text;
    named = calloc(1, sizeof *named + length + 1);
    if (!named)
        return out_of_memory(names);
    named->head = (struct vmtap_label_head_){(uint32_t)length, kind, id};
    memcpy(named->text, text, length + 1);
    HASH_ADD(hh, names->table, head.id, sizeof id, named);
    if (named->hh.tbl)
        return named->text;
    free(named);
    return out_of_memory(names);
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
    char *whole;
    int length = asprintf(&whole, "%s%s%s", before, text, after);
    if (length < 0)
        return out_of_memory(names);
    if (length > VMTAP_LABEL_MAX)
        vmtap_label_shorten_(whole, (size_t)length);
    const char *label = vmt_names_get(names, VMT_KIND_NATIVE, whole);
    free(whole);
    return label;
}

void vmt_names_clear(struct vmt_names *names)
{
    struct vmt_named *named = names->table;
    HASH_CLEAR(hh, names->table);
    while (named) {
        struct vmt_named *next = named->hh.next;
        free(named);
        named = next;
    }
}
