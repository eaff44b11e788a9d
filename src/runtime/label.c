#include "runtime/check/checking.h"
#include "runtime/check/labels.h"

uint64_t vmtap_label_ids_(size_t count)
{
    return atomic_fetch_add_explicit(&vmt_next_label_id, count, memory_order_relaxed);
}

const char *vmtap_label_new_at(const char *name, const char *file, int line, const char *path,
                               int column)
{
    return vmtap_label_make_at_(vmtap_label_ids_(1), name, file, line, path, column);
}

const char *vmtap_label_new(const char *name, const char *file, int line)
{
    return vmtap_label_new_at(name, file, line, NULL, 0);
}

/* A recording holds its own copy of the text, so nothing refers to the label any more. */
void vmtap_label_free(const char *label)
{
    if (vmt_checking)
        vmt_label_retire(label);
    else
        vmtap_label_destroy_(label);
}
