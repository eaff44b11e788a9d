/* A map from addresses, in the C library's heap. Zeroed, it is empty. */
#ifndef VMT_PYTHON_TABLE_H
#define VMT_PYTHON_TABLE_H

#include <stdbool.h>
#include <stddef.h>

struct vmt_py_entry {
    const void *key; /* NULL in a free slot */
    void *value;
    size_t size;
};

struct vmt_py_table {
    struct vmt_py_entry *slots;
    size_t count, room;
};

/* An entry stays where it is until the table changes. NULL: there is none. */
struct vmt_py_entry *vmt_py_table_find(const struct vmt_py_table *table, const void *key);
/* Its key must be new. Returns false without memory. */
bool vmt_py_table_add(struct vmt_py_table *table, struct vmt_py_entry entry);
void vmt_py_table_remove(struct vmt_py_table *table, struct vmt_py_entry *entry);

#endif
