#include <stdatomic.h>
#include <vmtap/label.h>

uint64_t vmtap_label_ids_(size_t count)
{
    static _Atomic uint64_t next = VMTAP_LABEL_FIRST_ID_;
    return atomic_fetch_add_explicit(&next, count, memory_order_relaxed);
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
    vmtap_label_destroy_(label);
}
