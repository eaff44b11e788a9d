/* A code object's names and lines, read without calling CPython. See frames.h for `walk`. */
#ifndef VMT_PYTHON_SOURCE_H
#define VMT_PYTHON_SOURCE_H

#include "frames.h"

enum { VMT_PY_NAME_BYTES = 1024, VMT_PY_PATH_BYTES = 4096 };

/* Writes a str as UTF-8, cut to `size` with its NUL. Returns false if it cannot be read. */
bool vmt_py_text(struct vmtap_walk *walk, const PyObject *string, char *text, size_t size);

/* The line of an instruction, or 0. `code` is readable as it is; what it points to may not be. */
uint32_t vmt_py_line(struct vmtap_walk *walk, const PyCodeObject *code, intptr_t position);

/* A module's body has no line, as a chunk has none in the other engines. */
static inline int vmt_py_first_line(const PyCodeObject *code, const char *name)
{
    return strcmp(name, "<module>") != 0 ? code->co_firstlineno : 0;
}

#endif
