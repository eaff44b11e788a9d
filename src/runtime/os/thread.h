/* What libvmtap asks of the operating system, with the POSIX way beside each of Linux's. */
#ifndef VMT_RUNTIME_SYSTEM_H
#define VMT_RUNTIME_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Passes a message to the host's logger, if it set one. */
__attribute__((format(printf, 1, 2))) void vmt_log(const char *format, ...);

/* getenv(), but NULL in a set-uid or set-gid program and for an empty value. */
const char *vmt_getenv(const char *name);

uint64_t vmt_os_thread_id(void);
bool vmt_has_spare_cpu(void);

/* The command line, with spaces between its words. */
void vmt_command_line(char *text, size_t size);

/* Starts a thread that takes none of the host's signals. Returns 0 or a negative errno. */
int vmt_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Names the calling thread, and asks that it wake on time. */
void vmt_thread_be_punctual(const char *name);

/* -1 if unknown. */
int vmt_this_cpu(void);
/* Moves the calling thread off a CPU, without binding it to another. */
void vmt_thread_leave_cpu(int cpu);

/* Gives the calling thread a descriptor table of its own, with only `fd`. False if it cannot. */
bool vmt_thread_isolate(int fd);

/* Reads that cannot fault. It starts as {0}; release it when done. */
struct vmt_peek {
    bool piped;
    int pipe[2];
};

bool vmt_peek(struct vmt_peek *peek, void *to, const void *from, size_t size);
void vmt_peek_release(struct vmt_peek *peek);

/* xorshift64*: for jitter and sampling. `*state` must not be 0. */
static inline uint64_t vmt_random_below(uint64_t *state, uint64_t limit)
{
    *state ^= *state >> 12;
    *state ^= *state << 25;
    *state ^= *state >> 27;
    return (*state * 0x2545f4914f6cdd1dU >> 8) % limit;
}

/* Returns `items` with room for `needed`, or NULL with `items` and `*room` untouched. */
void *vmt_grow(void *items, size_t *room, size_t needed, size_t item_size);

#endif
