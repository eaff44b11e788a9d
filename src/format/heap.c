#include "format/heap.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* LeakSanitizer does not look for pointers in mapped pages. */
#if defined(__SANITIZE_ADDRESS__)
#define ALWAYS_MALLOC true
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define ALWAYS_MALLOC true
#endif
#endif
#ifndef ALWAYS_MALLOC
#define ALWAYS_MALLOC false
#endif

/* A piece of OWN_PAGES or more goes back to the kernel when it is freed; malloc() may keep it. */
enum { SLAB_SIZE = 16 << 10, OWN_PAGES = 64 << 10 };

/* Pages that one thread hands out from front to back. They go when the last piece is freed. */
struct slab {
    _Alignas(max_align_t) size_t size;
    size_t used;
    atomic_size_t users; /* its pieces, and the thread that still takes from it */
};

struct piece {
    _Alignas(max_align_t) struct slab *slab; /* NULL: from malloc() */
    union {
        size_t size;
        struct piece *next_left;
    };
};

static _Thread_local bool avoids_malloc;
static _Thread_local struct slab *open_slab;
static struct piece *_Atomic left;

static void release(struct slab *slab)
{
    if (slab && atomic_fetch_sub(&slab->users, 1) == 1)
        munmap(slab, slab->size);
}

static struct slab *map_slab(size_t size)
{
    struct slab *slab =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED)
        return NULL;
    slab->size = size;
    slab->used = sizeof *slab;
    return slab;
}

static struct piece *take_from_slab(size_t size)
{
    size = (size + sizeof(struct piece) - 1) / sizeof(struct piece) * sizeof(struct piece);
    struct slab *slab = open_slab;
    if (size > SLAB_SIZE / 4) {
        slab = map_slab(sizeof *slab + size);
    } else if (!slab || size > slab->size - slab->used) {
        release(slab);
        slab = open_slab = map_slab(SLAB_SIZE);
        if (slab)
            slab->users = 1;
    }
    if (!slab)
        return NULL;
    struct piece *piece = (struct piece *)(void *)((char *)slab + slab->used);
    slab->used += size;
    slab->users++;
    piece->slab = slab;
    return piece;
}

void vmt_heap_collect(void)
{
    if (avoids_malloc || !atomic_load_explicit(&left, memory_order_relaxed))
        return;
    for (struct piece *piece = atomic_exchange(&left, NULL), *next; piece; piece = next) {
        next = piece->next_left;
        free(piece);
    }
}

static void *allocate(size_t size, bool zeroed)
{
    struct piece *piece;
    if (size > SIZE_MAX / 2)
        return NULL;
    if (avoids_malloc || (size >= OWN_PAGES && !ALWAYS_MALLOC)) {
        piece = take_from_slab(sizeof *piece + size);
    } else {
        vmt_heap_collect();
        piece = zeroed ? calloc(1, sizeof *piece + size) : malloc(sizeof *piece + size);
        if (piece)
            piece->slab = NULL;
    }
    if (!piece)
        return NULL;
    piece->size = size;
    return piece + 1;
}

void *vmt_heap_new(size_t size)
{
    return allocate(size, false);
}

void *vmt_heap_zeroed(size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? NULL : allocate(total, true);
}

void *vmt_heap_resize(void *memory, size_t size)
{
    void *moved = allocate(size, false);
    if (moved && memory) {
        size_t old_size = ((struct piece *)memory - 1)->size;
        memcpy(moved, memory, old_size < size ? old_size : size);
        vmt_heap_free(memory);
    }
    return moved;
}

void vmt_heap_free(void *memory)
{
    if (!memory)
        return;
    struct piece *piece = (struct piece *)memory - 1;
    if (piece->slab) {
        release(piece->slab);
    } else if (!avoids_malloc) {
        free(piece);
    } else {
        piece->next_left = left;
        while (!atomic_compare_exchange_weak(&left, &piece->next_left, piece))
            continue;
    }
}

void *vmt_heap_grow(void *items, size_t *room, size_t needed, size_t item_size)
{
    if (needed <= *room)
        return items;
    size_t more = needed < 16 ? 32 : needed * 2;
    void *grown = vmt_heap_resize(items, more * item_size);
    if (grown)
        *room = more;
    return grown;
}

void vmt_heap_avoid_malloc(bool avoid)
{
    avoids_malloc = avoid && !ALWAYS_MALLOC;
    release(open_slab);
    open_slab = NULL;
}
