/* Reads of the process's own memory that cannot fault. */
#ifndef VMT_RUNTIME_OS_PEEK_H
#define VMT_RUNTIME_OS_PEEK_H

#include <stdbool.h>
#include <stddef.h>

/* It starts as {0}; release it when done. */
struct vmt_peek {
    bool piped;
    int pipe[2];
};

bool vmt_peek(struct vmt_peek *peek, void *to, const void *from, size_t size);
void vmt_peek_release(struct vmt_peek *peek);

#endif
