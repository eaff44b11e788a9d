/*
 * The locks of libvmtap and of the writer beneath it. src/runtime/README.md says what each guards.
 *
 * A thread takes them in the order of their ranks, and holds at most one of each. While it holds a
 * vmt_lock it cannot be cancelled. A test build asserts the order.
 */
#ifndef VMT_FORMAT_LOCK_H
#define VMT_FORMAT_LOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define VMT_SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define VMT_SANITIZED 1
#endif
#endif

/* A test build is one with a sanitizer, or with -DVMT_ASSERTIONS. No other may abort its host. */
#if defined(VMT_SANITIZED) || defined(VMT_ASSERTIONS)
#include <assert.h>
#define VMT_TEST_BUILD 1
#define VMT_ASSERT(test) assert(test)
#else
#define VMT_TEST_BUILD 0
#define VMT_ASSERT(test) ((void)sizeof(!(test)))
#endif

enum vmt_rank {
    VMT_RANK_SESSION = 1,
    VMT_RANK_REGISTRY = 2,
    VMT_RANK_CONTEXT = 4,
    VMT_RANK_SPOOL = 8,
};

struct vmt_lock {
    pthread_mutex_t mutex;
    enum vmt_rank rank;
    int cancel_state; /* the holder's, from before */
};

#define VMT_LOCK(rank)                                                                             \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER, rank, 0                                                         \
    }

void vmt_lock(struct vmt_lock *lock);
void vmt_unlock(struct vmt_lock *lock);
/* For a lock whose holder may have crashed. Returns whether it was taken. */
bool vmt_lock_within(struct vmt_lock *lock, unsigned milliseconds);

/*
 * The ranks that this thread holds or waits for. On entry to the library there are some only if a
 * signal handler has interrupted it. VMT_RANK_CONTEXT is followed only in a test build.
 */
unsigned vmt_ranks_held(void);
/* For a lock of another make. */
void vmt_rank_enter(enum vmt_rank rank);
void vmt_rank_leave(enum vmt_rank rank);

/* Sleeps, and is no point of cancellation. Safe in a signal handler. */
void vmt_nap(uint64_t nanoseconds);

#endif
