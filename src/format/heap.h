/*
 * Memory for whatever libvmtap's own threads may allocate or free.
 *
 * It is malloc()'s, except on a thread that must keep out of malloc(): glibc reserves 64 MiB of the
 * host's address space for each thread that calls it, and exit() in a signal handler may have
 * interrupted it. Such a thread takes pages from the kernel, and leaves its frees to the others.
 */
#ifndef VMT_FORMAT_HEAP_H
#define VMT_FORMAT_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* As malloc(), calloc(), realloc() and free(), with which they do not mix. */
__attribute__((malloc)) void *vmt_heap_new(size_t size);
__attribute__((malloc)) void *vmt_heap_zeroed(size_t count, size_t size);
void *vmt_heap_resize(void *memory, size_t size);
void vmt_heap_free(void *memory);

/* Returns `items` with room for `needed`, or NULL with `items` and `*room` untouched. */
void *vmt_heap_grow(void *items, size_t *room, size_t needed, size_t item_size);

/* Whether the calling thread keeps out of malloc(). Turn it off before the thread ends. */
void vmt_heap_avoid_malloc(bool avoid);
/* Frees what such threads have left. Each allocation by malloc() does so too. */
void vmt_heap_collect(void);

#endif
