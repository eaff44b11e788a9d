/* The one write(2) of a recording, which another thread can watch and call off. */
#ifndef VMT_FORMAT_WRITE_H
#define VMT_FORMAT_WRITE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct vmt_write_watch {
    atomic_size_t written;
    atomic_bool called_off; /* from now on, writes fail with -ETIMEDOUT */
};

/* Watches the calling thread's writes. Only one to a non-blocking descriptor ends at once. */
void vmt_write_watch(struct vmt_write_watch *watch);

/* Waits for room, also on a non-blocking descriptor. Returns 0 or a negative errno. */
int vmt_write_all(int fd, const void *bytes, size_t size);

#endif
